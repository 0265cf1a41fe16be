#include "npu/compiler/lower/value.h"

#include <algorithm>
#include <cstring>

#include "core/strided_copy.h"
#include "core/verdict.h"

namespace tosakit::npu {
namespace {

template <class T>
std::vector<int64_t> widened(const Buffer& bytes, int32_t zero_point) {
  std::vector<int64_t> values(bytes.size() / sizeof(T));
  std::transform(bytes.data<T>(), bytes.data<T>() + values.size(), values.begin(),
                 [=](T value) { return int64_t{value} - zero_point; });
  return values;
}

template <class T>
IntegerRange range_in(std::span<const T> values) {
  T low = values[0];
  T high = low;
  for (const T value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {low, high};
}

// Wide enough for any rounding.
IntegerRange scaled(IntegerRange range, Scale scale) {
  const auto floor = [&](__int128 value) {
    return static_cast<int64_t>(
        std::clamp<__int128>(value * scale.multiplier >> scale.shift, -(1LL << 62), 1LL << 62));
  };
  return {floor(range.min), -floor(-__int128{range.max})};
}

Value fresh_copy(const Value& x, ElementType type, std::optional<int32_t> zero_point) {
  Value result = temporary(*x.builder, type, x.shape, x.range);
  result.zero_point = zero_point.value_or(result.zero_point);
  if (!x.is_constant()) {
    copy(x, result);
    return result;
  }
  std::vector<int64_t> stored = x.elements();
  for (int64_t& element : stored) element += result.zero_point;
  result.storage = x.builder->program.add_constant(stored, type, x.shape).storage;
  return result;
}

Value fresh_copy(const Value& x) { return fresh_copy(x, x.type, x.zero_point); }

Value with_table(const Value& x, const Finish& index, std::vector<int32_t> table, IntegerRange range,
                 ElementType type) {
  Value result = temporary(*x.builder, type, x.shape, range);
  Layer& layer = add_layer(Function::average_pool, x, result);
  layer.ofm.zero_point = index.offset;
  layer.op.activation = Activation::table;
  layer.op.clip_range = type == kInt32 ? ClipRange::int8 : ClipRange::ofm;
  layer.op.activation_min = static_cast<int32_t>(index.clip->min);
  layer.op.activation_max = static_cast<int32_t>(index.clip->max);
  for (int32_t& entry : table) entry += result.zero_point;
  layer.table = std::move(table);
  return result;
}

}  // namespace

std::vector<int64_t> Value::elements() const {
  const Buffer dense = Buffer::allocate(size() * type.size);
  const Shape steps = dense_strides(shape);
  std::vector<CopyAxis> axes{{1, 1, 1}};
  for (int64_t axis = 0; axis < rank(); ++axis) axes.push_back({shape[axis], strides[axis], steps[axis]});
  strided_copy(builder->program.storages[storage].data.data() + offset * type.size, dense.data(), type.size,
               axes);
  if (type.size == 1) return (type.is_signed ? widened<int8_t> : widened<uint8_t>)(dense, zero_point);
  if (type.size == 2) return (type.is_signed ? widened<int16_t> : widened<uint16_t>)(dense, zero_point);
  return (type.size == 4 ? widened<int32_t> : widened<int64_t>)(dense, zero_point);
}

IntegerRange hull(IntegerRange a, IntegerRange b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

IntegerRange clamped(IntegerRange range, IntegerRange limits) {
  return {std::clamp(range.min, limits.min, limits.max), std::clamp(range.max, limits.min, limits.max)};
}

Value constant(Builder& builder, const Tensor& tensor) {
  const ElementType type{static_cast<int64_t>(element_size(tensor.type()))};
  Value result{builder.program.add_storage(Storage::Role::constant, "constant", type, tensor.shape()),
               &builder};
  builder.program.storages.back().data = tensor.buffer().slice(0, tensor.byte_size());
  visit_storage(tensor.type(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) result.range = range_in(std::span(tensor.data<T>(), tensor.size()));
  });
  return result;
}

Value constant(Builder& builder, std::span<const int64_t> elements, Shape shape, ElementType type) {
  return {builder.program.add_constant(elements, type, std::move(shape)), &builder, range_in(elements)};
}

Value number(const Value& beside, int64_t value) { return constant(*beside.builder, {&value, 1}, {}); }

Value temporary(Builder& builder, ElementType type, Shape shape, IntegerRange range) {
  Value result{builder.program.add_storage(Storage::Role::temporary, builder.origin, type, std::move(shape)),
               &builder, range};
  if (type.size == 1 && !is_within(range, type.range()))
    result.zero_point = static_cast<int32_t>(type.range().min - std::min<int64_t>(range.min, 0));
  return result;
}

ElementType type_for(IntegerRange range) {
  const IntegerRange with_zero = hull(range, {0, 0});
  if (with_zero.max - with_zero.min <= UINT8_MAX) return kInt8;
  return is_within(range, kInt16.range()) ? kInt16 : kInt32;
}

Layer& add_layer(Function function, const View& source, const Value& target) {
  Builder& builder = *target.builder;
  const IntegerRange clip = (target.type.size < 4 ? target.type : kInt16).range();
  const bool takes_scale = function == Function::average_pool || function == Function::reduce_sum ||
                           (function >= Function::mul && function <= Function::sub) ||
                           function == Function::abs;
  return builder.program.layers.emplace_back(Layer{.op = {.function = function,
                                                          .global_scale = takes_scale,
                                                          .rounding = Rounding::natural,
                                                          .activation_min = static_cast<int32_t>(clip.min),
                                                          .activation_max = static_cast<int32_t>(clip.max)},
                                                   .ifm = source,
                                                   .ofm = target,
                                                   .origin = builder.origin});
}

void copy(const Value& source, const Value& target) {
  add_layer(Function::average_pool,
            source.is_constant() ? stored_as(source, target.type, target.zero_point) : source, target);
}

Value stored_as(const Value& x, ElementType type, std::optional<int32_t> zero_point) {
  if (x.type == type && zero_point.value_or(x.zero_point) == x.zero_point) return x;
  return fresh_copy(x, type, zero_point);
}

Value narrowed(const Value& x) { return x.type.size < 4 ? x : stored_as(x, type_for(x.range)); }

Value with_dense_channels(const Value& x) { return x.has_dense_channels() ? x : fresh_copy(x); }

Value reshaped(Value x, const Shape& shape) { return x.reshape(shape) ? x : reshaped(fresh_copy(x), shape); }

Value sliced(Value x, int64_t axis, int64_t first, int64_t count, int64_t step) {
  x.slice(axis, first, count, step);
  return x;
}

Value permuted(Value x, const Shape& order) {
  x.permute(order);
  return x;
}

Value broadcast(Value x, const Shape& shape) {
  x.broadcast(shape);
  return x;
}

Value concatenated(std::span<const Value> parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  IntegerRange range = parts[0].range;
  for (const Value& part : parts) {
    shape[axis] += part.shape[axis];
    range = hull(range, part.range);
  }
  // Parts that are stored alike keep their form, so that their producers can write them in place.
  const bool alike = std::ranges::all_of(parts, [&](const Value& part) {
    return part.type == parts[0].type && part.zero_point == parts[0].zero_point;
  });
  Value result = temporary(*parts[0].builder, alike ? parts[0].type : type_for(range), shape, range);
  if (alike) result.zero_point = parts[0].zero_point;
  for (int64_t first = 0; const Value& part : parts) {
    copy(part, sliced(result, axis, first, part.shape[axis]));
    first += part.shape[axis];
  }
  return result;
}

Value padded(const Value& x, const Shape& padding, const Value& fill) {
  Shape shape = x.shape;
  for (size_t i = 0; i < padding.size(); ++i) shape[i / 2] += padding[i];
  if (shape == x.shape) return x;
  const IntegerRange range = hull(x.range, fill.range);
  Value result = temporary(*x.builder, x.type.size == 4 ? kInt32 : type_for(range), shape, range);
  const Value pixel =
      fresh_copy(broadcast(reshaped(fill, {}), {shape.back()}), result.type, result.zero_point);
  Value inner = result;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = padding[2 * axis];
    for (const Interval side :
         {Interval{0, before}, Interval{before + x.shape[axis], padding[2 * axis + 1]}}) {
      if (side.count == 0) continue;
      const Value border = sliced(inner, axis, side.first, side.count);
      copy(broadcast(sliced(pixel, 0, 0, border.shape.back()), border.shape), border);
    }
    inner.slice(axis, before, x.shape[axis]);
  }
  copy(x, inner);
  return result;
}

Value reinterpreted(const Value& x, ElementType from, ElementType to) {
  if (is_within(x.range, to.range())) return x;
  Value result = stored_as(x, from, 0);
  result.type = to;
  result.range = to.range();
  return result;
}

Value add_layer(Function function, const View& source, Builder& builder, Shape shape, IntegerRange range,
                const Finish& stage) {
  IntegerRange results = scaled(range, stage.scales[0]);
  for (const Scale scale : stage.scales) results = hull(results, scaled(range, scale));
  const IntegerRange clip = stage.clip.value_or(stage.type.range());
  Value result = temporary(builder, stage.type, std::move(shape),
                           clamped({results.min + stage.offset, results.max + stage.offset}, clip));
  Layer& layer = add_layer(function, source, result);
  layer.ofm.zero_point = stage.offset;
  layer.op.rounding = stage.rounding;
  if (stage.type.size < 4) {
    layer.op.activation_min = static_cast<int32_t>(clip.min);
    layer.op.activation_max = static_cast<int32_t>(clip.max);
  }
  if (stage.scales.size() == 1) {
    layer.op.ofm_scale = stage.scales[0].is_unit() ? Scale() : stage.scales[0];
  } else {
    layer.op.global_scale = false;
    for (const Scale scale : stage.scales) layer.records.push_back({0, scale});
  }
  return result;
}

Value convert(const Value& x, const Finish& stage) {
  return add_layer(Function::average_pool, stage.scales.size() > 1 ? with_dense_channels(x) : x, *x.builder,
                   x.shape, x.range, stage);
}

Value look_up(const Value& x, int64_t first, std::span<const int64_t> entries) {
  const IntegerRange range = range_in(entries);
  // The index is an int8, as near to x as it can be.
  const int64_t lowest = std::clamp<int64_t>(first, INT8_MIN, INT8_MAX + 1 - std::ssize(entries));
  if (!kInt8.range().contains(lowest - first)) fail("its table starts too far from 0");
  std::vector<int32_t> table(256, static_cast<int32_t>(entries[0]));
  std::ranges::copy(entries, table.begin() + (lowest - INT8_MIN));
  return with_table(
      x,
      {.offset = static_cast<int32_t>(lowest - first), .clip = {{lowest, lowest + std::ssize(entries) - 1}}},
      std::move(table), range, type_for(range) == kInt8 ? kInt8 : kInt32);
}

Value look_up(const Value& x, const Value& entries) {
  if (entries.is_constant()) return look_up(x, INT8_MIN, entries.elements());
  // A storage of its own is dense and aligned, as a DMA needs.
  const View source = reshaped(fresh_copy(entries, kInt8, 0), {1, 1, entries.size()});
  Value result = with_table(x, {.clip = kInt8.range()}, {}, entries.range, kInt8);
  x.builder->program.layers.back().table_source = source;
  return result;
}

Value interpolate(const Value& x, std::span<const int64_t> bases, std::span<const int64_t> slopes) {
  std::vector<int32_t> table;
  IntegerRange range = range_in(bases);
  for (size_t i = 0; i < bases.size(); ++i) {
    table.push_back(static_cast<int32_t>(slopes[i] * 65536 + (bases[i] & 0xffff)));
    range = hull(range, {bases[i] + slopes[i], bases[i] + slopes[i]});
  }
  return with_table(x, {.clip = kInt16.range()}, std::move(table), clamped(range, kInt16.range()), kInt16);
}

}  // namespace tosakit::npu
