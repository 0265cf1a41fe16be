#pragma once

#include "npu/compiler/lower/value.h"

// Operations along an axis, which stays in the result with length 1.
namespace tosakit::npu {

// Over the axes from `first` to `last`.
Value reduce_sum(const Value& x, int64_t first, int64_t last);
Value reduce_max(const Value& x, int64_t axis);
Value reduce_min(const Value& x, int64_t axis);
// The first position of the maximum.
Value argmax(const Value& x, int64_t axis);

// [batch, rows, depth] times [batch, depth, columns].
Value matmul(const Value& a, const Value& b);

}  // namespace tosakit::npu
