// Operators that pick elements by position.
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

Value indices_of(const Node& node, size_t index) {
  if (node.type(index) != Type::int16 && node.type(index) != Type::int64)
    node.expect_type(index, Type::int32);
  return folded(cast(node.input(index), DType::int32));
}

Value integers_like(const Value& like, const Shape& values) {
  return constant_like(like, {std::ssize(values)}, values);
}

void slice_op(Node& node) {
  Value x = node.input();
  Shape size = node.integers(2);
  const Value begin = indices_of(node, 1);
  if (std::ssize(size) != x.rank() || begin.shape != Shape{x.rank()}) fail("its size is {}", to_string(size));
  if (node.is_known(1)) {
    const Shape start = node.integers(1);
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (size[axis] == -1) size[axis] = x.shape[axis] - start[axis];
    }
    return node.set_output(slice(x, start, size));
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (size[axis] == -1) fail("the shape of its output depends on the data");
    if (size[axis] == x.shape[axis]) continue;
    x = gather(x, axis, slice_axis(begin, 0, axis, 1) + integers_like(begin, sequence(size[axis])));
  }
  node.set_output(x);
}

// One entry of a STRIDED_SLICE's lists at a time, read as Python reads a subscript.
class Subscript {
 public:
  enum Mask : uint8_t { open_begin, open_end, ellipsis, new_axis, shrink };

  explicit Subscript(const Node& node) : node_(node), steps_(node.integers(3)) {
    if (steps_.size() > 31) fail("it has {} strides", steps_.size());
  }

  [[nodiscard]] size_t size() const { return steps_.size(); }
  [[nodiscard]] bool has(Mask mask, size_t entry) const {
    return (node_.option<uint32_t>(mask) >> entry & 1U) != 0;
  }

  [[nodiscard]] Value apply(const Value& x, int64_t axis, size_t entry) const {
    const int64_t length = x.dim(axis);
    const int64_t step = steps_[entry];
    if (step == 0) fail("it has a stride of 0");
    if (has(shrink, entry) && !has(open_begin, entry) && !node_.is_known(1)) {
      const Value position = slice_axis(indices_of(node_, 1), 0, static_cast<int64_t>(entry), 1);
      return gather(x, axis, select(position < 0, position + static_cast<double>(length), position));
    }
    const int64_t lowest = step > 0 ? 0 : -1;
    const auto resolved = [&](int64_t position) {
      return std::clamp(position < 0 ? position + length : position, lowest, lowest + length);
    };
    const int64_t begin = has(open_begin, entry) ? (step > 0 ? 0 : length - 1) : resolved(given(1, entry));
    if (has(shrink, entry)) return slice_axis(x, axis, begin, 1);
    constexpr size_t kEndIsOffset = 5;
    const int64_t end = has(open_end, entry)
                            ? (step > 0 ? length : -1)
                            : resolved(given(2, entry) + (node_.option<bool>(kEndIsOffset) ? begin : 0));
    const int64_t distance = std::max<int64_t>(step > 0 ? end - begin : begin - end, 0);
    if (step == 1 || distance == 0) return slice_axis(x, axis, distance == 0 ? 0 : begin, distance);
    return take(x, axis, sequence(divide_up(distance, std::abs(step)), begin, step));
  }

 private:
  [[nodiscard]] int64_t given(size_t input, size_t entry) const {
    const Shape values = node_.integers(input);
    if (values.size() != size())
      fail("input {} has {} entries, and the strides have {}", input, values.size(), size());
    return values[entry];
  }

  const Node& node_;
  Shape steps_;
};

void strided_slice(Node& node) {
  const Subscript subscript(node);
  Value x = node.input();
  Shape shape;
  int64_t axis = 0;
  for (size_t entry = 0; entry < subscript.size(); ++entry) {
    if (subscript.has(Subscript::ellipsis, entry)) {
      int64_t end = x.rank();
      for (size_t later = entry + 1; later < subscript.size(); ++later)
        end -= subscript.has(Subscript::new_axis, later) ? 0 : 1;
      for (; axis < end; ++axis) shape.push_back(x.shape[axis]);
    } else if (subscript.has(Subscript::new_axis, entry)) {
      shape.push_back(1);
    } else {
      x = subscript.apply(x, axis, entry);
      if (!subscript.has(Subscript::shrink, entry)) shape.push_back(x.shape[axis]);
      ++axis;
    }
  }
  node.set_output(reshape(x, joined({shape, axes_of(x.shape, axis)})));
}

void gather_op(Node& node) {
  const Value indices = indices_of(node, 1);
  const auto batch_axes = node.option<int32_t>(1);
  node.set_output(gather(node.input(), node.option<int32_t>(0), indices,
                         batch_axes < 0 ? batch_axes + indices.rank() : batch_axes));
}

void embedding_lookup(Node& node) {
  node.expect_type(1, node.output_info().type);
  node.set_output(gather(node.input(1), 0, indices_of(node, 0)));
}

// The last axis of `indices` holds coordinates along the first axes of `shape`. This makes each one number.
Value flat_positions(const Value& indices, const Shape& shape) {
  const int64_t depth = indices.dim(-1);
  if (depth > std::ssize(shape))
    fail("{} coordinates are too many for the shape {}", depth, to_string(shape));
  const Value offsets = indices * integers_like(indices, dense_strides(axes_of(shape, 0, depth)));
  return folded(reshape(reduce(Op::reduce_sum, offsets, -1), axes_of(indices.shape, 0, indices.rank() - 1)));
}

void gather_nd(Node& node) {
  const Value x = node.input();
  const Value indices = indices_of(node, 1);
  const int64_t depth = indices.dim(-1);
  const Value rows = reshape(x, joined({{span_of(x.shape, 0, depth)}, axes_of(x.shape, depth)}));
  node.set_output(gather(rows, 0, flat_positions(indices, x.shape)));
}

bool all_differ(Shape values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

// Updates to one place are summed. SCATTER allows only one, so the first takes the sum and the others go to
// spare rows.
void scatter_nd(Node& node) {
  Emitter& emitter = node.emitter();
  const Shape shape = node.integers(2);
  if (element_count(shape) > INT32_MAX) fail("the shape {} is too large", to_string(shape));
  const Value indices = indices_of(node, 0);
  const int64_t rows = span_of(shape, 0, indices.dim(-1));
  const int64_t width = span_of(shape, indices.dim(-1));
  const int64_t count = span_of(indices.shape, 0, indices.rank() - 1);
  Value places = reshape(flat_positions(indices, shape), {1, count});
  Value updates = reshape(node.input(1), {1, count, width});
  const bool real = is_float(updates.type);
  if (!real) updates = widened(updates, node.type(1));

  int64_t spare = 0;
  if (!emitter.is_known(places) || !all_differ(emitter.evaluate(places).integers())) {
    const Value order = constant_like(places, {1, count}, sequence(count));
    const Value same = equal(reshape(places, {count, 1}), places);
    const Value first =
        emitter.emit(Op::argmax, {cast(same, DType::int8)}, DType::int32, {count}, {.axis = 1});
    updates = reshape(reduce(Op::reduce_sum, select(reshape(same, {count, count, 1}), updates, 0), 1),
                      updates.shape);
    // The spare rows come first, so that a place past the end is still out of range.
    spare = count;
    places = select(places < 0, -1, select(equal(first, order), places + static_cast<double>(spare), order));
  }
  const Value zeros = broadcast_to(Term(0).beside(updates), {1, spare + rows, width});
  const Value filled = emitter.emit(Op::scatter, {zeros, places, updates}, zeros.type, zeros.shape);
  const Value y = reshape(slice_axis(filled, 1, spare, rows), shape);
  node.set_output(real ? y : narrowed(y, node.type(1)));
}

void one_hot(Node& node) {
  const int64_t depth = node.integer(1);
  const Value places = with_new_axis(indices_of(node, 0), node.option<int32_t>(0));
  const int64_t axis = places.axis(node.option<int32_t>(0));
  const Value classes =
      constant_like(places, with_dim(Shape(places.shape.size(), 1), axis, depth), sequence(depth));
  node.set_output(select(equal(places, classes), reshape(node.input(2), {}), reshape(node.input(3), {})));
}

constexpr OperatorRule kRules[] = {
    {"EMBEDDING_LOOKUP", embedding_lookup},
    {"GATHER", gather_op},
    {"GATHER_ND", gather_nd},
    {"ONE_HOT", one_hot},
    {"SCATTER_ND", scatter_nd, kNumbers | kBool, 1},
    {"SLICE", slice_op},
    {"STRIDED_SLICE", strided_slice},
};

}  // namespace

OperatorRules indexing_rules() { return kRules; }

}  // namespace tosakit::tflite
