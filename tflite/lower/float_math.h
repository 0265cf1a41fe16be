#pragma once

#include "tflite/lower/algebra.h"

// The fp32 operations that TOSA lacks. A quotient or root that is one place off would change a FLOOR or a
// QUANTIZE after it, so those two are refined to IEEE 754's result.
namespace tosakit::tflite {

Value divide(const Value& a, const Value& b);
Value square_root(const Value& x);
Value power(const Value& base, const Value& exponent);
// Towards zero.
Value truncated(const Value& x);
// With the sign of `a`, as C's fmod.
Value remainder(const Value& a, const Value& b);

}  // namespace tosakit::tflite
