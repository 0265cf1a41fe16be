#include "tflite/lower/lookup.h"

#include <array>
#include <cmath>

#include "kernels/math.h"
#include "tflite/lower/layout.h"

namespace tosakit::tflite {
namespace {

constexpr int kSegments = 512;
constexpr int kSegmentBits = 7;

// TFLite's int16 LOGISTIC and TANH interpolate between points of 65536 * sigmoid(i / 24).
constexpr std::array<int32_t, 256> kSigmoidPoints = [] {
  // These are one higher than rounding gives.
  constexpr uint8_t kRaised[] = {4,  8,  12, 14, 15, 16, 17, 19, 20,  21,  22,  25,  27,  28, 29,
                                 30, 31, 33, 34, 35, 37, 39, 40, 41,  43,  44,  45,  46,  49, 50,
                                 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255};
  std::array<int32_t, 256> points{};
  for (int i = 0; i < 256; ++i) points[i] = static_cast<int32_t>(131072 * math::sigmoid(i / 24.0) + 1) / 2;
  for (const uint8_t i : kRaised) ++points[i];
  return points;
}();

// NaN gives the lowest value.
int64_t clipped(double value, DType type) {
  const IntegerRange range = range_of(type);
  if (value >= static_cast<double>(range.max)) return range.max;
  return value > static_cast<double>(range.min) ? static_cast<int64_t>(value) : range.min;
}

}  // namespace

Tensor tabulate(DType type, IntegerFunction function) {
  const IntegerRange range = range_of(type);
  Tensor table = Tensor::uninitialized(type, {range.max - range.min + 1});
  for (int64_t value = range.min; value <= range.max; ++value) {
    table.set_integer(value - range.min, std::clamp(function(value), range.min, range.max));
  }
  return table;
}

Value look_up(const Value& x, const Value& table) {
  if (x.type == DType::int8) return x.emitter->emit(Op::table, {x, table}, x.type, x.shape);
  return gather(table, 0, centered(x, INT16_MIN));
}

Value look_up(const Value& x, IntegerFunction function) {
  return look_up(x, x.emitter->constant(tabulate(x.type, function)));
}

// tanh(x) is 2 sigmoid(2x) - 1.
Tensor sigmoid_table(bool is_tanh, int64_t multiplier, int shift) {
  const int fraction_bits = is_tanh ? 8 : 9;
  return tabulate(DType::int16, [&](int64_t value) {
    const int64_t steps = (value * multiplier + (int64_t{1} << shift) / 2) >> shift;
    const int64_t point = std::abs(steps) >> fraction_bits;
    const int64_t beyond = std::abs(steps) - (point << fraction_bits);
    int64_t height = is_tanh ? 0xFFFF << 8 : 0x7FFF << 10;
    if (point < 255) {
      height = (kSigmoidPoints[point] << fraction_bits) +
               beyond * (kSigmoidPoints[point + 1] - kSigmoidPoints[point]);
    }
    const int64_t upper = shift_away(height, is_tanh ? 8 : 10) - (is_tanh ? 32768 : 0);
    return steps >= 0 ? upper : (is_tanh ? 0 : 32768) - upper;
  });
}

// Each point is moved by half of the error that the chord from it has at its middle.
template <class Real>
Tensor sample_points(Real input_scale, int32_t input_zp, Real output_scale,
                     FunctionRef<Real(Real)> function) {
  const Real first = input_scale * static_cast<Real>(INT16_MIN - input_zp);
  const Real last = input_scale * static_cast<Real>(INT16_MAX - input_zp);
  const Real step = (last - first) / kSegments;
  const Real gain = 65536 / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  const auto level = [&](Real at) { return function(at) * gain; };
  Tensor points = Tensor::uninitialized(DType::int16, {kSegments + 1});
  for (int i = 0; i < kSegments; ++i) {
    const Real start = first + static_cast<Real>(i) * step;
    const Real point = std::round(level(start));
    const Real chord = std::round((level(first + static_cast<Real>(i + 1) * step) + point) / 2);
    const Real error = chord - std::round(level(start + step / 2));
    points.set_integer(i,
                       clipped(std::isfinite(error) ? point - std::round(error / 2) : point, DType::int16));
  }
  points.set_integer(kSegments, clipped(std::round(level(last)), DType::int16));
  return points;
}

template Tensor sample_points(float, int32_t, float, FunctionRef<float(float)>);
template Tensor sample_points(double, int32_t, double, FunctionRef<double(double)>);

Value interpolate(const Value& x, const Tensor& points, DType type) {
  const auto* point = points.data<int16_t>();
  const auto too_steep = [](int a, int b) { return !range_of(DType::int16).contains(b - a); };
  if (std::adjacent_find(point, point + points.size(), too_steep) == point + points.size()) {
    const Value fine = x.emitter->emit(Op::table, {x, x.emitter->constant(points)}, DType::int32, x.shape);
    return rescale(fine, {.scales = {{1 << 30, 30 + kSegmentBits}}, .type = type, .round_twice = false});
  }
  // TABLE does not define such a slope. In TFLite it wraps.
  const auto wrapping = [&](int64_t value) -> int64_t {
    const int16_t* start = point + kSegments / 2 + (value >> kSegmentBits);
    const int64_t rise = static_cast<int16_t>(start[1] - start[0]) * (value & ((1 << kSegmentBits) - 1));
    return static_cast<int16_t>(start[0] + apply_scale(rise, {1, kSegmentBits}));
  };
  return cast(look_up(x, wrapping), type);
}

Value look_up_real(const Value& x, const Affine& input, const Affine& output, RealFunction function) {
  if (x.type == DType::int16) {
    return interpolate(x, sample_points(input.scale, input.zero_point, output.scale, function), x.type);
  }
  const float gain = 1 / output.scale;
  return look_up(x, [&](int64_t value) {
    const float real = function(input.scale * static_cast<float>(value - input.zero_point));
    return clipped(double{std::round(real * gain)} + output.zero_point, x.type);
  });
}

}  // namespace tosakit::tflite
