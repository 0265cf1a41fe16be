#pragma once

#include <functional>
#include <span>

#include "graph/graph.h"
#include "graph/profile.h"
#include "kernels/target.h"
#include "reference_model/custom_ops.h"

namespace tosakit {

enum class Precision : uint8_t {
  native,
  // Every float is stored and computed as fp64.
  precise,
  // The two results that a compliance check compares with, both in fp64. `reference` differs from `precise`
  // only in giving an inexact RESCALE's lowest legal result. In `bounds`, an operator whose tolerance
  // depends on its inputs gives that measure in place of its result.
  reference,
  bounds,
};

struct RunOptions {
  Level level = kLevelNone;
  Features features = feature::kAll;
  Precision precision = Precision::native;
  Target target = best_target();
  size_t threads = 1;                         // 0 means one for each CPU.
  uint64_t max_loop_iterations = UINT64_MAX;  // In one run, over all loops. Passing it is a failure.
  CustomOps custom_ops;

  // Called while a block is ordered, with the operator that was taken and those that are still ready.
  // Operators are positions in Block::operators.
  std::function<void(const Block&, size_t taken, std::span<const size_t> ready)> on_ordered;
  // Called after each operator. Setting it turns fusion off, so that every intermediate exists.
  std::function<void(const Block&, size_t position, std::span<Tensor* const> outputs)> on_evaluated;
  // Called before each test of a WHILE_LOOP's condition. It may call fail() to end a run that takes too long.
  std::function<void()> on_iteration;
};

}  // namespace tosakit
