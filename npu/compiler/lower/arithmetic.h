#pragma once

#include "npu/compiler/lower/value.h"

// Exact integer arithmetic, composed of elementwise layers. Operands broadcast. Unless it says otherwise, a
// function is right wherever its result fits in 32 bits; none relies on what the NPU does when one does not.
namespace tosakit::npu {

// For a value whose range is known to be narrower than interval arithmetic can tell.
Value assuming(Value x, IntegerRange range);

// MUL, ADD, SUB, SHR or SHL as the hardware has it. With 32-bit operands the stage's multiplier must be 1.
Value elementwise(Function function, const Value& a, const Value& b, const Finish& stage = {});

Value operator+(const Value& a, const Value& b);
Value operator+(const Value& x, int64_t addend);
Value operator-(const Value& a, const Value& b);
Value operator-(int64_t minuend, const Value& x);
Value operator*(const Value& a, const Value& b);
Value operator*(const Value& x, int64_t factor);
// a * a_factor + b * b_factor, for factors that are not negative.
Value weighted_sum(const Value& a, int64_t a_factor, const Value& b, int64_t b_factor);

// x mod 2^bits, for fewer than 32 bits.
Value low_bits(const Value& x, int bits);
// The low bits, as a signed number.
Value wrapped(const Value& x, int bits);
// For high * 2^16 + low.
struct Halves {
  Value high;
  Value low;
};

// Neither's magnitude exceeds 2^15.
Halves halves_of(const Value& x);
// The low 32 bits, whatever the size of each half.
Value joined(const Halves& halves);
// The low 32 bits of the product.
Value wrapping_product(const Value& a, const Value& b);
// Drops the bits that leave a signed number of `bits` bits.
Value shift_left(const Value& x, const Value& count, int bits = 32);
Value shift_right_rounding(const Value& x, const Value& count);
Value shift_right(const Value& x, const Value& count);
// As an unsigned number of `bits` bits, giving a signed one.
Value shift_right_logical(const Value& x, const Value& count, int bits);
Value leading_zeros(const Value& x);
Value absolute(const Value& x);
// Rounded toward zero.
Value quotient(const Value& a, const Value& b);

// These give 0 or 1.
Value is_negative(const Value& x);
Value greater(const Value& a, const Value& b);
Value greater_equal(const Value& a, const Value& b);
Value equal(const Value& a, const Value& b);

Value select(const Value& condition, const Value& if_true, const Value& if_false);
Value clamp(const Value& x, IntegerRange limits);
// `function` is MIN or MAX.
Value extreme(Function function, const Value& a, const Value& b);

// Applies a function of two bits to each pair of bits of signed numbers.
Value bitwise(int64_t (*function)(int64_t, int64_t), const Value& a, const Value& b, int bits);

}  // namespace tosakit::npu
