#pragma once

#include "kernels/elementwise.h"
#include "reference_model/graph_node.h"

namespace tosakit {

// The running maximum, sum or the like that a reduction or a pool keeps for each output.
class Accumulator {
 public:
  // `stored` is the input's type, and `declared_sum` the acc_t of an operator that has one.
  Accumulator(Op op, DType stored, DType declared_sum, NanMode nan_mode, Target target);

  // Inputs and totals have this type.
  [[nodiscard]] DType type() const { return initial_.type(); }

  void start(std::byte* totals, int64_t count) const;

  // Adds one input to each total. Gives the position of a total that overflows, but unless the target is
  // the literal one only as 0.
  [[nodiscard]] std::optional<int64_t> add_row(std::byte* totals, const std::byte* inputs,
                                               int64_t count) const;
  // Adds every input of a row to that row's total. False if one overflows.
  [[nodiscard]] bool add_all(std::byte* totals, const std::byte* inputs, int64_t rows, int64_t length) const {
    return kernel_.fold(totals, inputs, rows, length);
  }
  // Whether add_all() is quick on rows of this length.
  [[nodiscard]] bool folds_fast(int64_t length) const;

 private:
  bool literal_;
  Tensor initial_;
  ElementOp step_;
  ElementKernel kernel_;
};

// A reduction or pool: `accumulate` gives the offset of an output whose sum overflows, if there is one.
class AccumulatingNode : public GraphNode {
 public:
  using GraphNode::GraphNode;
  void eval() final;

 protected:
  // `results` is allocated, in the output's computed type.
  virtual std::optional<int64_t> accumulate(const Accumulator& accumulator, const Tensor& values,
                                            Tensor& results, ThreadPool& threads) = 0;

  // Runs `task` over ranges, and gives an offset that one of them found.
  static std::optional<int64_t> any_overflow(ThreadPool& threads, size_t count, size_t grain,
                                             FunctionRef<std::optional<int64_t>(int64_t, int64_t)> task);
};

}  // namespace tosakit
