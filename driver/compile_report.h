#pragma once

#include <map>

#include "driver/compile.h"

namespace tosakit {

inline constexpr double kKibibyte = 1024;

struct MemoryNames {
  std::string_view setting;
  std::string_view column;
  std::string_view title;
};

inline constexpr MemoryNames kMemories[] = {{"Sram", "sram", "SRAM"},
                                            {"Dram", "dram", "DRAM"},
                                            {"OnChipFlash", "on_chip_flash", "On-chip Flash"},
                                            {"OffChipFlash", "off_chip_flash", "Off-chip Flash"}};

// A cell that a spreadsheet does not take for a formula.
std::string csv_text(const std::string& words);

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
  std::map<std::string, int64_t> busy_;  // In cycles.
  int64_t cycles_ = 0;
  int64_t macs_ = 0;
};

}  // namespace tosakit
