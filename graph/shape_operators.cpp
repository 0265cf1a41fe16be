#include "graph/shape_operators.h"

#include <algorithm>
#include <bit>

namespace tosakit {
namespace {

int64_t apply(Op op, int64_t a, int64_t b, const Level& level) {
  const auto require = [&](bool holds, Rule rule) {
    if (holds) return;
    violate(rule, "{}",
            declaration(op).inputs.size() == 1 ? text("it is {}", a) : text("they are {} and {}", a, b));
  };
  int64_t result = 0;
  switch (op) {
    case Op::add_shape: require(!__builtin_add_overflow(a, b, &result), Rule::integer_overflow); break;
    case Op::sub_shape: require(!__builtin_sub_overflow(a, b, &result), Rule::integer_overflow); break;
    case Op::mul_shape: require(!__builtin_mul_overflow(a, b, &result), Rule::integer_overflow); break;
    case Op::max_shape: return std::max(a, b);
    case Op::min_shape: return std::min(a, b);
    case Op::exp2_shape:
      require(a >= 0 && a < level.max_log2_size, Rule::shape_domain);
      return int64_t{1} << a;
    case Op::log2_ceil_shape:
    case Op::log2_floor_shape: {
      require(a >= 1, Rule::shape_domain);
      const auto value = static_cast<uint64_t>(a);
      return static_cast<int64_t>(op == Op::log2_ceil_shape ? std::bit_width(value - 1)
                                                            : std::bit_width(value) - 1);
    }
    default:
      require(a >= 0 && b >= 1, Rule::shape_domain);
      return op == Op::mod_shape ? a % b : a / b + (op == Op::div_ceil_shape && a % b != 0 ? 1 : 0);
  }
  return result;
}

}  // namespace

bool computes_shape(Op op) { return op >= Op::dim && op <= Op::div_floor_shape; }

Tensor computed_shape(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                      const Level& level) {
  Shape values;
  if (op == Op::dim) {
    values = {inputs[0].shape()[attributes.axis]};
  } else if (op == Op::concat_shape) {
    for (const Operand& input : inputs)
      std::ranges::copy(input.tensor->integers(), std::back_inserter(values));
  } else if (op == Op::slice_shape) {
    const int64_t* start = inputs[0].tensor->data<int64_t>() + inputs[1].tensor->integer_at(0);
    values.assign(start, start + inputs[2].tensor->integer_at(0));
  } else {
    values = inputs[0].tensor->integers();
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = apply(op, values[i], inputs.back().tensor->integer_at(i), level);
  }
  return Tensor::of(DType::shape, {std::ssize(values)}, values);
}

}  // namespace tosakit
