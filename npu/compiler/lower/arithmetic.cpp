#include "npu/compiler/lower/arithmetic.h"

#include <algorithm>
#include <bit>

namespace tosakit::npu {
namespace {

Shape broadcast_shape(const Value& a, const Value& b) {
  Shape shape = a.rank() > b.rank() ? a.shape : b.shape;
  const Shape& other = a.rank() > b.rank() ? b.shape : a.shape;
  std::transform(other.rbegin(), other.rend(), shape.rbegin(), shape.rbegin(),
                 [](int64_t x, int64_t y) { return std::max(x, y); });
  return shape;
}

IntegerRange signed_range(int bits) { return {-(int64_t{1} << (bits - 1)), (int64_t{1} << (bits - 1)) - 1}; }

IntegerRange result_range(Function function, IntegerRange a, IntegerRange b) {
  if (function == Function::add) return {a.min + b.min, a.max + b.max};
  if (function == Function::sub) return {a.min - b.max, a.max - b.min};
  if (function == Function::shr) {
    const int64_t least = std::clamp<int64_t>(b.min, 0, 31);
    return hull({a.min >> least, -(-a.max >> least)}, {0, 0});
  }
  if (function == Function::shl) {
    b = clamped(b, {0, 31});
    const IntegerRange range = result_range(Function::mul, a, {int64_t{1} << b.min, int64_t{1} << b.max});
    return is_within(range, kInt32Range) ? range : kInt32Range;
  }
  const auto [low, high] = std::minmax({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  return {low, high};
}

// Both operands need one type. Narrow ones are faster, but are not worth a conversion of their own.
ElementType common_type(const Value& a, const Value& b) {
  const auto is_narrow = [](const Value& x) { return x.type.size < 4 && !x.is_constant(); };
  if (!is_narrow(a) && !is_narrow(b)) return kInt32;
  const ElementType needed = std::max(type_for(a.range), type_for(b.range));
  const ElementType present =
      std::max(is_narrow(a) ? a.type : ElementType{0}, is_narrow(b) ? b.type : ElementType{0});
  if (present.size == 1 && needed.size == 1) return present;
  return std::max(needed, kInt16);
}

Layer& last_layer(const Value& x) { return x.builder->program.layers.back(); }

Value add_binary(Function function, const Value& a, const Value& b, IntegerRange range, const Finish& stage) {
  const Shape shape = broadcast_shape(a, b);
  Value result = add_layer(function, broadcast(a, shape), *a.builder, shape, range, stage);
  last_layer(result).ifm2 = broadcast(b, shape);
  return result;
}

Value shift_right(const Value& x, int count) {
  if (count == 0) return x;
  // Taking a half away first turns rounding to nearest into rounding down.
  const Value result =
      elementwise(Function::sub, stored_as(x, kInt32), number(x, 1 << (count - 1)), {.scales = {{1, count}}});
  return assuming(result, {x.range.min >> count, x.range.max >> count});
}

// Long division of magnitudes, which are held negated so that 2^31 is one of them.
Value negated_quotient(Value left, const Value& divisor) {
  Value result = number(left, 0);
  for (int bit = std::bit_width(static_cast<uint64_t>(-left.range.min)) - 1; bit >= 0; --bit) {
    const IntegerRange range = left.range;
    // This is the magnitude shifted right, negated.
    const Value top = bit == 0 ? left : shift_right(left + ((int64_t{1} << bit) - 1), bit);
    const Value fits = greater_equal(divisor, top);
    left = assuming(left - shift_left(fits * divisor, number(left, bit)), {range.min, 0});
    result = result * 2 - fits;
  }
  return result;
}

}  // namespace

Value assuming(Value x, IntegerRange range) {
  x.range = clamped(x.range, range);
  return x;
}

Value low_bits(const Value& x, int bits) {
  const IntegerRange range{0, (int64_t{1} << bits) - 1};
  if (is_within(x.range, range)) return x;
  return assuming(x - shift_left(shift_right(x, bits), number(x, bits)), range);
}

Value is_negative(const Value& x) { return greater(number(x, 0), x); }

Value elementwise(Function function, const Value& a, const Value& b, const Finish& stage) {
  const ElementType type = function >= Function::shr ? kInt32 : common_type(a, b);
  const Value first = stored_as(a, type);
  return add_binary(function, first, stored_as(b, type), result_range(function, a.range, b.range), stage);
}

Value operator+(const Value& a, const Value& b) {
  if (b.range.min == b.range.max) return broadcast(a + b.range.min, broadcast_shape(a, b));
  return a.range.min == a.range.max ? b + a : elementwise(Function::add, a, b);
}

Value operator+(const Value& x, int64_t addend) {
  if (addend != 0 && (x.type.size > 1 || !x.type.range().contains(x.zero_point - addend)))
    return elementwise(Function::add, x, number(x, addend));
  Value result = x;
  result.zero_point -= static_cast<int32_t>(addend);
  result.range = {x.range.min + addend, x.range.max + addend};
  return result;
}

Value operator-(const Value& a, const Value& b) {
  return b.is_always(0) ? broadcast(a, broadcast_shape(a, b)) : elementwise(Function::sub, a, b);
}

Value operator-(int64_t minuend, const Value& x) { return number(x, minuend) - x; }

Value operator*(const Value& a, const Value& b) {
  if (a.is_always(0) || b.is_always(0)) return broadcast(number(a, 0), broadcast_shape(a, b));
  if (a.is_always(1) || b.is_always(1)) return broadcast(a.is_always(1) ? b : a, broadcast_shape(a, b));
  return elementwise(Function::mul, a, b);
}

Value operator*(const Value& x, int64_t factor) { return x * number(x, factor); }

Value weighted_sum(const Value& a, int64_t a_factor, const Value& b, int64_t b_factor) {
  const IntegerRange range =
      result_range(Function::add, result_range(Function::mul, a.range, {a_factor, a_factor}),
                   result_range(Function::mul, b.range, {b_factor, b_factor}));
  if (a.type != b.type || a.type.size == 4 || std::max(a_factor, b_factor) > INT16_MAX ||
      !is_within(range, kInt32Range))
    return a * a_factor + b * b_factor;
  Value result = add_binary(Function::add, a, b, range, {});
  last_layer(result).op.opa_scale.multiplier = a_factor;
  last_layer(result).op.opb_multiplier = b_factor;
  return result;
}

Value wrapped(const Value& x, int bits) {
  return is_within(x.range, signed_range(bits)) ? x : shift_left(x, number(x, 0), bits);
}

Halves halves_of(const Value& x) { return {shift_right_rounding(x, number(x, 16)), wrapped(x, 16)}; }

Value joined(const Halves& halves) {
  const Value high = shift_left(halves.high + shift_right(halves.low, 16), number(halves.low, 16));
  return high + low_bits(halves.low, 16);
}

Value wrapping_product(const Value& a, const Value& b) {
  if (is_within(result_range(Function::mul, a.range, b.range), kInt32Range)) return a * b;
  const Halves x = halves_of(a);
  const Halves y = halves_of(b);
  const Value cross = wrapped(x.high * y.low, 16);
  return joined({cross + y.high * x.low, x.low * y.low});
}

Value shift_left(const Value& x, const Value& count, int bits) {
  Value shifted =
      count.is_always(0) ? broadcast(x, broadcast_shape(x, count)) : elementwise(Function::shl, x, count);
  if (is_within(shifted.range, signed_range(bits))) return shifted;
  const Value spare = number(x, 32 - bits);
  return assuming(shift_right_rounding(elementwise(Function::shl, shifted, spare), spare),
                  signed_range(bits));
}

Value shift_right_rounding(const Value& x, const Value& count) {
  return elementwise(Function::shr, x, count);
}

Value shift_right(const Value& x, const Value& count) {
  if (count.range.min == count.range.max)
    return broadcast(shift_right(x, static_cast<int>(count.range.min & 31)), broadcast_shape(x, count));
  // Rounding went up if the highest of the dropped bits is set.
  const Value dropped = shift_left(shift_left(x, 31 - count), number(x, 1));
  return assuming(shift_right_rounding(x, count) - is_negative(dropped), hull(x.range, {-1, 0}));
}

Value shift_right_logical(const Value& x, const Value& count, int bits) {
  if (x.range.min >= 0) return shift_right(x, count);
  // The copies of the sign that came in are worth -2^(bits - count), except that a count of 0 brings none.
  const Value sign = is_negative(x) * greater(count, number(x, 0));
  const Value half_worth = shift_left(0 - sign, (bits - 1) - count);
  const Value shifted = shift_right(x, count);
  return assuming(shifted - (half_worth + half_worth), signed_range(bits));
}

Value leading_zeros(const Value& x) {
  return add_layer(Function::clz, stored_as(x, kInt32), *x.builder, x.shape, {x.range.min < 0 ? 0 : 1, 32},
                   {});
}

Value absolute(const Value& x) {
  if (x.range.min >= 0) return x;
  const IntegerRange range{0, std::max(-x.range.min, x.range.max)};
  const Value narrow = narrowed(x);
  if (narrow.type.size < 4) return add_layer(Function::abs, narrow, *x.builder, x.shape, range, {});
  return assuming(x * clamp(x, {-1, 1}), range);
}

Value quotient(const Value& a, const Value& b) {
  const Value a_sign = clamp(a, {-1, 1});
  const Value b_sign = clamp(b, {-1, 1});
  const auto negated_size = [](const Value& x, const Value& sign) {
    return assuming(x * (0 - sign), {std::min(x.range.min, -x.range.max), 0});
  };
  const Value left = negated_size(a, a_sign);
  const Value result = negated_quotient(left, negated_size(b, b_sign));
  const Value signed_result = result * (0 - a_sign * b_sign);
  return broadcast(assuming(signed_result, {left.range.min, -left.range.min}), broadcast_shape(a, b));
}

// A difference keeps its carry until it is clipped.
Value greater(const Value& a, const Value& b) {
  return elementwise(Function::sub, a, b, {.type = kInt8, .clip = {{0, 1}}});
}

Value greater_equal(const Value& a, const Value& b) {
  return elementwise(Function::sub, a, b, {.type = kInt8, .offset = 1, .clip = {{0, 1}}});
}

Value equal(const Value& a, const Value& b) {
  return look_up(elementwise(Function::sub, a, b, {.type = kInt8, .clip = {{-1, 1}}}), -1, Shape{0, 1, 0});
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  const Value kept = condition * if_true;
  return assuming(kept + (1 - condition) * if_false, hull(if_true.range, if_false.range));
}

Value clamp(const Value& x, IntegerRange limits) {
  if (is_within(x.range, limits)) return x;
  const IntegerRange range = clamped(x.range, limits);
  if (is_within(range, kInt16.range())) {
    const ElementType type = is_within(range, kInt8.range()) ? kInt8 : kInt16;
    return convert(x, {.type = type, .clip = clamped(limits, type.range())});
  }
  const Value raised = extreme(Function::max, x, number(x, range.min));
  return extreme(Function::min, raised, number(x, range.max));
}

Value extreme(Function function, const Value& a, const Value& b) {
  const bool largest = function == Function::max;
  if (a.range.min >= b.range.max) return broadcast(largest ? a : b, broadcast_shape(a, b));
  if (b.range.min >= a.range.max) return broadcast(largest ? b : a, broadcast_shape(a, b));
  const IntegerRange range =
      largest ? IntegerRange{std::max(a.range.min, b.range.min), std::max(a.range.max, b.range.max)}
              : IntegerRange{std::min(a.range.min, b.range.min), std::min(a.range.max, b.range.max)};
  const IntegerRange both = hull(a.range, b.range);
  if (!is_within(both, kInt16.range()))
    return assuming(select(largest ? greater(a, b) : greater(b, a), a, b), range);
  // The operands and the result must share a zero point.
  const bool alike = a.type == b.type && a.zero_point == b.zero_point && a.type.size < 4;
  const ElementType type = alike ? a.type : is_within(both, kInt8.range()) ? kInt8 : kInt16;
  const int32_t zero_point = alike ? a.zero_point : 0;
  const Value first = stored_as(a, type, zero_point);
  Value result = add_binary(function, first, stored_as(b, type, zero_point), range,
                            {.type = type, .offset = zero_point});
  result.zero_point = zero_point;
  result.range = range;
  return result;
}

// Four bits of each operand index a table. The top four carry the sign.
Value bitwise(int64_t (*function)(int64_t, int64_t), const Value& a, const Value& b, int bits) {
  Value result = number(a, 0);
  for (int first = bits - 4; first >= 0; first -= 4) {
    Shape entries(256);
    for (int64_t pair = 0; pair < 256; ++pair) {
      const int64_t digit = function(pair >> 4, pair & 15) & 15;
      entries[pair] = first == bits - 4 ? (digit ^ 8) - 8 : digit;
    }
    const Value high = low_bits(shift_right(a, first), 4) * 16;
    const Value digits = look_up(high + low_bits(shift_right(b, first), 4), 0, entries);
    result = result * 16 + digits;
  }
  return assuming(result, signed_range(bits));
}

}  // namespace tosakit::npu
