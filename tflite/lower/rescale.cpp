#include "tflite/lower/rescale.h"

#include <cmath>

namespace tosakit::tflite {
namespace {

template <class Item, class Field>
Value per_channel(Emitter& emitter, DType type, const std::vector<Item>& items, Field Item::*field) {
  Tensor column = Tensor::uninitialized(type, {std::ssize(items)});
  visit_storage(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      std::ranges::transform(items, column.mutable_data<T>(),
                             [&](const Item& item) { return static_cast<T>(item.*field); });
    }
  });
  return emitter.constant(std::move(column));
}

Value emit_rescale(const Value& x, const Rescaling& how, Attributes attributes = {}) {
  Emitter& emitter = *x.emitter;
  attributes.scale32 = x.type != DType::int48;
  attributes.per_channel = how.scales.size() > 1;
  // The two roundings agree for short shifts, and only the double one needs an extension.
  const bool twice = how.round_twice && attributes.scale32 &&
                     std::ranges::any_of(how.scales, [](Scale scale) { return scale.shift > 31; });
  attributes.rounding_mode = twice ? RoundingMode::double_round : RoundingMode::single_round;
  return emitter.emit(
      Op::rescale,
      {x,
       per_channel(emitter, attributes.scale32 ? DType::int32 : DType::int16, how.scales, &Scale::multiplier),
       per_channel(emitter, DType::int8, how.scales, &Scale::shift), scalar(emitter, x.type, how.input_zp),
       scalar(emitter, how.type, how.output_zp)},
      how.type, x.shape, std::move(attributes));
}

struct Limits {
  int64_t low;
  int64_t high;
};

Value within_range(const Value& x, const Rescaling& how) {
  const int64_t bound = x.type == DType::int32 ? how.bound : 2 * range_of(x.type).max + 1;
  if (std::ranges::all_of(how.scales, [&](Scale scale) { return fits_scale_32(bound, scale.shift); }))
    return x;
  std::vector<Limits> limits;
  for (const Scale scale : how.scales) {
    const int64_t edge = int64_t{1} << std::min(scale.shift - 1, 31);
    limits.push_back({-edge, edge - 1});
  }
  const Value wide = centered(x, how.input_zp);
  return minimum(maximum(wide, per_channel(*x.emitter, wide.type, limits, &Limits::low)),
                 per_channel(*x.emitter, wide.type, limits, &Limits::high));
}

// Twice a factor.
struct Fraction {
  int64_t numerator;
  int64_t denominator;

  bool operator<(const Fraction& other) const {
    return __int128{numerator} * other.denominator < __int128{other.numerator} * denominator;
  }
};

// The factors that round every sum alike.
struct FactorRange {
  Fraction lowest{0, 1};
  Fraction above{1, 0};
  int64_t saturating = INT32_MAX;  // Larger sums give the same output.
};

FactorRange factor_range(double factor, int64_t levels, int64_t bound) {
  FactorRange range;
  for (int64_t level = 1; level <= levels; ++level) {
    const double tie = static_cast<double>(level) - 0.5;
    const auto reaches = [&](int64_t sum) { return static_cast<double>(sum) * factor >= tie; };
    if (!reaches(bound)) {
      range.above = std::min(range.above, {2 * level - 1, bound});
      break;
    }
    auto first = static_cast<int64_t>(tie / factor);
    while (!reaches(first)) ++first;
    while (reaches(first - 1)) --first;
    range.lowest = std::max(range.lowest, {2 * level - 1, first});
    range.above = std::min(range.above, {2 * level - 1, first - 1});
    if (level == levels) range.saturating = first;
  }
  if (!(range.lowest < range.above)) fail("its scale {} rounds some ties up and others down", factor);
  return range;
}

// RESCALE sends ties up, so its factor has to lie strictly inside the range for negative sums to agree too.
std::optional<Scale> single_scale(double factor, const FactorRange& range) {
  const Scale nearest = scale_of(factor);
  if (range.lowest.numerator == 0 && nearest.multiplier == 0) return nearest;
  for (const int64_t change : {0, 1, -1}) {
    const Fraction tried{nearest.multiplier + change, int64_t{1} << (nearest.shift - 1)};
    if (tried.numerator <= INT32_MAX && range.lowest < tried && tried < range.above) {
      return Scale{static_cast<int32_t>(tried.numerator), nearest.shift};
    }
  }
  return {};
}

// An estimate with 4 fraction bits settles every sum that is not close to a tie. For the rest,
// sum * numerator - (2 * whole + 1) * denominator is small, so the low bits of the products give its sign.
Value round_by_comparing(const Value& sums, const std::vector<double>& factors,
                         const std::vector<FactorRange>& ranges) {
  Emitter& emitter = *sums.emitter;
  Rescaling sixteenths{.scales = {}, .round_twice = false};
  std::vector<Fraction> exact;
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    sixteenths.scales.push_back(scale_of(16 * factors[channel]));
    exact.push_back(ranges[channel].lowest);
  }
  const Value size =
      minimum(unary(Op::abs, sums), per_channel(emitter, sums.type, ranges, &FactorRange::saturating));
  const Value estimate = emit_rescale(size, sixteenths);
  const Value whole = estimate >> 4;
  const Value reached = (size * per_channel(emitter, sums.type, exact, &Fraction::numerator)) & INT32_MAX;
  const Value needed =
      ((whole + whole + 1) * per_channel(emitter, sums.type, exact, &Fraction::denominator)) & INT32_MAX;
  const Value up = cast(((reached - needed) << 1) >= 0, DType::int32);
  const Value rounded = select(equal(estimate & 15, 8), whole + up, shift_right_rounding(estimate, 4));
  return select(sums < 0, -rounded, rounded);
}

}  // namespace

Value rescale(const Value& x, const Rescaling& how) {
  if (x.type != DType::int8 && how.input_zp != 0) {
    Rescaling rest = how;
    rest.input_zp = 0;
    return rescale(centered(x, how.input_zp), rest);
  }
  if (how.type != DType::int8 && how.output_zp != 0) {
    Rescaling first = how;
    first.type = DType::int32;
    first.output_zp = 0;
    return cast(clamp(rescale(x, first) + how.output_zp, static_cast<double>(range_of(how.type).min),
                      static_cast<double>(range_of(how.type).max)),
                how.type);
  }
  if (x.type == DType::int48) return emit_rescale(x, how);
  const Value limited = within_range(x, how);
  if (limited.id == x.id) return emit_rescale(x, how);
  Rescaling rest = how;
  rest.input_zp = 0;
  return emit_rescale(limited, rest);
}

Value centered(const Value& x, int32_t zero_point) {
  if (zero_point == 0) return cast(x, DType::int32);
  if (x.type == DType::int8) return emit_rescale(x, {.input_zp = zero_point});
  return cast(x, DType::int32) - zero_point;
}

Value shifted_up(const Value& x, int32_t zero_point, int count) {
  if (x.type != DType::int8) return centered(x, zero_point) << count;
  return emit_rescale(x, {.scales = {{1 << 30, 30 - count}}, .input_zp = zero_point});
}

Value saturated(const Value& x, DType type, int32_t zero_point) {
  return rescale(x, {.type = type, .output_zp = zero_point, .bound = 0});
}

// A multiplier just above the power of two moves only the ties.
Value shift_away(const Value& x, int count, DType type) {
  if (count == 0) return saturated(x, type);
  return emit_rescale(x, {.scales = {{(1 << 30) + 1, 30 + count}}, .type = type, .round_twice = false});
}

Value inverse_of_one_plus(const Value& half) {
  Value estimate = kNewtonIntercept + multiply(half, kNewtonSlope, 31);
  for (int step = 0; step < kNewtonSteps; ++step) {
    const Value error = (1 << 29) - multiply(half, estimate, 31);
    estimate = estimate + (multiply(estimate, error, 31) << 2);
  }
  return select(estimate >= 1 << 30, INT32_MAX, estimate << 1);
}

Value rescale_as_double(const Value& sums, const std::vector<double>& factors, const Affine& output,
                        int64_t bound) {
  const IntegerRange outputs = range_of(output.type);
  const int64_t levels = std::max(outputs.max - output.zero_point, output.zero_point - outputs.min);
  bound = std::min<int64_t>(bound, INT32_MAX);
  Rescaling plain{.scales = {},
                  .type = output.type,
                  .output_zp = output.zero_point,
                  .round_twice = false,
                  .bound = bound};
  std::vector<double> limited;
  std::vector<FactorRange> ranges;
  for (const double factor : factors) {
    // Beyond this every sum but 0 saturates.
    static_cast<void>(scale_of(factor));  // Checks it.
    limited.push_back(std::min(factor, 0x1p17));
    ranges.push_back(factor_range(limited.back(), levels, bound));
    if (const auto scale = single_scale(limited.back(), ranges.back())) plain.scales.push_back(*scale);
  }
  const Value narrow =
      sums.type == DType::int48 ? emit_rescale(sums, {.scales = {for_int48(kUnitScale)}}) : sums;
  if (plain.scales.size() == factors.size()) return rescale(narrow, plain);
  return saturated(round_by_comparing(narrow, limited, ranges), output.type, output.zero_point);
}

Value from_unsigned(const Value& bits) {
  return emit_rescale(bits, {.type = DType::int8, .output_zp = INT8_MIN}, {.input_unsigned = true});
}

Value to_unsigned(const Value& x) {
  return emit_rescale(x, {.type = DType::int8, .input_zp = INT8_MIN}, {.output_unsigned = true});
}

}  // namespace tosakit::tflite
