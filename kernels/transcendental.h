#pragma once

#include "kernels/elementwise.h"

namespace tosakit {

// From transcendental_simd.cpp: shortcuts to the bits of kernels/math.h. Empty where there is none.
ElementKernel::Tuned find_tuned_transcendental(Target target, ElementOp op, DType type);

}  // namespace tosakit
