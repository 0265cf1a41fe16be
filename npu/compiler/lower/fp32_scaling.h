#pragma once

#include "npu/compiler/lower/value.h"

namespace tosakit::npu {

// RESCALE's INEXACT_ROUND as the interpreter has it: x, the multiplier and their product are each rounded to
// fp32, and the result to the nearest even integer, saturating. There is one scale, or one for each channel.
Value scale_as_fp32(const Value& x, std::span<const Scale> scales);

}  // namespace tosakit::npu
