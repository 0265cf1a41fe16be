// Image resizing.
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "graph/profile.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

// Output position o reads the input at (o * step + offset) / unit.
struct Sampling {
  int64_t unit;
  int64_t step;
  int64_t offset;

  [[nodiscard]] Sampling reduced() const {
    const int64_t common = std::gcd(unit, std::gcd(step, offset));
    return {unit / common, step / common, offset / common};
  }
  [[nodiscard]] int64_t at(int64_t position) const { return position * step + offset; }
};

struct Axis {
  int64_t index;
  int64_t input;
  int64_t output;
  bool align_corners;
  bool half_pixel;

  // The lengths whose ratio is the scale.
  [[nodiscard]] int64_t from() const { return align_corners && output > 1 ? input - 1 : input; }
  [[nodiscard]] int64_t to() const { return align_corners && output > 1 ? output - 1 : output; }
  [[nodiscard]] float float_scale() const { return static_cast<float>(from()) / static_cast<float>(to()); }
  [[nodiscard]] Sampling exact() const {
    return Sampling{2 * to(), 2 * from(), half_pixel ? from() - to() : 0}.reduced();
  }
  [[nodiscard]] int64_t inside(int64_t position) const { return std::clamp<int64_t>(position, 0, input - 1); }
  // A constant with one number for each output position.
  template <class T>
  [[nodiscard]] Value along(const Value& like, const std::vector<T>& values) const {
    return constant_like(like, with_dim(Shape(4, 1), index, output), values);
  }
};

using Axes = std::array<Axis, 2>;
using Samplings = std::array<Sampling, 2>;

Axes resized_axes(const Node& node, const Value& x, size_t first_option) {
  expect_rank(x, 4);
  const Shape size = node.integers(1);
  if (size.size() != 2 || element_count(size) == 0 || x.size() == 0)
    fail("it cannot resize to {}", to_string(size));
  const auto axis = [&](int64_t index) {
    return Axis{index, x.shape[index], size[index - 1], node.option<bool>(first_option),
                node.option<bool>(first_option + 1)};
  };
  return {axis(1), axis(2)};
}

// Nothing, if it is beyond what RESIZE allows.
std::optional<Value> emit_resize(const Value& x, const Axes& axes, const Samplings& samplings,
                                 ResizeMode mode) {
  Shape scale;
  Shape offsets;
  Shape borders;
  for (size_t i = 0; i < 2; ++i) {
    const auto [unit, step, offset] = samplings[i];
    const int64_t border = samplings[i].at(axes[i].output - 1) - (axes[i].input - 1) * unit;
    const bool legal = std::max(axes[i].input, axes[i].output) < 16384 && unit <= 2048 && step >= 1 &&
                       step < 16 * unit && unit / step <= kLevel8K.max_scale && offset >= -unit &&
                       offset < 16 * unit && border >= -16 * unit && border < unit;
    if (!legal) return {};
    scale.insert(scale.end(), {unit, step});
    offsets.push_back(offset);
    borders.push_back(border);
  }
  Emitter& emitter = *x.emitter;
  const bool widens = mode == ResizeMode::bilinear && !is_float(x.type);
  return emitter.emit(Op::resize, {x, emitter.shape(scale), emitter.shape(offsets), emitter.shape(borders)},
                      widens ? DType::int32 : x.type,
                      {x.shape[0], axes[0].output, axes[1].output, x.shape[3]}, {.mode = mode});
}

// TFLite finds the positions in single precision, which now and then is not the exact answer.
void resize_nearest_neighbor(Node& node) {
  const Value x = node.input();
  const Axes axes = resized_axes(node, x, 0);
  Value gathered = x;
  Samplings samplings{};
  bool regular = x.type != DType::int32;
  for (const Axis& axis : axes) {
    // RESIZE rounds to nearest, so half a step back makes it round down.
    const int64_t offset = (axis.half_pixel ? axis.from() : 0) - (axis.align_corners ? 0 : axis.to());
    const Sampling sampling = Sampling{2 * axis.to(), 2 * axis.from(), offset}.reduced();
    Shape positions = sequence(axis.output);
    for (int64_t& position : positions) {
      const int64_t exact = divide_floor(2 * sampling.at(position) + sampling.unit, 2 * sampling.unit);
      const float at = (static_cast<float>(position) + (axis.half_pixel ? 0.5F : 0)) * axis.float_scale();
      position = axis.inside(static_cast<int64_t>(axis.align_corners ? std::round(at) : at));
      regular &= position == axis.inside(exact);
    }
    samplings[axis.index - 1] = sampling;
    gathered = take(gathered, axis.index, positions);
  }
  node.set_output(regular ? emit_resize(x, axes, samplings, ResizeMode::nearest).value_or(gathered)
                          : gathered);
}

// The two neighbours of each output position, and their weights.
struct Taps {
  std::array<Shape, 2> positions;
  std::array<std::vector<double>, 2> weights;

  void add(const Axis& axis, int64_t lower, int64_t upper, double lower_weight, double upper_weight) {
    positions[0].push_back(axis.inside(lower));
    positions[1].push_back(axis.inside(upper));
    weights[0].push_back(lower_weight);
    weights[1].push_back(upper_weight);
  }
};

Taps float_taps(const Axis& axis) {
  Taps taps;
  for (const int64_t position : sequence(axis.output)) {
    const float half = axis.half_pixel ? 0.5F : 0;
    const float at = (static_cast<float>(position) + half) * axis.float_scale() - half;
    const float lower = std::max(std::floor(at), 0.0F);
    taps.add(axis, static_cast<int64_t>(lower), static_cast<int64_t>(std::ceil(at)), 1 - (at - lower),
             at - lower);
  }
  return taps;
}

Taps integer_taps(const Axis& axis, const Sampling& sampling) {
  Taps taps;
  for (const int64_t position : sequence(axis.output)) {
    const int64_t lower = divide_floor(sampling.at(position), sampling.unit);
    const int64_t beyond = sampling.at(position) - lower * sampling.unit;
    taps.add(axis, lower, lower + 1, static_cast<double>(sampling.unit - beyond),
             static_cast<double>(beyond));
  }
  return taps;
}

// The four weighted neighbours, multiplied and summed in TFLite's order.
Value blend(const Value& x, const Axes& axes, const Taps& rows, const Taps& columns) {
  const auto tap = [](const Value& source, const Axis& axis, const Taps& taps, size_t side) {
    return take(source, axis.index, taps.positions[side]) * axis.along(source, taps.weights[side]);
  };
  const Value upper = tap(x, axes[0], rows, 0);
  const Value lower = tap(x, axes[0], rows, 1);
  Value sum = tap(upper, axes[1], columns, 0);
  sum = sum + tap(lower, axes[1], columns, 0);
  sum = sum + tap(upper, axes[1], columns, 1);
  return sum + tap(lower, axes[1], columns, 1);
}

Value blend_floats(const Value& x, const Axes& axes) {
  return blend(x, axes, float_taps(axes[0]), float_taps(axes[1]));
}

// The interpolation times both units. x is int8, or int32 with 8 bits in use.
Value blend_integers(const Value& x, const Axes& axes, const Samplings& samplings) {
  if (x.type == DType::int8) {
    if (std::optional<Value> direct = emit_resize(x, axes, samplings, ResizeMode::bilinear)) return *direct;
  }
  return blend(cast(x, DType::int32), axes, integer_taps(axes[0], samplings[0]),
               integer_taps(axes[1], samplings[1]));
}

int fraction_bits(const Samplings& samplings) {
  return std::countr_zero(static_cast<uint64_t>(samplings[0].unit * samplings[1].unit));
}

// TFLite interpolates uint8 in single precision, which is exact if the weights have few bits.
Value bilinear_uint8(const Value& x, const Axes& axes) {
  const Samplings samplings{axes[0].exact(), axes[1].exact()};
  const int64_t units = samplings[0].unit * samplings[1].unit;
  if (std::has_single_bit(static_cast<uint64_t>(units)) && units <= 1 << 15 &&
      x.dim(1) * x.dim(2) <= 1 << 24) {
    return rescale(blend_integers(x, axes, samplings), {.scales = {{1 << 30, 30 + fraction_bits(samplings)}},
                                                        .type = x.type,
                                                        .round_twice = false,
                                                        .bound = 1 << 24});
  }
  const Value levels = unary(Op::floor, blend_floats(cast(x, DType::fp32) + 128, axes) + 0.5);
  return cast(levels - 128, x.type);
}

// Signed types have positions with 10 fraction bits, and their ties go away from zero.
Value bilinear_signed(const Value& x, const Axes& axes) {
  constexpr int64_t kUnit = 1024;
  Samplings samplings{};
  for (const Axis& axis : axes) {
    const int64_t step = (kUnit * axis.from() + axis.to() / 2) / axis.to();
    samplings[axis.index - 1] = Sampling{kUnit, step, axis.half_pixel ? step / 2 - kUnit / 2 : 0}.reduced();
  }
  const int bits = fraction_bits(samplings);
  if (x.type == DType::int8) return shift_away(blend_integers(x, axes, samplings), bits, x.type);
  const Value wide = cast(x, DType::int32);
  if (bits < 15) return shift_away(blend_integers(wide, axes, samplings), bits, x.type);
  // The sum needs up to 36 bits, so the two bytes are interpolated apart.
  const Value high = blend_integers(wide >> 8, axes, samplings);
  const Value low = blend_integers(wide & 0xFF, axes, samplings);
  const Value negative = cast(high + (low >> 8) < 0, DType::int32);
  return cast(shift_right_rounding(high + ((low - negative) >> 8), bits - 8), x.type);
}

void resize_bilinear(Node& node) {
  const Value x = node.input();
  const Axes axes = resized_axes(node, x, 2);
  if (node.type() == Type::uint8) return node.set_output(bilinear_uint8(x, axes));
  if (!is_float(x.type)) return node.set_output(bilinear_signed(x, axes));
  const std::optional<Value> direct =
      emit_resize(x, axes, {axes[0].exact(), axes[1].exact()}, ResizeMode::bilinear);
  node.set_output(direct ? *direct : blend_floats(x, axes));
}

constexpr OperatorRule kRules[] = {
    {"RESIZE_BILINEAR", resize_bilinear, kReal},
    {"RESIZE_NEAREST_NEIGHBOR", resize_nearest_neighbor, kReal | kInt32},
};

}  // namespace

OperatorRules resize_rules() { return kRules; }

}  // namespace tosakit::tflite
