// RESCALE and TABLE, and the sums that can take the RESCALEs of their operands with them.
#include <algorithm>
#include <bit>

#include "core/scaling.h"
#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/fp32_scaling.h"
#include "npu/compiler/lower/node.h"

namespace tosakit::npu {
namespace {

constexpr int kSegments = 512;
constexpr int kSegmentBits = 7;

Finish finish_of(const Node& node) {
  const Attributes& given = node.attributes;

  const Shape multipliers = node.known(1, "multiplier");
  const Shape shifts = node.known(2, "shift");
  Finish finish{.scales = {}, .type = element_type(node.output().type(), !given.output_unsigned)};
  for (size_t i = 0; i < shifts.size(); ++i) {
    if (multipliers[i] < 0 || shifts[i] < kMinScaleShift || shifts[i] > kMaxScaleShift)
      fail("its scale is out of range");
    finish.scales.push_back({static_cast<uint32_t>(multipliers[i]), static_cast<int>(shifts[i])});
    if (shifts[i] > 31 && given.rounding_mode == RoundingMode::double_round)
      finish.rounding = Rounding::twice;
  }
  if (std::ranges::count(finish.scales, finish.scales[0]) == std::ssize(shifts)) finish.scales.resize(1);
  finish.offset =
      static_cast<int32_t>(node.zero_point(4) & (given.output_unsigned ? finish.type.range().max : -1));
  return finish;
}

Value centred_input(const Node& node) {
  if (!node.attributes.input_unsigned) return node.input() + -node.zero_point(3);
  const ElementType type = element_type(node.type(), false);
  return reinterpreted(node.input(), element_type(node.type()), type) +
         -(node.zero_point(3) & type.range().max);
}

struct Segments {
  Shape bases;
  Shape slopes;
};

Segments segments_of(const Node& table) {
  Segments segments{table.known(1, "table")};
  for (int i = 0; i < kSegments; ++i) {
    segments.slopes.push_back(segments.bases[i + 1] - segments.bases[i]);
    // TOSA defines no result on a steeper segment.
    if (!kInt16.range().contains(segments.slopes.back())) segments.slopes.back() = 0;
  }
  segments.bases.pop_back();
  return segments;
}

Value table(const Node& node) {
  if (node.type() == DType::int8) return look_up(node.input(), node.input(1));
  // The NPU's table drops the fraction bits, so the result is put together from its three parts.
  const Segments segments = segments_of(node);
  const Shape flat(kSegments, 0);
  const Value base = interpolate(node.input(), segments.bases, flat);
  const Value slope = interpolate(node.input(), segments.slopes, flat);
  const Value rise = slope * interpolate(node.input(), flat, Shape(kSegments, 1 << kSegmentBits));
  return base * (1 << kSegmentBits) + rise;
}

Value rescale(const Node& node) {
  Finish finish = finish_of(node);
  Value x = centred_input(node);
  if (node.attributes.rounding_mode == RoundingMode::inexact_round) {
    x = scale_as_fp32(x, finish.scales);
    finish.scales = {Scale()};
  }
  const auto divides_by = [&](int bits) {
    return finish.scales.size() == 1 && finish.rounding == Rounding::natural &&
           finish.scales[0].shift >= bits &&
           Scale{finish.scales[0].multiplier, finish.scales[0].shift - bits}.is_unit();
  };
  if (const auto before = node.producer(0, Op::table);
      before && before->type() == DType::int16 && divides_by(kSegmentBits)) {
    const Segments segments = segments_of(*before);
    x = interpolate(before->input(), segments.bases, segments.slopes);
    finish.scales = {Scale()};
  }
  const bool clips =
      !is_within({x.range.min + finish.offset, x.range.max + finish.offset}, finish.type.range());
  const Value result =
      divides_by(0) && !clips && finish.type.is_signed ? x + finish.offset : convert(x, finish);
  return reinterpreted(result, finish.type, {finish.type.size});
}

// A narrow value, shifted left and then scaled.
struct Scaled {
  Value x;
  int left_shift = 0;
  Scale scale;
  Rounding rounding = Rounding::natural;

  // Nothing, unless the result is a whole multiple of x.
  [[nodiscard]] std::optional<int64_t> factor() const {
    const uint64_t numerator = uint64_t{scale.multiplier} << left_shift;
    if (std::countr_zero(numerator) < scale.shift || numerator >> scale.shift > INT32_MAX) return {};
    return numerator >> scale.shift;
  }
};

std::optional<Scaled> scaled_input(const Node& node, size_t index) {
  if (node.input(index).type.size < 4) return Scaled{node.input(index)};
  const auto before = node.producer(index, Op::rescale);
  if (!before || before->attributes.input_unsigned ||
      before->attributes.rounding_mode == RoundingMode::inexact_round)
    return {};
  const Finish finish = finish_of(*before);
  std::optional<Scaled> scaled = scaled_input(*before, 0);
  const uint64_t factor = scaled ? scaled->factor().value_or(0) : 0;
  if (!std::has_single_bit(factor) || finish.scales.size() > 1 || finish.type != kInt32) return {};
  return Scaled{scaled->x + -before->zero_point(3), std::countr_zero(factor), finish.scales[0],
                finish.rounding};
}

// The hardware scales one operand, and shifts the other left by one bit less than it gives the first.
std::optional<Value> scaled_sum(Function function, const std::array<Scaled, 2>& terms, size_t scaled_index,
                                IntegerRange range) {
  const Scaled& scaled = terms[scaled_index];
  const Scaled& shifted = terms[1 - scaled_index];
  const int headroom = shifted.factor() == 1 << 19 ? 20 : 15;
  const ElementType type = headroom == 20 ? kInt8 : kInt16;
  if (shifted.factor() != 1 << (headroom - 1) ||
      std::max(type_for(scaled.x.range), type_for(shifted.x.range)) > type)
    return {};
  const Scale scale{scaled.scale.multiplier, scaled.scale.shift - scaled.left_shift};
  const bool rounds_alike = scaled.rounding == Rounding::natural || scaled.left_shift == headroom;
  if (!rounds_alike || scale.shift < 0 || scale.multiplier >> std::min(scale.shift, 31) > 1U << headroom)
    return {};

  // Two operands that are both unsigned can stay so.
  const ElementType common =
      scaled.x.type == shifted.x.type && scaled.x.type.size == type.size ? scaled.x.type : type;
  const Value a = stored_as(terms[0].x, common);
  const Value b = stored_as(terms[1].x, common);
  Value result = elementwise(function, a, b);
  KernelOp& op = result.builder->program.layers.back().op;
  op.scaled_operand = scaled_index == 0 ? ScaledOperand::a : ScaledOperand::b;
  op.opa_scale = scale;
  // Double rounding changes nothing while the shift is short, and is the form that Vela emits.
  op.operand_rounding = scale.shift <= 31 - headroom ? Rounding::twice : scaled.rounding;
  result.range = range;
  return result;
}

template <Function kFunction>
Value add_or_sub(const Node& node) {
  Value plain = kFunction == Function::add ? node.input(0) + node.input(1) : node.input(0) - node.input(1);
  const std::optional<Scaled> a = scaled_input(node, 0);
  const std::optional<Scaled> b = scaled_input(node, 1);
  if (!a || !b || (a->x.is_constant() && b->x.is_constant())) return plain;
  for (const size_t index : {0, 1}) {
    if (std::optional<Value> sum = scaled_sum(kFunction, {*a, *b}, index, plain.range)) return *sum;
  }
  return plain;
}

constexpr Lowering kLowerings[] = {
    {Op::add, add_or_sub<Function::add>},
    {Op::sub, add_or_sub<Function::sub>},
    {Op::table, table, "for int16, a constant table"},
    {Op::rescale, rescale,
     "constant scales; int48 only straight from a convolution, and not with INEXACT_ROUND"},
};

}  // namespace

std::span<const Lowering> scaling_lowerings() { return kLowerings; }

}  // namespace tosakit::npu
