// Arithmetic on two or more tensors.
#include <cmath>

#include "tflite/lower/float_math.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

enum : uint8_t { kActivation, kPowerOfTwoScales };

struct Pair {
  explicit Pair(const Node& node) : a(node.input(0)), b(node.input(1)) { node.expect_type(1, node.type(0)); }

  Value a;
  Value b;
};

// Narrow integers with no scale are plain numbers, and wrap.
bool is_scaled(const Node& node) {
  return node.is_quantized() || node.type() == Type::int8 || node.type() == Type::uint8;
}

Value on_numbers(const Node& node, FunctionRef<Value(const Value&, const Value&)> operation) {
  const auto [a, b] = Pair(node);
  if (is_float(a.type)) return operation(a, b);
  return narrowed(operation(widened(a, node.type()), widened(b, node.type())), node.type());
}

Value to_output(const Node& node, const Value& x, double factor, int64_t bound) {
  const Affine out = node.output_affine();
  return rescale(
      x, {.scales = {scale_of(factor)}, .type = out.type, .output_zp = out.zero_point, .bound = bound});
}

// Twice the larger of the inputs' scales.
double common_scale(const Node& node) {
  return 2 * std::max(node.input_affine(0).scale, node.input_affine(1).scale);
}

// An input in the common scale, with `extra_bits` of fraction.
Value aligned(const Node& node, size_t index, int extra_bits) {
  const Affine in = node.input_affine(index);
  const Scale scale = scale_of(in.scale / common_scale(node));
  const auto shifted = [&](int bits) { return folded(shifted_up(node.input(index), in.zero_point, bits)); };
  if (extra_bits > 0 && scale.multiplier == 1 << 30 && scale.shift == 31) return shifted(extra_bits - 1);
  return folded(rescale(shifted(extra_bits), {.scales = {scale}, .bound = (1 << 30) - 1}));
}

// int16 tensors whose scales are all powers of two may ask for a plain shift of one input.
std::optional<Value> sum_by_shifting(const Node& node, Op op) {
  if (node.type() != Type::int16 || !node.op().options || !node.option(kPowerOfTwoScales, true)) return {};
  const std::optional<int> out = exponent_of(node.output_affine().scale);
  std::vector<Value> terms;
  for (const size_t index : {0, 1}) {
    const std::optional<int> in = exponent_of(node.input_affine(index).scale);
    if (!in || !out || *in > *out) return {};
    terms.push_back(shift_away(cast(node.input(index), DType::int32), std::min(*out - *in, 31)));
  }
  return saturated(binary(op, terms[0], terms[1]), DType::int16);
}

Value scaled_sum(const Node& node, Op op) {
  node.expect_type(1, node.type());
  if (std::optional<Value> sum = sum_by_shifting(node, op)) return *sum;
  const int extra_bits = node.type() == Type::int16 ? 15 : 20;
  const double factor = common_scale(node) / std::ldexp(node.output_affine().scale, extra_bits);
  return to_output(node, binary(op, aligned(node, 0, extra_bits), aligned(node, 1, extra_bits)), factor,
                   1 << 30);
}

// The fused activation of plain integers applies before they wrap.
template <Op kOp>
void add_or_sub(Node& node) {
  const auto plain = [&](const Value& a, const Value& b) {
    return node.activated(binary(kOp, a, b), kActivation);
  };
  node.set_output(is_scaled(node) ? node.activated(scaled_sum(node, kOp), kActivation)
                                  : on_numbers(node, plain));
}

void mul(Node& node) {
  if (!is_scaled(node)) {
    return node.set_output(on_numbers(node, [&](const Value& a, const Value& b) {
      return node.activated(multiply_as(node.type(), a, b), kActivation);
    }));
  }
  const auto [a, b] = Pair(node);
  const Affine first = node.input_affine(0);
  const Affine second = node.input_affine(1);
  const Value products = first.zero_point == 0 && second.zero_point == 0
                             ? a * b
                             : centered(a, first.zero_point) * folded(centered(b, second.zero_point));
  const Value y = to_output(node, products, node.over_output_scale(first.scale, second.scale),
                            a.type == DType::int8 ? 1 << 16 : 1 << 30);
  node.set_output(node.activated(y, kActivation));
}

// TFLite multiplies by a fixed-point reciprocal, keeping as many bits of the dividend as it can.
Value scaled_division(const Node& node) {
  const auto [a, b] = Pair(node);
  const Affine first = node.input_affine(0);
  const Affine second = node.input_affine(1);
  const float out = node.output_affine().scale;
  const Scale scale = scale_of(node.is_litert() ? first.scale / (double{second.scale} * out)
                                                : first.scale / (second.scale * out));
  const Value top = centered(a, first.zero_point);
  const Value bottom = centered(b, second.zero_point);
  const Value dividend = select(bottom < 0, -top, top);
  const Value divisor = maximum(unary(Op::abs, bottom), 1);

  const Value zeros = unary(Op::clz, divisor);
  const Value headroom = unary(Op::clz, dividend ^ (dividend >> 31)) - 1;
  const Value quotient = multiply(dividend << headroom, inverse_of_one_plus(divisor << (zeros - 1)), 31);
  const Value size = shift_right_by(unary(Op::abs, multiply(quotient, scale.multiplier, 31)),
                                    headroom - zeros + scale.shift);
  const Value levels = select(both(equal(bottom, 0), negation(equal(top, 0))), 1 << 20, size);
  return to_output(node, select(dividend < 0, -levels, levels), 1, INT32_MAX);
}

void div(Node& node) {
  const auto plain = [](const Value& a, const Value& b) {
    return is_float(a.type) ? divide(a, b) : binary(Op::intdiv, a, b);
  };
  node.set_output(
      node.activated(is_scaled(node) ? scaled_division(node) : on_numbers(node, plain), kActivation));
}

// Whether a remainder that has the dividend's sign is on the other side of zero from the divisor.
Value opposes(const Value& left, const Value& divisor) { return select(divisor<0, left> 0, left < 0); }

void floor_div(Node& node) {
  node.set_output(on_numbers(node, [](const Value& a, const Value& b) {
    if (is_float(a.type)) return unary(Op::floor, divide(a, b));
    const Value quotient = binary(Op::intdiv, a, b);
    return quotient - cast(opposes(a - quotient * b, b), a.type);
  }));
}

void floor_mod(Node& node) {
  node.set_output(on_numbers(node, [](const Value& a, const Value& b) {
    const Value left = is_float(a.type) ? remainder(a, b) : a - binary(Op::intdiv, a, b) * b;
    return left + select(opposes(left, b), b, 0);
  }));
}

void squared_difference(Node& node) {
  if (!is_scaled(node)) {
    const auto [a, b] = Pair(node);
    const Value difference = a - b;
    return node.set_output(difference * difference);
  }
  const int extra_bits = node.type() == Type::int8 ? 7 : 0;
  node.expect_type(1, node.type());
  const Value difference = aligned(node, 0, extra_bits) - aligned(node, 1, extra_bits);
  const double scale = common_scale(node);
  const double factor = scale * scale / std::ldexp(node.output_affine().scale, 2 * extra_bits);
  node.set_output(to_output(node, difference * difference, factor, 1 << 30));
}

// TFLite compares the stored numbers, whatever their quantization.
template <Op kOp>
void extreme(Node& node) {
  const auto [a, b] = Pair(node);
  const DType wide = is_float(a.type) ? a.type : DType::int32;
  node.set_output(cast(binary(kOp, cast(a, wide), cast(b, wide)), a.type));
}

void pow(Node& node) {
  const auto [a, b] = Pair(node);
  node.set_output(power(a, b));
}

void add_n(Node& node) {
  Value sum = node.input();
  for (size_t index = 1; index < node.input_count(); ++index) sum = sum + node.input(index);
  node.set_output(sum);
}

constexpr OperatorRule kRules[] = {
    {"ADD", add_or_sub<Op::add>, kNumbers},
    {"ADD_N", add_n, kFloat | kWideIntegers},
    {"DIV", div, kNumbers},
    {"FLOOR_DIV", floor_div, kNumbers},
    {"FLOOR_MOD", floor_mod, kNumbers},
    {"MAXIMUM", extreme<Op::maximum>, kNumbers},
    {"MINIMUM", extreme<Op::minimum>, kNumbers},
    {"MUL", mul, kNumbers},
    {"POW", pow, kFloat},
    {"SQUARED_DIFFERENCE", squared_difference, kFloat | kInt8 | kInt16 | kInt32},
    {"SUB", add_or_sub<Op::sub>, kNumbers},
};

}  // namespace

OperatorRules arithmetic_rules() { return kRules; }

}  // namespace tosakit::tflite
