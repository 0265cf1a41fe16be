#include "npu/compiler/lower/reductions.h"

#include <algorithm>
#include <numeric>

#include "core/verdict.h"
#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/windows.h"

namespace tosakit::npu {
namespace {

// No 16-bit sum of this many overflows the accumulators.
constexpr int64_t kLongestWindow = 32768;

int64_t count_of(const Shape& shape, int64_t first, int64_t end) {
  return element_count(std::span(shape).subspan(first, end - first));
}

Shape reduced_shape(Shape shape, int64_t first, int64_t last) {
  std::fill(shape.begin() + first, shape.begin() + last + 1, 1);
  return shape;
}

// As [outer, length, inner].
Value around(const Value& x, int64_t first, int64_t last) {
  return reshaped(x, {count_of(x.shape, 0, first), count_of(x.shape, first, last + 1),
                      count_of(x.shape, last + 1, x.rank())});
}

Value by_halves(const Value& x, FunctionRef<Value(const Value&, const Value&)> combine) {
  const int64_t length = x.shape[1];
  if (length == 1) return x;
  const int64_t half = length / 2;
  const Value rest = by_halves(combine(sliced(x, 1, 0, half), sliced(x, 1, half, half)), combine);
  return length % 2 == 0 ? rest : combine(rest, sliced(x, 1, length - 1, 1));
}

// A window that is one row high takes all the outer positions in one operation.
Value along_rows(Function function, const Value& x) {
  const Value rows = broadcast(x, {1, x.shape[0], x.shape[1], x.shape[2]});
  return pool_whole(function, rows, false);
}

Value sum_channels(const Value& x) {
  const Value input = with_dense_channels(x);
  const int64_t count = x.shape.back();
  Shape shape = x.shape;
  shape.back() = 1;
  return add_layer(Function::reduce_sum, input, *x.builder, shape, {x.range.min * count, x.range.max * count},
                   {});
}

bool fits_pooling(const Value& x) {
  return x.shape[1] <= kLongestWindow && is_within(x.range, kInt16.range());
}

Value matmul_by_weights(const Value& a, const Value& b) {
  std::vector<Value> batches;
  const int64_t rows = a.shape[1];
  const int64_t columns = b.shape[2];
  const Pieces pieces{split_window({}), split_window({.input = rows, .output = rows})};
  for (int64_t batch = 0; batch < a.shape[0]; ++batch) {
    const Value weights = reshaped(permuted(sliced(b, 0, batch, 1), {0, 2, 1}), {columns, 1, 1, b.shape[1]});
    const Value input = reshaped(sliced(a, 0, batch, 1), {1, 1, rows, a.shape[2]});
    batches.push_back(
        convolve(Function::conv, input, weights, 0, number(a, 0), {1, 1, rows, columns}, pieces));
  }
  return reshaped(concatenated(batches, 0), {a.shape[0], rows, columns});
}

// With up to 128 channels of 8 bits, a 16-bit key holds a value above its distance from the end, so the
// largest key names the first maximum.
constexpr int64_t kKeyUnit = 128;

Value argmax_by_keys(const Value& x) {
  const int64_t length = x.shape.back();
  const int64_t width = x.shape[x.rank() - 2];
  const Shape shape{1, x.size() / width / length, width, length};
  Shape addends(length);
  for (int64_t i = 0; i < length; ++i) addends[i] = (INT8_MIN - x.range.min) * kKeyUnit + length - 1 - i;
  const Pieces pieces{split_window({.input = shape[1], .output = shape[1]}),
                      split_window({.input = width, .output = width})};
  Value keys = convolve(Function::depthwise, reshaped(x, shape),
                        constant(*x.builder, Shape(length, kKeyUnit), {length, 1, 1, 1}), 0,
                        constant(*x.builder, addends, {length}), shape, pieces);
  keys.range = {INT16_MIN, INT16_MAX};
  keys = stored_as(keys, kInt16, 0);
  // Pooling would use one lane in eight. The halves may share a channel.
  for (int64_t left = length; left > 1; left = keys.shape[3]) {
    const int64_t half = divide_up<int64_t>(left, 2);
    keys = extreme(Function::max, sliced(keys, 3, 0, half), sliced(keys, 3, left - half, half));
  }
  constexpr size_t kSegments = 512;
  Value index = interpolate(keys, Shape(kSegments, length - 1), Shape(kSegments, -kKeyUnit));
  index.range = {0, length - 1};
  return reshaped(index, reduced_shape(x.shape, x.rank() - 1, x.rank() - 1));
}

}  // namespace

Value reduce_sum(const Value& x, int64_t first, int64_t last) {
  const Shape shape = reduced_shape(x.shape, first, last);
  if (shape == x.shape) return x;
  // TOSA promises only that the running sum fits. In another order, terms of both signs could overflow.
  const int64_t count = count_of(x.shape, first, last + 1);
  if (x.range.min < 0 && x.range.max > 0 &&
      !is_within({x.range.min * count, x.range.max * count}, kInt32Range)) {
    if (count > kLongestWindow) fail("its sums can need over 32 bits");
    const Halves halves = halves_of(x);
    return joined({reduce_sum(halves.high, first, last), reduce_sum(halves.low, first, last)});
  }
  const bool is_narrow = x.type.size < 4;
  if (is_narrow && x.rank() == 4 && first == 1 && last == 2 && x.shape[1] <= 256 &&
      x.shape[1] * x.shape[2] <= kLongestWindow)
    return pool_whole(Function::average_pool, x, true);
  const Value lines = around(x, first, last);
  if (lines.shape[2] == 1 && lines.shape[1] <= kLongestWindow)
    return reshaped(sum_channels(reshaped(lines, {1, 1, lines.shape[0], lines.shape[1]})), shape);
  if (fits_pooling(lines)) return reshaped(along_rows(Function::average_pool, lines), shape);
  return reshaped(by_halves(lines, [](const Value& a, const Value& b) { return a + b; }), shape);
}

Value reduce_max(const Value& x, int64_t axis) {
  if (x.shape[axis] == 1) return x;
  const Value lines = around(x, axis, axis);
  const auto larger = [](const Value& a, const Value& b) { return extreme(Function::max, a, b); };
  return reshaped(fits_pooling(lines) ? along_rows(Function::max_pool, lines) : by_halves(lines, larger),
                  reduced_shape(x.shape, axis, axis));
}

// -1 - x reverses the order and keeps the width.
Value reduce_min(const Value& x, int64_t axis) {
  return x.shape[axis] == 1 ? x : -1 - reduce_max(-1 - x, axis);
}

// Each maximum is replaced by its distance from the end, and the rest by 0.
Value argmax(const Value& x, int64_t axis) {
  const int64_t length = x.shape[axis];
  // The keys' table takes as long to load as this many positions do the other way.
  constexpr int64_t kFewestPositions = 16;
  if (axis == x.rank() - 1 && length > 1 && length <= kKeyUnit && x.size() >= kFewestPositions * length &&
      x.type.size == 1 && !x.is_constant() && x.range.max - x.range.min <= UINT8_MAX)
    return argmax_by_keys(x);
  Shape distances(length);
  std::iota(distances.rbegin(), distances.rend(), 0);
  Shape line(x.rank(), 1);
  line[axis] = length;
  const Value marks = greater_equal(x, reduce_max(x, axis)) * constant(*x.builder, distances, line);
  return (length - 1) - reduce_max(marks, axis);
}

Value matmul(const Value& a, const Value& b) {
  const int64_t depth = a.shape[2];
  const bool is_int8 = type_for(a.range) == kInt8 && type_for(b.range) == kInt8;
  const auto reach = [](const Value& x) { return std::max(-x.range.min, x.range.max); };
  if (!is_int8 && reach(a) * reach(b) > INT32_MAX / depth) fail("its sums can need over 32 bits");
  expect_few_pieces(a.shape[0]);
  if (b.is_constant() && reach(b) <= UINT8_MAX) return matmul_by_weights(a, b);

  // The products are made a few rows at a time, since they are far larger than either operand.
  constexpr int64_t kMostProducts = 8192;
  const int64_t columns = b.shape[2];
  const Value right = reshaped(with_dense_channels(permuted(b, {0, 2, 1})), {b.shape[0], 1, columns, depth});
  const Value left = reshaped(with_dense_channels(a), {a.shape[0], a.shape[1], 1, depth});
  const int64_t step = std::max(divide_up(kMostProducts, right.size()), divide_up<int64_t>(a.shape[1], 256));
  std::vector<Value> parts;
  for (int64_t row = 0; row < a.shape[1]; row += step)
    parts.push_back(reduce_sum(sliced(left, 1, row, std::min(step, a.shape[1] - row)) * right, 3, 3));
  return reshaped(concatenated(parts, 1), {a.shape[0], a.shape[1], columns});
}

}  // namespace tosakit::npu
