#pragma once

#include "driver/difference.h"
#include "driver/session.h"
#include "driver/stimulus.h"

namespace tosakit {

// `model` is A. The inputs are by default those in B, if that is a folder, or else those of seed 0.
struct DiffRequest : RunSetup {
  Path b;                   // A model, or a folder of tensors.
  double tolerance = 1e-5;  // See compare().
};

struct Divergence {
  size_t run;
  ModelTensor tensor;  // As model A has it.
  std::string stem;    // Such as "t17" or "out0".
  std::string place;   // The operator, or the output.
  Difference difference;
};

struct DiffReport {
  size_t runs = 0;  // It stops after the first that differs.
  size_t layers_compared = 0;
  size_t outputs_compared = 0;
  std::vector<Divergence> divergences;  // In the order in which A computed them.
  std::vector<std::string> notes;
  Verdict late_verdict;  // Of either model.

  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;
};

// Runs A, and compares each layer that B has too, and the outputs. Fails if there is nothing to compare.
Result<DiffReport> diff_models(const DiffRequest& request);

}  // namespace tosakit
