#include "tflite/lower/float_math.h"

#include <cmath>

namespace tosakit::tflite {
namespace {

Value is_finite(const Value& x) { return unary(Op::abs, x) < HUGE_VAL; }

// target - a * b without the rounding of the product, by Dekker's splitting into halves of 12 bits.
Value shortfall(const Value& target, const Value& a, const Value& b) {
  const auto high_half = [](const Value& x) {
    const Value spread = x * 4097;
    return spread - (spread - x);
  };
  const Value a_high = high_half(a);
  const Value b_high = high_half(b);
  const Value a_low = a - a_high;
  const Value b_low = b - b_high;
  const Value product = a * b;
  const Value lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
  return target - product - lost;
}

// Near the ends of the range the correction overflows, and a zero must keep its sign.
Value corrected(const Value& estimate, const Value& correction) {
  return select(both(is_finite(correction), unary(Op::abs, correction) > 0), estimate + correction, estimate);
}

}  // namespace

Value divide(const Value& a, const Value& b) {
  const Value inverse = unary(Op::reciprocal, b);
  const Value estimate = a * inverse;
  return corrected(estimate, shortfall(a, estimate, b) * inverse);
}

Value square_root(const Value& x) {
  const Value inverse = unary(Op::rsqrt, x);
  const Value estimate = select(binary(Op::logical_or, equal(x, 0), equal(x, HUGE_VAL)), x, x * inverse);
  return corrected(estimate, shortfall(x, estimate, estimate) * (inverse * 0.5));
}

// POW is defined only for finite operands and a positive base, so the rest is worked out beside it.
Value power(const Value& base, const Value& exponent) {
  const Value size = unary(Op::abs, base);
  const Value ordinary = both(both(size > 0, is_finite(size)), is_finite(exponent));
  const Value trivial = binary(Op::logical_or, equal(exponent, 0), equal(size, 1));
  const Value limit = select(trivial, 1, unary(Op::exp, exponent * unary(Op::log, size)));
  const Value magnitude =
      select(ordinary, binary(Op::pow, select(ordinary, size, 1), select(ordinary, exponent, 1)), limit);
  const Value half = exponent * 0.5;
  const Value signed_result = select(equal(unary(Op::floor, half), half), magnitude, -magnitude);
  const Value of_fraction = select(both(size > 0, is_finite(size)), NAN, magnitude);
  // The reciprocal shows the sign of a zero.
  const Value negative = minimum(base, unary(Op::reciprocal, base)) < 0;
  return select(negative, select(equal(unary(Op::floor, exponent), exponent), signed_result, of_fraction),
                magnitude);
}

Value truncated(const Value& x) { return select(x < 0, unary(Op::ceil, x), unary(Op::floor, x)); }

Value remainder(const Value& a, const Value& b) {
  const Value dividend = unary(Op::abs, a);
  const Value divisor = unary(Op::abs, b);
  // The rounded quotient can be one too many.
  const Value left = shortfall(dividend, unary(Op::floor, divide(dividend, divisor)), divisor);
  const Value size = select(dividend < divisor, dividend, select(left < 0, left + divisor, left));
  return select(a < 0, -size, size);
}

}  // namespace tosakit::tflite
