#pragma once

#include "core/tensor.h"

// Between block-scaled tensors, their values and scales as tensors of their own, and plain floats. The last
// axis must be a multiple of kBlockLength.
namespace tosakit {

[[nodiscard]] bool has_whole_blocks(const Shape& shape);
// The shape of the scales of a tensor.
Shape scale_shape(Shape values);

// Both are fp64 if the tensor is scaled_fp64.
Tensor values_of(const Tensor& scaled);
Tensor scales_of(const Tensor& scaled);
// The reverse. Throws VerdictError if the scales do not fit the values.
Tensor with_scales(const Tensor& values, const Tensor& scales);

// Gives each block of floats the smallest scale with which none overflows `type`, a block-scaled type. With
// `precise`, the values are not rounded, and the result is scaled_fp64.
Tensor scaled_in_blocks(const Tensor& floats, DType type, bool precise = false);

// Rounds each element of any float type to another, once. Between block-scaled types, the scales are kept.
Tensor converted_floats(const Tensor& floats, DType type);

}  // namespace tosakit
