#include "tflite/lower/layout.h"

#include <algorithm>

#include "graph/profile.h"
#include "tflite/lower/algebra.h"

namespace tosakit::tflite {
namespace {

constexpr int64_t kLongestSequence = int64_t{1} << 24;

void expect_each_axis(const Value& x, const Shape& list, int64_t per_axis = 1) {
  if (std::ssize(list) != x.rank() * per_axis) {
    fail("the list {} does not suit a tensor of shape {}", to_string(list), to_string(x.shape));
  }
}

Value empty_like(const Value& x, Shape shape) {
  return x.emitter->constant(Tensor::zeros(x.type, std::move(shape)));
}

}  // namespace

Shape with_dim(Shape shape, int64_t axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

Shape without_axis(Shape shape, int64_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

Shape axes_of(const Shape& shape, int64_t begin, int64_t end) {
  end = std::min<int64_t>(end, std::ssize(shape));
  return {shape.begin() + std::min(begin, end), shape.begin() + end};
}

int64_t span_of(const Shape& shape, int64_t begin, int64_t end) {
  return element_count(axes_of(shape, begin, end));
}

Shape joined(std::initializer_list<Shape> parts) {
  Shape whole;
  for (const Shape& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Shape sequence(int64_t count, int64_t first, int64_t step) {
  if (count < 0 || count > kLongestSequence) {
    fail("it needs a list of {} indices, and the limit is {}", count, kLongestSequence);
  }
  Shape numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = first + i * step;
  return numbers;
}

void expect_rank(const Value& x, int64_t rank) {
  if (x.rank() != rank) fail("a tensor has shape {}, and should have {} axes", to_string(x.shape), rank);
}

Value reshape(const Value& x, const Shape& shape) {
  if (shape == x.shape) return x;
  if (element_count(shape) != x.size() || std::ranges::any_of(shape, [](int64_t n) { return n < 0; })) {
    fail("a tensor of shape {} cannot take the shape {}", to_string(x.shape), to_string(shape));
  }
  if (const Tensor* elements = x.emitter->literal(x)) {
    return x.emitter->constant({x.type, shape, elements->buffer()});
  }
  return x.emitter->emit(Op::reshape, {x, x.emitter->shape(shape)}, x.type, shape);
}

Value with_rank(const Value& x, int64_t rank) {
  return rank > x.rank() ? reshape(x, joined({Shape(rank - x.rank(), 1), x.shape})) : x;
}

Value with_new_axis(const Value& x, int64_t axis) {
  const int64_t place = Value{.shape = joined({x.shape, {1}})}.axis(axis);
  return reshape(x, joined({axes_of(x.shape, 0, place), {1}, axes_of(x.shape, place)}));
}

Value transpose(const Value& x, const Shape& order) {
  expect_each_axis(x, order);
  Ints perms;
  Shape shape;
  for (const int64_t axis : order) {
    perms.push_back(static_cast<int32_t>(x.axis(axis)));
    shape.push_back(x.dim(axis));
  }
  if (!std::ranges::is_permutation(perms, sequence(x.rank()))) fail("{} repeats an axis", to_string(order));
  if (std::ranges::is_sorted(perms)) return x;
  return x.emitter->emit(Op::transpose, {x}, x.type, shape, {.perms = perms});
}

Value reverse(const Value& x, int64_t axis) {
  if (x.dim(axis) == 1) return x;
  return x.emitter->emit(Op::reverse, {x}, x.type, x.shape, {.axis = static_cast<int32_t>(x.axis(axis))});
}

Value slice(const Value& x, const Shape& start, const Shape& size) {
  expect_each_axis(x, start);
  expect_each_axis(x, size);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (start[axis] < 0 || size[axis] < 0 || size[axis] > x.shape[axis] - start[axis]) {
      fail("a tensor of shape {} has no part {} at {}", to_string(x.shape), to_string(size),
           to_string(start));
    }
  }
  if (size == x.shape) return x;
  if (element_count(size) == 0) return empty_like(x, size);
  return x.emitter->emit(Op::slice, {x, x.emitter->shape(start), x.emitter->shape(size)}, x.type, size);
}

Value slice_axis(const Value& x, int64_t axis, int64_t start, int64_t size) {
  axis = x.axis(axis);
  return slice(x, with_dim(Shape(x.shape.size()), axis, start), with_dim(x.shape, axis, size));
}

Value concat(std::vector<Value> parts, int64_t axis) {
  if (parts.empty()) fail("it has nothing to join");
  const Value first = parts[0];
  axis = first.axis(axis);
  Shape shape = with_dim(first.shape, axis, 0);
  for (const Value& part : parts) {
    if (part.type != first.type || part.shape != with_dim(first.shape, axis, part.dim(axis))) {
      fail("it cannot join {} {} to {} {} along axis {}", name_of(part.type), to_string(part.shape),
           name_of(first.type), to_string(first.shape), axis);
    }
    shape[axis] += part.shape[axis];
  }
  std::erase_if(parts, [](const Value& part) { return part.size() == 0; });
  if (parts.empty()) return empty_like(first, shape);
  if (parts.size() == 1) return parts[0];

  constexpr int64_t kMostParts = kLevel8K.max_tensor_list_size;
  if (std::ssize(parts) <= kMostParts) {
    return first.emitter->emit(Op::concat, parts, first.type, shape, {.axis = static_cast<int32_t>(axis)});
  }
  std::vector<Value> groups;
  for (int64_t begin = 0; begin < std::ssize(parts); begin += kMostParts) {
    const int64_t end = std::min<int64_t>(begin + kMostParts, std::ssize(parts));
    groups.push_back(concat({parts.begin() + begin, parts.begin() + end}, axis));
  }
  return concat(groups, axis);
}

Value pad(const Value& x, const Shape& padding, const Value& fill) {
  expect_each_axis(x, padding, 2);
  Shape shape = x.shape;
  for (size_t i = 0; i < padding.size(); ++i) {
    if (padding[i] < 0 || padding[i] > INT32_MAX) fail("the padding {} is out of range", to_string(padding));
    shape[i / 2] += padding[i];
  }
  if (shape == x.shape) return x;
  return x.emitter->emit(Op::pad, {x, x.emitter->shape(padding), reshape(fill, {1})}, x.type, shape);
}

Value tile(const Value& x, const Shape& multiples) {
  expect_each_axis(x, multiples);
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (multiples[axis] < 0) fail("it cannot repeat an axis {} times", multiples[axis]);
    shape.push_back(element_count(std::array{x.shape[axis], multiples[axis]}));
  }
  if (shape == x.shape) return x;
  if (element_count(shape) == 0) return empty_like(x, shape);
  return x.emitter->emit(Op::tile, {x, x.emitter->shape(multiples)}, x.type, shape);
}

Value broadcast_to(const Value& x, const Shape& shape) {
  if (broadcast_shape(x.shape, shape) != shape) {
    fail("the shape {} does not broadcast to {}", to_string(x.shape), to_string(shape));
  }
  const Value source = with_rank(x, std::ssize(shape));
  Shape multiples = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (source.shape[axis] != 1) multiples[axis] = 1;
  }
  return tile(source, multiples);
}

Value gather(const Value& x, int64_t axis, const Value& indices, int64_t batch_axes) {
  if (x.type == DType::boolean) return cast(gather(cast(x, DType::int8), axis, indices, batch_axes), x.type);
  axis = x.axis(axis);
  if (batch_axes < 0 || batch_axes > axis ||
      axes_of(x.shape, 0, batch_axes) != axes_of(indices.shape, 0, batch_axes)) {
    fail("{} and {} do not share {} batch axes", to_string(x.shape), to_string(indices.shape), batch_axes);
  }
  const int64_t batches = span_of(x.shape, 0, batch_axes);
  const int64_t repeats = span_of(x.shape, batch_axes, axis);
  const int64_t count = span_of(indices.shape, batch_axes);
  const int64_t inner = span_of(x.shape, axis + 1);
  const Value rows = repeats == 1 ? indices : tile(reshape(indices, {batches, 1, count}), {1, repeats, 1});
  const int64_t outer = batches * repeats;
  const Value picked =
      x.emitter->emit(Op::gather, {reshape(x, {outer, x.shape[axis], inner}), reshape(rows, {outer, count})},
                      x.type, {outer, count, inner});
  return reshape(picked, joined({axes_of(x.shape, 0, axis), axes_of(indices.shape, batch_axes),
                                 axes_of(x.shape, axis + 1)}));
}

Value take(const Value& x, int64_t axis, const Shape& positions) {
  const int64_t count = std::ssize(positions);
  const int64_t first = count == 0 ? 0 : positions[0];
  if (positions == sequence(count, first)) return slice_axis(x, axis, first, count);
  if (positions == sequence(count, first, -1))
    return reverse(slice_axis(x, axis, positions.back(), count), axis);
  return gather(x, axis, x.emitter->constant(Tensor::of(DType::int32, {count}, positions)));
}

}  // namespace tosakit::tflite
