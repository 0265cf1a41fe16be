#pragma once

#include "npu/compiler/lower/value.h"

// Picking and blending positions that are known when compiling.
namespace tosakit::npu {

Value take(const Value& x, int64_t axis, std::span<const int64_t> positions);

// Output o is at input position (o * step + offset) / unit, as in RESIZE.
struct Sampling {
  int64_t unit;
  int64_t step;
  int64_t offset;
  int64_t outputs;
};

Value resize_nearest(const Value& x, int64_t axis, const Sampling& sampling);
// The result is `unit` times the interpolation.
Value resize_linear(const Value& x, int64_t axis, const Sampling& sampling);

}  // namespace tosakit::npu
