#pragma once

#include <vector>

#include "core/function_ref.h"
#include "npu/isa/operation.h"

namespace tosakit::npu {

// The order in which one core takes the weights of a convolution. Positions past the end of an axis are in
// the stream too, and hold 0.
class WeightOrder {
 public:
  // Weights of consecutive input channels, which are consecutive in the stream.
  struct Run {
    int64_t position;
    int64_t channel;  // Of the OFM.
    int64_t tap;      // Counted row by row.
    int64_t input;    // The first input channel; 0 for a depthwise convolution.
    int64_t count;
  };

  WeightOrder(const KernelOp& op, const Accelerator& accelerator, int core);

  [[nodiscard]] int64_t size() const;
  // In the stream's order, leaving out the padding.
  void for_each(FunctionRef<void(const Run&)> visit) const;

 private:
  struct Tile;

  [[nodiscard]] std::vector<std::vector<int64_t>> sub_kernels() const;
  void visit_tile(const Tile& tile, int64_t& position, FunctionRef<void(const Run&)> visit) const;

  const KernelOp& op_;
  int core_;
  bool part_kernel_;
  int64_t outputs_;
  int64_t output_block_;
  int64_t output_group_;
  int64_t inputs_;
  int64_t input_block_;
  int64_t input_group_;
};

}  // namespace tosakit::npu
