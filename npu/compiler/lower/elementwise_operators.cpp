#include <functional>

#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/node.h"

namespace tosakit::npu {
namespace {

int bits_of(const Node& node) { return bit_width(node.type()); }

template <Value (*kFunction)(const Value&, const Value&)>
Value binary(const Node& node) {
  return kFunction(node.input(0), node.input(1));
}

template <Function kFunction>
Value extreme_of(const Node& node) {
  return extreme(kFunction, node.input(0), node.input(1));
}

template <class Operation>
Value bitwise_of(const Node& node) {
  return bitwise([](int64_t a, int64_t b) { return Operation()(a, b); }, node.input(0), node.input(1),
                 bits_of(node));
}

// TOSA defines no other count.
Value shift_count(const Node& node) {
  Value count = node.input(1);
  count.range = clamped(count.range, {0, bits_of(node) - 1});
  return count;
}

Value arithmetic_right_shift(const Node& node) {
  return (node.attributes.round ? shift_right_rounding : shift_right)(node.input(), shift_count(node));
}

Value mul(const Node& node) {
  const auto shift = static_cast<int>(node.known(2, "shift")[0]);
  if (shift == 0) return wrapping_product(node.input(0), node.input(1));
  if (shift < 0 || shift > 63) fail("its shift is {}", shift);
  return elementwise(Function::mul, node.input(0), node.input(1), {.scales = {{1, shift}}});
}

Value negate(const Node& node) {
  const Value negated = (node.zero_point(1) + node.zero_point(2)) - node.input();
  return clamp(negated, range_of(node.type()));
}

Value clamp_to_attributes(const Node& node) {
  const auto limit = [&](const Bytes& bytes) {
    return static_cast<int64_t>(decode_scalar(node.type(), bytes));
  };
  return clamp(node.input(), {limit(node.attributes.min_val), limit(node.attributes.max_val)});
}

Value cast(const Node& node) {
  const Value& x = node.input();
  if (node.output().type() == DType::boolean) return look_up(x, -1, Shape{1, 0, 1});
  return wrapped(x, bit_width(node.output().type()));
}

constexpr Lowering kLowerings[] = {
    {Op::clamp, clamp_to_attributes},
    {Op::arithmetic_right_shift, arithmetic_right_shift},
    {Op::bitwise_and, bitwise_of<std::bit_and<int64_t>>},
    {Op::bitwise_or, bitwise_of<std::bit_or<int64_t>>},
    {Op::bitwise_xor, bitwise_of<std::bit_xor<int64_t>>},
    {Op::intdiv, binary<quotient>},
    {Op::logical_and, extreme_of<Function::min>},
    {Op::logical_or, extreme_of<Function::max>},
    {Op::logical_xor, [](const Node& node) { return absolute(node.input(0) - node.input(1)); }},
    {Op::logical_left_shift,
     [](const Node& node) { return shift_left(node.input(), shift_count(node), bits_of(node)); }},
    {Op::logical_right_shift,
     [](const Node& node) { return shift_right_logical(node.input(), shift_count(node), bits_of(node)); }},
    {Op::maximum, extreme_of<Function::max>},
    {Op::minimum, extreme_of<Function::min>},
    {Op::mul, mul, "a constant shift"},
    {Op::abs, [](const Node& node) { return absolute(node.input()); }},
    {Op::bitwise_not, [](const Node& node) { return -1 - node.input(); }},
    {Op::clz, [](const Node& node) { return leading_zeros(node.input()); }},
    {Op::logical_not, [](const Node& node) { return 1 - node.input(); }},
    {Op::negate, negate},
    {Op::select, [](const Node& node) { return select(node.input(0), node.input(1), node.input(2)); }},
    {Op::equal, binary<equal>},
    {Op::greater, binary<greater>},
    {Op::greater_equal, binary<greater_equal>},
    {Op::cast, cast},
};

}  // namespace

std::span<const Lowering> elementwise_lowerings() { return kLowerings; }

}  // namespace tosakit::npu
