// Operators that normalise along the last axis.
#include <cmath>

#include "kernels/math.h"
#include "tflite/lower/float_math.h"
#include "tflite/lower/lookup.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

Value below_maximum(const Value& x) {
  const DType wide = is_float(x.type) ? x.type : DType::int32;
  return cast(x, wide) - cast(reduce(Op::reduce_max, x, -1), wide);
}

// The exponential of each distance from the maximum, as a fraction of 2^31.
Tensor exponentials_of_int8(double scale) {
  constexpr int kIntegerBits = 5;
  const Scale gain = scale_of(std::min(std::ldexp(scale, 31 - kIntegerBits), double{INT32_MAX}));
  Tensor table = Tensor::zeros(DType::int32, {256});
  const int64_t radius = (int64_t{31} << (31 - kIntegerBits)) >> std::max(31 - gain.shift, 0);
  for (int64_t distance = 0; distance <= std::min<int64_t>(radius, 255); ++distance) {
    table.set_integer(255 - distance, FixedPoint(32).exp(scaled(-distance, gain), kIntegerBits));
  }
  return table;
}

Value softmax_int8(const Value& x, double scale, DType type) {
  constexpr int kSumIntegerBits = 12;
  const Value powers = gather(x.emitter->constant(exponentials_of_int8(scale)), 0, below_maximum(x) + 255);
  const Value sum = reduce(Op::reduce_sum, shift_right_rounding(powers, kSumIntegerBits), -1);
  const Value zeros = unary(Op::clz, sum);
  const Value shares = multiply(powers, inverse_of_one_plus(sum << (zeros - 1)), 31);
  const Value levels = shift_right_by(shares, (kSumIntegerBits + 31 - bit_width(type)) - zeros);
  return saturated(levels, type, static_cast<int32_t>(range_of(type).min));
}

// Both tables span 65535 steps: exp from -10 to 0, and 1 / (1 + x) from 0 to 1.
Value softmax_int16(const Value& x, float scale) {
  constexpr double kSteps = 65535;
  const Tensor exponentials =
      sample_points<double>(10 / kSteps, INT16_MAX, 2 / kSteps, [](double v) { return math::exp(v); });
  const Tensor inverses =
      sample_points<double>(1 / kSteps, INT16_MIN, 2 / kSteps, [](double v) { return 1 / (1 + v); });
  const Value steps = rescale(below_maximum(x), {.scales = {scale_of(scale / (10 / kSteps))},
                                                 .type = DType::int16,
                                                 .output_zp = INT16_MAX,
                                                 .bound = 1 << 16});
  const Value powers = interpolate(steps, exponentials, DType::int32);
  const Value sum = reduce(Op::reduce_sum, powers, -1);
  const Value zeros = unary(Op::clz, sum);
  const Value fraction = shift_right_rounding(sum << (zeros - 1), 14) - ((1 << 16) + (1 << 15));
  const Value inverse = interpolate(saturated(fraction, DType::int16), inverses, DType::int32);
  return saturated(shift_right_rounding(powers * inverse, 31 - zeros), DType::int16);
}

void softmax(Node& node) {
  const auto beta = node.option<float>(0);
  const Value x = node.input();
  if (is_float(x.type)) {
    const Value powers = unary(Op::exp, beta == 1 ? below_maximum(x) : below_maximum(x) * beta);
    return node.set_output(powers * unary(Op::reciprocal, reduce(Op::reduce_sum, powers, -1)));
  }
  const float scale = node.input_affine().scale;
  node.set_output(x.type == DType::int16 ? softmax_int16(x, scale * beta)
                                         : softmax_int8(x, double{scale} * beta, node.output_affine().type));
}

void log_softmax(Node& node) {
  const Value distance = below_maximum(node.input());
  node.set_output(distance - unary(Op::log, reduce(Op::reduce_sum, unary(Op::exp, distance), -1)));
}

void l2_normalization(Node& node) {
  constexpr float kLeastNorm = 1e-6F;
  const Value x = node.input();
  const Value norm = maximum(square_root(reduce(Op::reduce_sum, x * x, -1)), kLeastNorm);
  node.set_output(node.activated(x * unary(Op::reciprocal, norm), 0));
}

constexpr OperatorRule kRules[] = {
    {"L2_NORMALIZATION", l2_normalization, kFloat},
    {"LOG_SOFTMAX", log_softmax, kFloat},
    {"SOFTMAX", softmax, kReal},
};

}  // namespace

OperatorRules softmax_rules() { return kRules; }

}  // namespace tosakit::tflite
