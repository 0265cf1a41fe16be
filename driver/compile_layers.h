#pragma once

#include "driver/compile.h"
#include "npu/isa/cycle_model.h"

namespace tosakit {

// Ties the commands of a compiled model to the operators that they come from, in Vela's two files for that.
// The compilation and hardware must outlive it.
class LayerReport {
 public:
  LayerReport(const Compilation& compilation, const npu::Hardware& hardware);

  // A row for each operator, with its cycles, its use of each memory and its MACs.
  [[nodiscard]] std::string as_csv() const;
  // The tables that lead from a command's offset to an operator, as profilers read them.
  [[nodiscard]] std::string as_debug_database() const;

 private:
  struct Kick {
    size_t partition;
    size_t offset;  // In the stream, in bytes.
    size_t row;
    npu::KernelOp op;
    npu::StepTiming timing;  // With the DMAs and waits before it.
  };

  const npu::Hardware& hardware_;
  size_t partitions_;
  std::vector<PlacedOperator> rows_;
  std::vector<Kick> kicks_;
};

}  // namespace tosakit
