#include "tflite/lower/fixed_point.h"

#include <bit>
#include <cmath>

#include "core/verdict.h"
#include "kernels/math.h"

namespace tosakit::tflite {
namespace {

// exp(-1/4), exp(-1/2), and so on to exp(-16), as fractions of 2^31.
constexpr int32_t kExpSteps[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
constexpr int32_t kExpOfMinusEighth = 1895147668;
constexpr int32_t kThird = 715827883;
constexpr int32_t kRootHalf = 1518500250;

}  // namespace

Scale scale_of(double factor) {
  if (!(factor >= 0) || std::isinf(factor)) fail("its scales give the factor {}", factor);
  int exponent = 0;
  int64_t multiplier = std::llround(std::frexp(factor, &exponent) * 0x1p31);
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    ++exponent;
  }
  const int shift = 31 - exponent;
  // The longest shift is the one that RESCALE allows for every input.
  if (multiplier == 0 || shift > kMaxScaleShift) return {0, kMaxScaleShift};
  return {static_cast<int32_t>(multiplier), std::max(shift, kMinScaleShift)};
}

Scale for_int48(Scale scale) {
  return {static_cast<int32_t>(std::min<int64_t>(shift_away(scale.multiplier, 16), INT16_MAX)),
          std::max(scale.shift - 16, kMinScaleShift)};
}

std::optional<int> exponent_of(float scale) {
  const double exact = math::log(scale) / math::log(2);
  const double nearest = std::round(exact);
  return std::abs(exact - nearest) < 1e-3 ? std::optional(static_cast<int>(nearest)) : std::nullopt;
}

// x is split into a part in [-1/4, 0), which a Taylor series about -1/8 serves, and whole quarters.
int64_t FixedPoint::exp(int64_t x, int integer_bits) const {
  const int64_t quarter = int64_t{1} << (bits_ - 3 - integer_bits);
  if (x == 0) return one_;
  if (x < -128 * quarter) return 0;
  const int64_t part = (x & (quarter - 1)) - quarter;
  const int64_t t = part * (int64_t{1} << integer_bits) + (int64_t{1} << (bits_ - 4));
  const int64_t square = product(t, t);
  const int64_t cube_and_up = shift_away(product(square, square), 2) + product(square, t);
  const int64_t series = t + shift_away(product(cube_and_up, constant(kThird)) + square, 1);
  int64_t result = saturate(constant(kExpOfMinusEighth) + product(constant(kExpOfMinusEighth), series));

  for (auto quarters = static_cast<uint64_t>(part - x) >> (bits_ - 3 - integer_bits); quarters != 0;
       quarters &= quarters - 1) {
    result = product(result, constant(kExpSteps[std::countr_zero(quarters)]));
  }
  return result;
}

// 2 / (1 + x), with 2 integer bits.
int64_t FixedPoint::twice_inverse(int64_t x) const {
  const int64_t half = shift_away(x + one_, 1);
  int64_t estimate = constant(kNewtonIntercept) + product(half, constant(kNewtonSlope));
  for (int step = 0; step < kNewtonSteps; ++step) {
    const int64_t error = (int64_t{1} << (bits_ - 3)) - product(half, estimate);
    estimate += saturate(4 * product(estimate, error));
  }
  return estimate;
}

int64_t FixedPoint::logistic(int64_t x, int integer_bits) const {
  if (x == 0) return (one_ + 1) / 2;
  const int64_t upper = inverse_of_one_plus(exp(-std::abs(x), integer_bits));
  return x > 0 ? upper : one_ - upper;
}

int64_t FixedPoint::tanh(int64_t x, int integer_bits) const {
  if (x == 0) return 0;
  const int64_t upper = saturate(4 * twice_inverse(exp(-std::abs(x), integer_bits + 1)) - one_ - 1);
  return x > 0 ? upper : -upper;
}

// Five Newton steps from 1, with 3 integer bits, once a power of four has brought the value into [1/4, 1).
Scale inverse_sqrt(int32_t value) {
  if (value <= 1) return {INT32_MAX, 31};
  constexpr FixedPoint kWide(32);
  constexpr int64_t kOne = int64_t{1} << 28;
  int64_t normal = value;
  int halvings = 11;
  for (; normal >= 2 * kOne; normal /= 4) ++halvings;
  for (; normal < kOne / 2; normal *= 4) --halvings;
  const int64_t half = shift_away(normal >> 1, 1);
  int64_t root = kOne;
  for (int step = 0; step < 5; ++step) {
    const int64_t cube = kWide.saturate(64 * kWide.product(kWide.product(root, root), root));
    root = kWide.saturate(8 * (kWide.product(3 * kOne / 2, root) - kWide.product(half, cube)));
  }
  root = kWide.product(root, kRootHalf) << std::max(-halvings, 0);
  return {static_cast<int32_t>(root), 31 + std::max(halvings, 0)};
}

}  // namespace tosakit::tflite
