#pragma once

#include "core/tensor.h"

// How a .tosa file stores a tensor's elements: as in memory, except that int48 has six bytes each, and that
// types of 4 or 6 bits are packed, low bits first. The scales of a block-scaled tensor are stored apart.
namespace tosakit {

// Shares `stored` where it can. Throws VerdictError if its size is wrong.
Tensor decode_constant(const Tensor& declared, const Buffer& stored);

// Such as 3 for four fp6 values.
size_t stored_size(const Tensor& tensor);

Buffer encode_constant(const Tensor& tensor);

// Files before 1.0 held bf16 as fp32. Throws VerdictError if a value is not one of bf16's.
Tensor exactly_as_bf16(const Tensor& floats);

}  // namespace tosakit
