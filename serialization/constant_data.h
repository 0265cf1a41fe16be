#pragma once

#include "core/tensor.h"

// How a .tosa file stores a tensor's elements: as in memory, except that int4 has two to a byte, low half
// first, and int48 six bytes each.
namespace tosakit {

// Shares `stored` where it can. Throws VerdictError if its size is wrong.
Tensor decode_constant(const Tensor& declared, const Buffer& stored);

Buffer encode_constant(const Tensor& tensor);

// Files before 1.0 held bf16 as fp32. Throws VerdictError if a value is not one of bf16's.
Tensor exactly_as_bf16(const Tensor& floats);

}  // namespace tosakit
