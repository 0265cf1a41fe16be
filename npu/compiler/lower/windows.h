#pragma once

#include <array>

#include "npu/compiler/lower/pieces.h"
#include "npu/compiler/lower/value.h"

// Convolutions and pools of values that are [batch, height, width, depth].
namespace tosakit::npu {

using Pieces = std::array<std::vector<Piece>, 2>;  // For the height and the width.

// `weights` is a constant [channels, height, width, depth], whose depth is 1 for DEPTHWISE, and `shape` is
// the result's. The padding is 0.
Value convolve(Function function, const Value& x, const Value& weights, int64_t weight_zero_point,
               const Value& bias, const Shape& shape, const Pieces& pieces);

Value max_pool(const Value& x, std::span<const WindowAxis> windows);
// The padding is not counted. Only the type and offset of `finish` apply.
Value average_pool(const Value& x, std::span<const WindowAxis> windows, Finish finish);
// The sum or, for max_pool, the maximum over the whole width, and perhaps the whole height.
Value pool_whole(Function function, const Value& x, bool with_height);

}  // namespace tosakit::npu
