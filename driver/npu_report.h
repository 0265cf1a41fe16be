#pragma once

#include <map>

#include "driver/loaded_model.h"
#include "driver/npu_partition.h"
#include "npu/isa/cycle_model.h"

namespace tosakit {

// What `tosakit inspect` says of a compiled model: its memory, its estimated cycles, and any hazard.
class NpuReport {
 public:
  // The model must be compiled, and outlive the report. Throws VerdictError for a corrupt stream or a bad
  // system configuration.
  NpuReport(const LoadedModel& model, npu::SystemChoice choice);

  // The first hazard that can be found without running the model.
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;

 private:
  struct Timed {
    const NpuPartition& partition;
    std::vector<npu::Step> steps;
    npu::CycleEstimate estimate;
  };

  [[nodiscard]] int64_t bytes_in(std::string_view memory) const;
  [[nodiscard]] double mac_use(int64_t macs, int64_t cycles) const;
  [[nodiscard]] std::string table_of(const Timed& timed) const;

  const NpuProgram& program_;
  const npu::Accelerator& accelerator_;
  npu::SystemConfig system_;
  std::vector<Timed> partitions_;
  int64_t cycles_ = 0;
  int64_t macs_ = 0;
  int64_t command_bytes_ = 0;
  size_t cpu_operators_ = 0;
  std::map<std::string, size_t> cpu_kernels_;
  std::vector<std::string> notes_;
  Verdict verdict_;
};

// Every command of every partition, one to a line.
std::string disassemble(const NpuProgram& program);

}  // namespace tosakit
