#pragma once

#include <map>

#include "driver/compile.h"

namespace tosakit {

// Each reason once, with the operators that it keeps on the CPU: all of them, or the first few. Empty if
// there are none.
std::string list_cpu_operators(std::span<const PlacedOperator> operators, bool all);

// Where the operators run, and the kernels that the firmware needs.
std::string describe_placement(const Compilation& compilation, bool all);

// What a compiled model needs of memory and time, measured from its command streams.
class CompileSummary {
 public:
  CompileSummary(const Compilation& compilation, const CompileOptions& options);

  [[nodiscard]] std::string as_text() const;
  // With the names and units of Vela's summary.
  [[nodiscard]] std::string as_csv(const std::string& network) const;

 private:
  const npu::Hardware& hardware_;
  std::map<std::string, int64_t> bytes_;  // By the name of the memory.
  std::map<std::string, int64_t> traffic_;
  int64_t cycles_ = 0;
  int64_t macs_ = 0;
};

}  // namespace tosakit
