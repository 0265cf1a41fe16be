// Functions of one tensor.
#include <array>
#include <cmath>

#include "kernels/math.h"
#include "tflite/lower/float_math.h"
#include "tflite/lower/lookup.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

// TFLite fills its tables in single precision.
template <double (*kFunction)(double)>
float single(float x) {
  return static_cast<float>(kFunction(x));
}

Value by_table(const Node& node, RealFunction function) {
  return look_up_real(node.input(), node.input_affine(), node.output_affine(), function);
}

// `function` maps a level, counted from the zero point, to another.
Value by_level(const Node& node, IntegerFunction function) {
  const int32_t from = node.input_affine().zero_point;
  const int32_t to = node.output_affine().zero_point;
  return look_up(node.input(), [&](int64_t value) { return function(value - from) + to; });
}

double scale_ratio(const Node& node) { return node.over_output_scale(node.input_affine().scale); }

// `levels` is int32, counted from the zero point, or else the input itself.
Value to_output(const Node& node, const Value& levels, double factor, int64_t bound = 1 << 16) {
  const Affine out = node.output_affine();
  return rescale(levels, {.scales = {scale_of(factor)},
                          .type = out.type,
                          .input_zp = levels.type == DType::int32 ? 0 : node.input_affine().zero_point,
                          .output_zp = out.zero_point,
                          .bound = bound});
}

void clip(Node& node, float low, float high) {
  const Value x = node.input();
  const bool as_it_is = is_float(x.type) || node.input_affine() == node.output_affine();
  node.set_output(node.bounded(as_it_is ? x : to_output(node, x, scale_ratio(node)), low, high));
}

void leaky_relu(Node& node) {
  const auto alpha = node.option<float>(0);
  const Value x = node.input();
  if (is_float(x.type)) return node.set_output(select(x > 0, x, x * alpha));
  const double slope = node.over_output_scale(node.input_affine().scale, std::abs(alpha));
  const int sign = alpha < 0 ? -1 : 1;
  const Scale upper = scale_of(scale_ratio(node));
  const Scale lower = scale_of(slope);
  if (x.type == DType::int8) {
    return node.set_output(by_level(
        node, [&](int64_t level) { return level < 0 ? sign * scaled(level, lower) : scaled(level, upper); }));
  }
  const Value levels = centered(x, node.input_affine().zero_point);
  const Value below = rescale(levels, {.scales = {lower}, .bound = 1 << 16});
  const Value leaked = to_output(node, alpha < 0 ? -below : below, 1, INT32_MAX);
  node.set_output(select(levels < 0, leaked, to_output(node, x, scale_ratio(node))));
}

void prelu(Node& node) {
  const Value x = node.input();
  const Value alpha = node.input(1);
  if (is_float(x.type)) return node.set_output(select(x >= 0, x, x * alpha));
  const Affine in = node.input_affine(0);
  const Affine slope = node.input_affine(1);
  const Value levels = centered(x, in.zero_point);
  const Value leaked =
      to_output(node, levels * folded(centered(alpha, slope.zero_point)),
                node.over_output_scale(in.scale, slope.scale), x.type == DType::int8 ? 1 << 24 : 1 << 30);
  node.set_output(select(levels < 0, leaked, to_output(node, x, scale_ratio(node))));
}

// x * relu6(x + 3) / 6, with both factors in 16-bit fixed point.
void hard_swish(Node& node) {
  const Value x = node.input();
  if (is_float(x.type)) return node.set_output(divide(x * clamp(x + 3, 0, 6), Term(6).beside(x)));
  constexpr FixedPoint kNarrow(16);
  const float fine_scale = node.input_affine().scale / 128;
  const Scale line = scale_of(fine_scale / node.output_affine().scale);
  const Scale ramp = scale_of(fine_scale / (3.0F / 32768));
  if (line.shift < 31) fail("its input scale is over 128 times its output scale");
  node.set_output(by_level(node, [&](int64_t level) {
    const int64_t fine = level * 128;
    const int up = 31 - ramp.shift;
    int64_t gate = up > 0 ? kNarrow.saturate(fine * (int64_t{1} << (up - 1))) : fine;
    gate = kNarrow.product(gate, for_int48(ramp).multiplier);
    gate = up > 0 ? kNarrow.saturate(2 * gate) : shift_away(gate, -up);
    const int64_t product = (gate + 32768) / 2 * kNarrow.product(fine, for_int48(line).multiplier) / 32768;
    return shift_away(product, line.shift - 31);
  }));
}

Value sigmoid_int16(const Node& node, bool is_tanh) {
  // The input is brought to steps of 1 / (3 * 4096).
  const float input_scale = node.input_affine().scale;
  const std::optional<int> exponent = exponent_of(input_scale);
  const bool is_plain = exponent == -12 || (is_tanh && exponent == -11);
  double gain = 3 * 4096.0 * (is_plain ? std::ldexp(1.0, *exponent) : input_scale);
  int shift = 0;
  for (; gain <= 32767 / 2.0 && shift <= 30; ++shift) gain *= 2;
  const auto multiplier = static_cast<int64_t>(std::min(gain, 0x1p31));
  return look_up(node.input(), node.emitter().constant(sigmoid_table(is_tanh, multiplier, shift)));
}

void logistic(Node& node) {
  if (node.type() == Type::float32) return node.set_output(unary(Op::sigmoid, node.input()));
  if (node.type() == Type::int16) return node.set_output(sigmoid_int16(node, false));
  node.set_output(by_table(node, [](float x) { return 1 / (1 + single<math::exp>(-x)); }));
}

void tanh(Node& node) {
  if (node.type() == Type::float32) return node.set_output(unary(Op::tanh, node.input()));
  if (node.type() == Type::int16) return node.set_output(sigmoid_int16(node, true));
  node.set_output(by_table(node, [](float x) { return single<math::tanh>(x); }));
}

void exp(Node& node) {
  if (node.type() == Type::float32) return node.set_output(unary(Op::exp, node.input()));
  node.set_output(by_table(node, [](float x) { return single<math::exp>(x); }));
}

// The real number that an end of the output's range stands for.
float output_limit(const Node& node, int64_t IntegerRange::*end) {
  const Affine out = node.output_affine();
  return static_cast<float>(range_of(out.type).*end - out.zero_point) * out.scale;
}

void log(Node& node) {
  if (node.type() == Type::float32) return node.set_output(unary(Op::log, node.input()));
  const float lowest = output_limit(node, &IntegerRange::min);
  node.set_output(by_table(node, [&](float x) { return x > 0 ? single<math::log>(x) : lowest; }));
}

void elu(Node& node) {
  const Value x = node.input();
  if (!is_float(x.type))
    return node.set_output(by_table(node, [](float v) { return v < 0 ? single<math::expm1>(v) : v; }));
  // exp(x) - 1 would lose the low bits of a small x.
  const Value t = unary(Op::tanh, x * 0.5);
  node.set_output(select(x < 0, (t + t) * unary(Op::reciprocal, 1 - t), x));
}

void gelu(Node& node) {
  constexpr float kRootHalf = 0.70710678F;
  constexpr float kRootTwoOverPi = 0.79788456F;
  constexpr float kCubic = 0.044715F;
  const bool approximate = node.option<bool>(0);
  const Value x = node.input();
  if (is_float(x.type)) {
    const Value gate = approximate ? unary(Op::tanh, (x + x * kCubic * x * x) * kRootTwoOverPi)
                                   : unary(Op::erf, x * kRootHalf);
    return node.set_output(x * 0.5 * (gate + 1));
  }
  node.set_output(by_table(node, [&](float v) {
    if (approximate) return 0.5F * v * (1 + single<math::tanh>(kRootTwoOverPi * (v + kCubic * v * v * v)));
    return 0.5F * v * static_cast<float>(1 + math::erf(v * kRootHalf));
  }));
}

void rsqrt(Node& node) {
  if (node.type() == Type::float32) return node.set_output(unary(Op::rsqrt, node.input()));
  if (node.type() == Type::int16) {
    const float highest = output_limit(node, &IntegerRange::max);
    return node.set_output(by_table(node, [&](float x) { return x > 0 ? 1 / std::sqrt(x) : highest; }));
  }
  constexpr int kExtraBits = 20;
  const Scale scale = scale_of(1.0 / (std::sqrt(node.input_affine().scale) * node.output_affine().scale));
  node.set_output(by_level(node, [&](int64_t level) -> int64_t {
    if (level <= 0) return INT16_MAX;
    const Scale root = inverse_sqrt(static_cast<int32_t>(level));
    return scaled(scaled(1, {root.multiplier, root.shift - kExtraBits}),
                  {scale.multiplier, std::min(scale.shift + kExtraBits, kMaxScaleShift)});
  }));
}

void sqrt(Node& node) {
  if (node.type() == Type::float32) return node.set_output(square_root(node.input()));
  const float from = node.input_affine().scale;
  const float to = node.output_affine().scale;
  node.set_output(by_level(node, [&](int64_t level) {
    return static_cast<int64_t>(
        std::min(std::sqrt(from * static_cast<float>(std::max<int64_t>(level, 0))) / to, 1e6F));
  }));
}

void abs(Node& node) {
  const Value x = node.input();
  if (is_float(x.type)) return node.set_output(unary(Op::abs, x));
  if (!node.is_quantized()) return node.set_output(cast(unary(Op::abs, cast(x, DType::int32)), x.type));
  const Value size = unary(Op::abs, centered(x, node.input_affine().zero_point));
  node.set_output(to_output(node, size, scale_ratio(node)));
}

// TFLite negates the stored numbers, whatever their quantization.
void neg(Node& node) {
  const Value x = node.input();
  node.set_output(is_float(x.type) ? -x : cast(-cast(x, DType::int32), x.type));
}

// Ties go to the even number. Adding 2^23 leaves no bits for a fraction.
void round(Node& node) {
  const Value x = node.input();
  const Value size = unary(Op::abs, x);
  const Value whole = size + 0x1p23 - 0x1p23;
  node.set_output(select(size < 0x1p23, select(x < 0, -whole, whole), x));
}

void sign(Node& node) {
  const Value x = node.input();
  node.set_output(select(x > 0, 1, select(x < 0, -1, Term(0).beside(x))));
}

void square(Node& node) { node.set_output(node.input() * node.input()); }

template <Op kOp>
void direct(Node& node) {
  node.set_output(unary(kOp, node.input()));
}

constexpr Types kSignedReal = kFloat | kInt8 | kInt16;

constexpr OperatorRule kRules[] = {
    {"ABS", abs, kSignedReal | kWideIntegers},
    {"CEIL", direct<Op::ceil>, kFloat},
    {"COS", direct<Op::cos>, kFloat},
    {"ELU", elu, kFloat | kInt8},
    {"EXP", exp, kSignedReal},
    {"FLOOR", direct<Op::floor>, kFloat},
    {"GELU", gelu, kReal},
    {"HARD_SWISH", hard_swish, kReal & ~kInt16},
    {"LEAKY_RELU", leaky_relu, kReal},
    {"LOG", log, kSignedReal},
    {"LOGISTIC", logistic, kReal},
    {"NEG", neg, kSignedReal | kWideIntegers},
    {"PRELU", prelu, kReal},
    {"RELU", [](Node& node) { clip(node, 0, HUGE_VALF); }, kReal},
    {"RELU6", [](Node& node) { clip(node, 0, 6); }, kReal},
    {"RELU_0_TO_1", [](Node& node) { clip(node, 0, 1); }, kReal},
    {"RELU_N1_TO_1", [](Node& node) { clip(node, -1, 1); }, kReal},
    {"ROUND", round, kFloat},
    {"RSQRT", rsqrt, kSignedReal},
    {"SIGN", sign, kFloat | kWideIntegers},
    {"SIN", direct<Op::sin>, kFloat},
    {"SQRT", sqrt, kSignedReal},
    {"SQUARE", square, kFloat},
    {"TANH", tanh, kReal},
};

}  // namespace

OperatorRules activation_rules() { return kRules; }

}  // namespace tosakit::tflite
