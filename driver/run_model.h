#pragma once

#include "driver/session.h"
#include "driver/stimulus.h"

namespace tosakit {

struct RunRequest : RunSetup {
  std::optional<Path> output_folder;  // For the outputs, and the inputs too if they come from a seed.
  std::optional<Path> dump_folder;    // For the inputs, the outputs and every layer.
  uint64_t repeat = 0;                // Further inferences to time, on the last run's inputs.
  bool profile = false;
};

struct RunReport {
  size_t runs = 0;
  double open_seconds = 0;     // Reading and lowering.
  double prepare_seconds = 0;  // Checking and ordering the graph.
  double first_seconds = 0;    // The first inference, which also packs the weights.
  double median_seconds = 0;   // Of the repeats, or without them of the runs.
  double best_seconds = 0;
  std::vector<OperatorTime> profile;  // Medians.
  std::vector<std::string> outputs;   // One line for each output of the last run.
  std::vector<std::string> notes;
  Verdict late_verdict;  // The model's. The files were written all the same.

  [[nodiscard]] std::string as_text(bool with_times) const;
  [[nodiscard]] std::string as_json() const;
};

// Writes every file or none.
Result<RunReport> run_model(const RunRequest& request);

}  // namespace tosakit
