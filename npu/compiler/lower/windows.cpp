#include "npu/compiler/lower/windows.h"

#include <algorithm>
#include <map>

#include "core/scaling.h"
#include "core/verdict.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kLargestWeight = 255;
constexpr int64_t kLargestWeightSum = int64_t{127} * 65536;
constexpr IntegerRange kInt40Range{-(int64_t{1} << 39), (int64_t{1} << 39) - 1};

Value window_input(const Value& x) {
  Value input = with_dense_channels(narrowed(x));
  if (input.type.size > 2) fail("its input needs more than 16 bits");
  return input;
}

// One layer for each pair of pieces. `complete` gets each with its views and kernel set.
void add_pieces(Function function, const Value& x, const Value& result, const Pieces& pieces,
                FunctionRef<void(Layer&, const Piece&, const Piece&)> complete) {
  expect_few_pieces(std::ssize(pieces[0]) * std::ssize(pieces[1]) * x.shape[0]);
  const auto part = [](Value whole, const Progression& rows, const Progression& columns) {
    whole.slice(1, rows.first, rows.count, rows.step);
    whole.slice(2, columns.first, columns.count, columns.step);
    return whole;
  };
  for (const Piece& rows : pieces[0]) {
    for (const Piece& columns : pieces[1]) {
      Layer& layer = add_layer(function, part(x, rows.inputs, columns.inputs),
                               part(result, rows.outputs, columns.outputs));
      layer.op.y = rows.axis;
      layer.op.x = columns.axis;
      const bool is_pool = !layer.op.has_weights();
      if (rows.axis.span > (is_pool ? 256 : 64) ||
          rows.axis.span * columns.axis.span > (is_pool ? 65536 : 4096))
        fail("its window of {}x{} is larger than the NPU's", rows.axis.span, columns.axis.span);
      complete(layer, rows, columns);
    }
  }
}

class Filter {
 public:
  Filter(const Value& weights, int64_t zero_point) : shape_(weights.shape) {
    if (!is_within(weights.range, {zero_point - kLargestWeight, zero_point + kLargestWeight}))
      fail("its weights need more than 9 bits");
    const std::vector<int64_t> elements = weights.elements();
    std::vector<int16_t> centred(elements.size());
    std::ranges::transform(elements, centred.begin(),
                           [=](int64_t weight) { return static_cast<int16_t>(weight - zero_point); });
    whole_ = std::make_shared<const std::vector<int16_t>>(std::move(centred));
    parts_[{Progression{0, shape_[1]}, Progression{0, shape_[2]}}] = whole_;
  }

  [[nodiscard]] IntegerRange sum_range(int64_t channel, IntegerRange inputs) const {
    const size_t count = whole_->size() / shape_[0];
    int64_t sum = 0;
    int64_t magnitude = 0;
    for (const int16_t weight : std::span(*whole_).subspan(channel * count, count)) {
      sum += weight;
      magnitude += std::abs(weight);
    }
    if (magnitude > kLargestWeightSum) fail("the weights of one channel add up to more than the NPU allows");
    const int64_t positive = (magnitude + sum) / 2;
    const int64_t negative = sum - positive;
    inputs = hull(inputs, {0, 0});
    return {positive * inputs.min + negative * inputs.max, positive * inputs.max + negative * inputs.min};
  }

  std::shared_ptr<const std::vector<int16_t>> part(const Progression& rows, const Progression& columns) {
    auto& known = parts_[{rows, columns}];
    if (known) return known;
    const int64_t depth = shape_[3];
    const int64_t taps = std::max<int64_t>(rows.count, 1) * std::max<int64_t>(columns.count, 1);
    std::vector<int16_t> picked(shape_[0] * taps * depth);
    for (int64_t channel = 0; channel < shape_[0]; ++channel) {
      for (int64_t tap = 0; tap < rows.count * columns.count; ++tap) {
        const int64_t from = (channel * shape_[1] + rows.at(tap / columns.count)) * shape_[2] +
                             columns.at(tap % columns.count);
        std::copy_n(&(*whole_)[from * depth], depth, &picked[(channel * taps + tap) * depth]);
      }
    }
    return known = std::make_shared<const std::vector<int16_t>>(std::move(picked));
  }

 private:
  Shape shape_;
  std::shared_ptr<const std::vector<int16_t>> whole_;
  std::map<std::pair<Progression, Progression>, std::shared_ptr<const std::vector<int16_t>>> parts_;
};

Shape pooled_shape(const Value& x, std::span<const WindowAxis> windows) {
  return {x.shape[0], windows[0].output, windows[1].output, x.shape[3]};
}

}  // namespace

Value convolve(Function function, const Value& x, const Value& weights, int64_t weight_zero_point,
               const Value& bias, const Shape& shape, const Pieces& pieces) {
  if (!weights.is_constant()) fail("its weights are not constant");
  if (!bias.is_constant()) fail("its bias is not constant");
  const Value input = window_input(x);
  Filter filter(weights, weight_zero_point);
  std::vector<ScaleRecord> records;
  IntegerRange sums{0, 0};
  IntegerRange results{INT64_MAX, INT64_MIN};
  for (const int64_t addend : broadcast(bias, {shape[3]}).elements()) {
    if (!kInt40Range.contains(addend)) fail("its bias needs more than 40 bits");
    const IntegerRange range = filter.sum_range(std::ssize(records), input.range);
    sums = hull(sums, range);
    results = hull(results, {range.min + addend, range.max + addend});
    records.push_back({addend});
  }
  // With 8-bit inputs, TOSA defines no sum beyond 32 bits.
  if (x.range.max - x.range.min <= UINT8_MAX && bias.type != kWideSum)
    results = clamped(results, kInt32Range);
  Value result = temporary(*x.builder, is_within(results, kInt32Range) ? kInt32 : kWideSum, shape, results);
  const bool is_wide = input.type.size == 2 && !is_within(hull(sums, results), kInt32Range);
  add_pieces(function, input, result, pieces, [&](Layer& layer, const Piece& rows, const Piece& columns) {
    layer.weights = filter.part(rows.taps, columns.taps);
    layer.records = records;
    if (is_wide) layer.op.accumulator = AccumulatorType::int40;
  });
  return result;
}

Value max_pool(const Value& x, std::span<const WindowAxis> windows) {
  const Value input = window_input(x);
  Value result = temporary(*x.builder, input.type, pooled_shape(x, windows), input.range);
  result.zero_point = input.zero_point;
  add_pieces(Function::max_pool, input, result, {split_window(windows[0]), split_window(windows[1])},
             [](Layer&, const Piece&, const Piece&) {});
  return result;
}

// The hardware's own division, which it uses only where there is padding, rounds as TOSA's reciprocal does.
Value average_pool(const Value& x, std::span<const WindowAxis> windows, Finish finish) {
  const Value input = window_input(x);
  const int64_t padding = std::max(windows[0].kernel, windows[1].kernel) <= 8 ? kLargestPadding : 0;
  const IntegerRange range =
      clamped({x.range.min + finish.offset, x.range.max + finish.offset}, finish.type.range());
  Value result = temporary(*x.builder, finish.type, pooled_shape(x, windows), range);
  add_pieces(Function::average_pool, input, result,
             {split_window(windows[0], padding), split_window(windows[1], padding)},
             [&](Layer& layer, const Piece& rows, const Piece& columns) {
               layer.ofm.zero_point = finish.offset;
               const int64_t taps = rows.taps.count * columns.taps.count;
               if (layer.op.divides() || taps == 1) return;
               const tosakit::Scale scale = reciprocal_scale(taps);
               layer.op.ofm_scale = {static_cast<uint32_t>(scale.multiplier), scale.shift};
             });
  return result;
}

Value pool_whole(Function function, const Value& x, bool with_height) {
  std::array<WindowAxis, 2> windows{};
  for (size_t axis = 0; axis < 2; ++axis) {
    WindowAxis& window = windows[axis];
    window.input = (axis == 1 || with_height ? window.kernel : window.output) = x.shape[axis + 1];
  }
  if (function == Function::max_pool) return max_pool(x, windows);
  const int64_t count = windows[0].kernel * windows[1].kernel;
  const Value input = window_input(x);
  Value result = temporary(*x.builder, kInt32, pooled_shape(x, windows),
                           clamped({x.range.min * count, x.range.max * count}, kInt32Range));
  add_pieces(function, input, result, {split_window(windows[0]), split_window(windows[1])},
             [](Layer&, const Piece&, const Piece&) {});
  return result;
}

}  // namespace tosakit::npu
