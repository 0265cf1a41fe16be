#pragma once

#include <array>

#include "core/dtype.h"
#include "kernels/target.h"

namespace tosakit {

// The steps of a bilinear RESIZE, on rows that have an element for each of an output row's.
struct ResizeLoops {
  // For each of two input rows: its elements to the left of each output, and those to the right.
  using Corners = std::array<const void*, 4>;

  // Integers are exact, so an input row is weighed once, into int32. Null for floats.
  void (*weigh)(const void* left, const void* right, const void* left_weights, const void* right_weights,
                void* weighed, size_t count);
  // Integers have their weighed rows as the left corners. Floats are fp32 or fp64.
  void (*blend)(const Corners& corners, const std::array<double, 2>& row_weights, const void* left_weights,
                const void* right_weights, void* output, size_t count);
  DType weight_type;
};

// From resize_simd.cpp. `type` is the input's. For any target but the literal one.
ResizeLoops find_resize_loops(Target target, DType type);

}  // namespace tosakit
