#pragma once

#include "driver/npu_report.h"
#include "driver/summary.h"

namespace tosakit {

// The summary of any model, together with the report of a compiled one.
class Inspection {
 public:
  // Throws VerdictError if a system is chosen for a model that is not compiled.
  Inspection(LoadedModel model, const npu::SystemChoice& system);
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;

  // The graph's fault, or else the first hazard.
  [[nodiscard]] const Verdict& verdict() const;

  [[nodiscard]] std::string as_text(bool list_operators) const;
  [[nodiscard]] std::string as_json() const;
  [[nodiscard]] std::string as_dot() const { return summary_->as_dot(); }

 private:
  LoadedModel model_;
  std::optional<NpuReport> compiled_;
  std::optional<ModelSummary> summary_;
};

// Disassembles a compiled model. Throws VerdictError for any other.
std::string list_commands(const LoadedModel& model);

}  // namespace tosakit
