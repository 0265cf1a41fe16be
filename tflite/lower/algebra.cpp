#include "tflite/lower/algebra.h"

#include <cmath>

#include "tflite/lower/layout.h"

namespace tosakit::tflite {
namespace {

// Both terms as values of one rank.
std::vector<Value> operands(const Term& a, const Term& b) {
  const Value& like = a.value() != nullptr ? *a.value() : *b.value();
  const Value first = a.beside(like);
  const Value second = b.beside(like);
  if (first.type != second.type) fail("it mixes {} with {}", name_of(first.type), name_of(second.type));
  const int64_t rank = std::max(first.rank(), second.rank());
  return {with_rank(first, rank), with_rank(second, rank)};
}

}  // namespace

Value Term::beside(const Value& other) const {
  return value_ ? *value_ : constant_like(other, Shape(other.shape.size(), 1), std::array{number_});
}

Value scalar(Emitter& emitter, DType type, double number) {
  return emitter.constant(Tensor::of(type, {1}, {number}));
}

Value folded(const Value& x) {
  Emitter& emitter = *x.emitter;
  return emitter.is_known(x) && emitter.literal(x) == nullptr ? emitter.constant(emitter.evaluate(x)) : x;
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result = a;
  for (size_t axis = a.size() - b.size(), other = 0; axis < a.size(); ++axis, ++other) {
    if (a[axis] == 1) result[axis] = b[other];
    if (b[other] != 1 && b[other] != result[axis]) {
      fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
  }
  return result;
}

Value unary(Op op, const Value& x) { return x.emitter->emit(op, {x}, x.type, x.shape); }

Value binary(Op op, const Term& a, const Term& b, Attributes attributes) {
  const std::vector<Value> inputs = operands(a, b);
  const bool compares = op == Op::equal || op == Op::greater || op == Op::greater_equal;
  return inputs[0].emitter->emit(op, inputs, compares ? DType::boolean : inputs[0].type,
                                 broadcast_shape(inputs[0].shape, inputs[1].shape), std::move(attributes));
}

Value operator-(const Value& x) {
  const Value zero = scalar(*x.emitter, x.type, 0);
  return x.emitter->emit(Op::negate, {x, zero, zero}, x.type, x.shape);
}

Value multiply(const Term& a, const Term& b, int shift) {
  std::vector<Value> inputs = operands(a, b);
  Emitter& emitter = *inputs[0].emitter;
  inputs.push_back(scalar(emitter, DType::int8, shift));
  return emitter.emit(Op::mul, inputs, is_float(inputs[0].type) ? inputs[0].type : DType::int32,
                      broadcast_shape(inputs[0].shape, inputs[1].shape));
}

Value shift_right_rounding(const Value& x, const Term& count) {
  return binary(Op::arithmetic_right_shift, x, count, {.round = true});
}

Value shift_right_by(const Value& x, const Value& count) {
  return select(count > 31, 0, shift_right_rounding(x, clamp(count, 0, 31)));
}

Value select(const Value& condition, const Term& if_true, const Term& if_false) {
  std::vector<Value> inputs = operands(if_true, if_false);
  const Shape shape = broadcast_shape(condition.shape, broadcast_shape(inputs[0].shape, inputs[1].shape));
  inputs.insert(inputs.begin(), condition);
  for (Value& input : inputs) input = with_rank(input, std::ssize(shape));
  return condition.emitter->emit(Op::select, inputs, inputs[1].type, shape);
}

Value clamp(const Value& x, double low, double high) {
  const double lowest = is_float(x.type) ? -HUGE_VAL : static_cast<double>(range_of(x.type).min);
  const double highest = is_float(x.type) ? HUGE_VAL : static_cast<double>(range_of(x.type).max);
  if (low <= lowest && high >= highest) return x;
  if (x.type == DType::int32) {
    const Value raised = low > lowest ? maximum(x, low) : x;
    return high < highest ? minimum(raised, high) : raised;
  }
  return x.emitter->emit(Op::clamp, {x}, x.type, x.shape,
                         {.min_val = encode_scalar(x.type, std::max(low, lowest)),
                          .max_val = encode_scalar(x.type, std::min(high, highest))});
}

Value cast(const Value& x, DType type) {
  return x.type == type ? x : x.emitter->emit(Op::cast, {x}, type, x.shape);
}

Value reduce(Op op, const Value& x, int64_t axis) {
  if (x.dim(axis) == 1) return x;
  return x.emitter->emit(op, {x}, x.type, with_dim(x.shape, x.axis(axis), 1),
                         {.axis = static_cast<int32_t>(x.axis(axis))});
}

}  // namespace tosakit::tflite
