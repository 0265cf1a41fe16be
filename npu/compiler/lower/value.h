#pragma once

#include <map>
#include <optional>

#include "core/tensor.h"
#include "npu/compiler/program.h"

// Integers in the NPU's memory, and the layers that make new ones from them. A value says nothing of its TOSA
// type: it may be stored in any type that holds its range. All of these throw VerdictError for what the
// hardware cannot do.
namespace tosakit::npu {

// One of the NPU's own functions of 16 bits, and the scale of its input.
struct Curve {
  Activation function;
  Scale gain;
};

struct Builder {
  Program program;
  std::map<size_t, std::optional<Curve>> curves;  // By the storage of a table that was compared with them.
  std::string origin;                             // Of the layers that are added from now on.
};

struct Value : View {
  Builder* builder = nullptr;
  IntegerRange range{0, 0};  // No element is outside it.

  [[nodiscard]] bool is_constant() const {
    return static_cast<bool>(builder->program.storages[storage].data);
  }
  [[nodiscard]] bool is_always(int64_t number) const { return range.min == number && range.max == number; }
  // Of a constant, in C order.
  [[nodiscard]] std::vector<int64_t> elements() const;
};

inline constexpr IntegerRange kInt32Range{INT32_MIN, INT32_MAX};

constexpr bool is_within(IntegerRange inner, IntegerRange outer) {
  return inner.min >= outer.min && inner.max <= outer.max;
}
IntegerRange hull(IntegerRange a, IntegerRange b);
IntegerRange clamped(IntegerRange range, IntegerRange limits);

Value constant(Builder& builder, const Tensor& tensor);
Value constant(Builder& builder, std::span<const int64_t> elements, Shape shape, ElementType type = kInt32);
// A constant that broadcasts against anything.
Value number(const Value& beside, int64_t value);
// Still to be written. Its zero point lets the type hold the range.
Value temporary(Builder& builder, ElementType type, Shape shape, IntegerRange range);

// The smallest type that holds the range, with a zero point if that helps.
ElementType type_for(IntegerRange range);

// A layer that writes `target` whole, with an output stage that only clips to its type. Its reference lasts
// until the next layer is added.
Layer& add_layer(Function function, const View& source, const Value& target);
void copy(const Value& source, const Value& target);

// These return the value itself if it is already so.
Value stored_as(const Value& x, ElementType type, std::optional<int32_t> zero_point = {});
Value narrowed(const Value& x);  // In 8 or 16 bits, if its range allows.
Value with_dense_channels(const Value& x);
Value reshaped(Value x, const Shape& shape);

Value sliced(Value x, int64_t axis, int64_t first, int64_t count, int64_t step = 1);
Value permuted(Value x, const Shape& order);
Value broadcast(Value x, const Shape& shape);
Value concatenated(std::span<const Value> parts, int64_t axis);
// `padding` has the amounts before and after each axis.
Value padded(const Value& x, const Shape& padding, const Value& fill);

// The same bits, read with or without a sign.
Value reinterpreted(const Value& x, ElementType from, ElementType to);

// How a result is scaled, offset and clipped.
struct Finish {
  std::vector<Scale> scales = {Scale()};  // One, or one for each position along the last axis.
  Rounding rounding = Rounding::natural;
  ElementType type = kInt32;
  int32_t offset = 0;                // Needs a type narrower than 32 bits,
  std::optional<IntegerRange> clip;  // and so does this.
};

// The result of a layer whose raw results are in `range`. Its output stage is set; its kernel is not.
Value add_layer(Function function, const View& source, Builder& builder, Shape shape, IntegerRange range,
                const Finish& stage);
Value convert(const Value& x, const Finish& stage);

// `entries` has up to 256 results, for x from `first` on. Any other x is taken as the nearest of those.
Value look_up(const Value& x, int64_t first, std::span<const int64_t> entries);
// The same for an int8 x, with 256 int8 entries that need not be constant.
Value look_up(const Value& x, const Value& entries);
// For a 16-bit x: base + slope * (x mod 128) / 128, rounded, from 512 of each.
Value interpolate(const Value& x, std::span<const int64_t> bases, std::span<const int64_t> slopes);

}  // namespace tosakit::npu
