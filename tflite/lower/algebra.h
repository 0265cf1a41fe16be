#pragma once

#include "tflite/lower/emitter.h"

// TOSA's elementwise operators as expressions. Operands broadcast as NumPy's do, and a number stands for a
// constant of the other operand's type.
namespace tosakit::tflite {

// A value, or a number that takes its type from the value beside it.
class Term {
 public:
  Term(Value value) : value_(std::move(value)) {}
  Term(double number) : number_(number) {}

  [[nodiscard]] const Value* value() const { return value_ ? &*value_ : nullptr; }
  [[nodiscard]] Value beside(const Value& other) const;

 private:
  std::optional<Value> value_;
  double number_ = 0;
};

// With shape [1], as zero points are.
Value scalar(Emitter& emitter, DType type, double number);

template <class Range>
Value constant_like(const Value& like, Shape shape, const Range& values) {
  return like.emitter->constant(Tensor::of(like.type, std::move(shape), values));
}

// A constant in place of a value that follows from constants alone; any other value as it is.
Value folded(const Value& x);

Shape broadcast_shape(Shape a, Shape b);

Value unary(Op op, const Value& x);
// At least one term must be a value.
Value binary(Op op, const Term& a, const Term& b, Attributes attributes = {});

inline Value operator+(const Term& a, const Term& b) { return binary(Op::add, a, b); }
inline Value operator-(const Term& a, const Term& b) { return binary(Op::sub, a, b); }
inline Value operator&(const Term& a, const Term& b) { return binary(Op::bitwise_and, a, b); }
inline Value operator^(const Term& a, const Term& b) { return binary(Op::bitwise_xor, a, b); }
inline Value operator<<(const Term& a, const Term& b) { return binary(Op::logical_left_shift, a, b); }
inline Value operator>>(const Term& a, const Term& b) { return binary(Op::arithmetic_right_shift, a, b); }
inline Value operator>(const Term& a, const Term& b) { return binary(Op::greater, a, b); }
inline Value operator>=(const Term& a, const Term& b) { return binary(Op::greater_equal, a, b); }
inline Value operator<(const Term& a, const Term& b) { return b > a; }
inline Value equal(const Term& a, const Term& b) { return binary(Op::equal, a, b); }
inline Value maximum(const Term& a, const Term& b) { return binary(Op::maximum, a, b); }
inline Value minimum(const Term& a, const Term& b) { return binary(Op::minimum, a, b); }
inline Value both(const Value& a, const Value& b) { return binary(Op::logical_and, a, b); }
inline Value negation(const Value& x) { return unary(Op::logical_not, x); }
Value operator-(const Value& x);

// Integer products are int32. They wrap if `shift` is 0, and otherwise round to nearest, with ties going up.
Value multiply(const Term& a, const Term& b, int shift);
inline Value operator*(const Term& a, const Term& b) { return multiply(a, b, 0); }
// Ties go up.
Value shift_right_rounding(const Value& x, const Term& count);
// The same for an x that is not negative, and any count. One below 0 counts as 0.
Value shift_right_by(const Value& x, const Value& count);

// At least one choice must be a value.
Value select(const Value& condition, const Term& if_true, const Term& if_false);
// For any numeric type. It emits nothing for bounds that cannot matter.
Value clamp(const Value& x, double low, double high);
// TOSA's CAST: narrowing an integer keeps its low bits, and a float rounds to the nearest even integer.
Value cast(const Value& x, DType type);
// Keeps the axis, with length 1.
Value reduce(Op op, const Value& x, int64_t axis);

}  // namespace tosakit::tflite
