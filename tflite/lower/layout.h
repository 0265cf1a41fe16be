#pragma once

#include "tflite/lower/emitter.h"

// Moving elements about. Each function checks its arguments, and emits nothing where nothing moves.
namespace tosakit::tflite {

Shape with_dim(Shape shape, int64_t axis, int64_t length);
Shape without_axis(Shape shape, int64_t axis);
// The axes from `begin` up to `end`, and the number of elements in them.
Shape axes_of(const Shape& shape, int64_t begin, int64_t end = INT64_MAX);
int64_t span_of(const Shape& shape, int64_t begin, int64_t end = INT64_MAX);
Shape joined(std::initializer_list<Shape> parts);
// `count` numbers from `first` on. Fails for more than an index list should hold.
Shape sequence(int64_t count, int64_t first = 0, int64_t step = 1);

void expect_rank(const Value& x, int64_t rank);

Value reshape(const Value& x, const Shape& shape);
// Adds leading axes of length 1.
Value with_rank(const Value& x, int64_t rank);
// `axis` is its place in the result.
Value with_new_axis(const Value& x, int64_t axis);
Value transpose(const Value& x, const Shape& order);
Value reverse(const Value& x, int64_t axis);
Value slice(const Value& x, const Shape& start, const Shape& size);
Value slice_axis(const Value& x, int64_t axis, int64_t start, int64_t size);
Value concat(std::vector<Value> parts, int64_t axis);
// `padding` has the amounts before and after each axis. `fill` has one element, and is known.
Value pad(const Value& x, const Shape& padding, const Value& fill);
Value tile(const Value& x, const Shape& multiples);
Value broadcast_to(const Value& x, const Shape& shape);

// Replaces `axis` with the axes of `indices`, apart from the first `batch_axes`, which the two share.
Value gather(const Value& x, int64_t axis, const Value& indices, int64_t batch_axes = 0);
// The same for fixed positions.
Value take(const Value& x, int64_t axis, const Shape& positions);

}  // namespace tosakit::tflite
