#include "npu/compiler/lower/fp32_scaling.h"

#include <algorithm>
#include <cmath>

#include "core/verdict.h"
#include "npu/compiler/lower/arithmetic.h"

namespace tosakit::npu {
namespace {

constexpr int kSignificandBits = 24;
constexpr int kSpareBits = 31 - kSignificandBits;
constexpr IntegerRange kSignificands{-(1 << kSignificandBits), 1 << kSignificandBits};
// What is dropped from a product of significands to leave it 30 bits at most.
constexpr int kDroppedBits = 20;

// significand * 2^exponent. The significand is 0, or its magnitude is from 2^23 to 2^24.
struct Float {
  Value significand;
  Value exponent;
};

// The two are a quotient with its ties rounded up, and its negation with the same.
Value nearest_even(const Value& up, const Value& negated) {
  return assuming(up - assuming(up + negated, {0, 1}) * low_bits(up, 1), up.range);
}

Float to_float(const Value& x) {
  const Value sign = is_negative(x);
  // For a negative x this is -1 - x, which cannot overflow.
  const Value bits = assuming(assuming(x + sign, {-INT32_MAX, INT32_MAX}) * (1 - sign * 2), {0, INT32_MAX});
  const Value room = leading_zeros(bits) + -1;
  const Value full = shift_left(x, room);
  const Finish to_24_bits{.scales = {{1, kSpareBits}}};
  const Value up = shift_right_rounding(full, number(x, kSpareBits));
  const Value negated = elementwise(Function::sub, number(x, 0), full, to_24_bits);
  return {assuming(nearest_even(up, negated), kSignificands), kSpareBits - room};
}

Float constant_floats(Builder& builder, std::span<const Scale> scales) {
  Shape significands;
  Shape exponents;
  for (const Scale scale : scales) {
    int exponent = 0;
    const float fraction = std::frexp(static_cast<float>(scale.multiplier), &exponent);
    significands.push_back(static_cast<int64_t>(std::ldexp(fraction, kSignificandBits)));
    exponents.push_back(exponent - kSignificandBits - scale.shift);
  }
  const Shape shape = scales.size() > 1 ? Shape{std::ssize(scales)} : Shape{};
  return {constant(builder, significands, shape), constant(builder, exponents, shape)};
}

// One more bit tells on which side of the rounded top the product lies, so rounding again is still right.
Float product(const Float& a, const Float& b) {
  const Value top = elementwise(Function::mul, stored_as(a.significand, kInt32), b.significand,
                                {.scales = {{1, kDroppedBits}}});
  const Value side = clamp(wrapped(wrapping_product(a.significand, b.significand), kDroppedBits), {-1, 1});
  const Float rounded = to_float(top * 2 + side);
  return {rounded.significand, rounded.exponent + a.exponent + b.exponent + (kDroppedBits - 1)};
}

// `limit` bounds the result's magnitude. Wherever TOSA defines a result, it is below 2^32.
Value to_integer(const Float& x, double limit) {
  const Value right = clamp(0 - x.exponent, {0, 31});
  Value whole = nearest_even(shift_right_rounding(x.significand, right),
                             shift_right_rounding(0 - x.significand, right));
  if (limit < 1 << (kSignificandBits - 1)) return whole;
  Value shifted = shift_left(whole, clamp(x.exponent, {0, 31}));
  if (limit < INT32_MAX) return shifted;
  const Value sign = is_negative(whole);
  const Value end = select(sign, number(sign, INT32_MIN), number(sign, INT32_MAX));
  return select(equal(is_negative(shifted), sign), shifted, end);
}

}  // namespace

Value scale_as_fp32(const Value& x, std::span<const Scale> scales) {
  if (x.type == kWideSum) fail("INEXACT_ROUND of sums that can need over 32 bits has no lowering");
  double limit = 0;
  for (const Scale scale : scales) {
    const auto largest = static_cast<double>(std::max(-x.range.min, x.range.max));
    limit = std::max(limit, std::ldexp(largest * scale.multiplier, -scale.shift) * (1 + 0x1p-20) + 1);
  }
  const auto bound = static_cast<int64_t>(std::min(limit, 0x1p32));
  return assuming(to_integer(product(to_float(x), constant_floats(*x.builder, scales)), limit),
                  {-bound, bound});
}

}  // namespace tosakit::npu
