#pragma once

#include <memory>
#include <span>

#include "kernels/dot_engine.h"
#include "npu/simulator/machine.h"

namespace tosakit::npu {

// An operation's decoded weights: [channel][tap][input], or [tap][channel] if it is depthwise.
struct Weights {
  Tensor values;  // int16
  IntegerRange range{0, 0};
  int64_t largest_sum = 0;  // Of one channel's magnitudes.
};

// Throws VerdictError if the streams are corrupt, or were made for another kernel.
Weights read_weights(const Machine& machine, const KernelOp& op);

// The sums of one shape of convolution, from weights that are packed for the host's vectors.
class DotUnit {
 public:
  DotUnit(const Machine& machine, const KernelOp& op, const Weights& weights);
  DotUnit(const DotUnit&) = delete;
  DotUnit& operator=(const DotUnit&) = delete;

  // Whether it also computes this operation, given the same weights.
  [[nodiscard]] bool serves(const KernelOp& op) const;
  void run(const Machine& machine, const Step& step) const;

 private:
  [[nodiscard]] Buffer read_input(const Machine& machine, const KernelOp& op) const;

  const KernelOp& op_;
  int64_t bound_;  // Of the sums.
  // 8-bit inputs and weights use int32 lanes. All else uses fp64, which holds any sum exactly.
  bool narrow_;
  DotProblem problem_;
  Tensor weights_;  // Kept only for the literal loops.
  std::optional<LaneLayout> layout_;
  std::unique_ptr<DotEngine> engine_;
  Buffer initial_;
};

}  // namespace tosakit::npu
