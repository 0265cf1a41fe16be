// Checks of the operators that work on each element alone.
#include <cmath>

#include "core/block_scale.h"
#include "core/scaling.h"
#include "graph/checker.h"
#include "graph/operator_checks.h"

namespace tosakit {
namespace {

void check_broadcast_of(const Checker& spec, std::span<const Operand> inputs) {
  Shape expected = inputs[0].shape();
  const auto reject = [&](Rule rule) {
    violate(rule, "{}", join(inputs, " and ", [](const Operand& input) { return to_string(input.shape()); }));
  };
  for (const Operand& input : inputs.subspan(1)) {
    if (input.shape().size() != expected.size()) reject(Rule::broadcast_rank);
    for (size_t axis = 0; axis < expected.size(); ++axis) {
      const int64_t size = input.shape()[axis];
      if (expected[axis] == 1) expected[axis] = size;
      if (size != 1 && size != expected[axis]) reject(Rule::broadcast_dimension);
    }
  }
  spec.expect_output_shape(expected);
}

void check_rescale_zero_point(const Checker& spec, size_t index, bool is_unsigned, Rule rule,
                              Rule uint16_rule) {
  const Operand& zero_point = spec.inputs[index];
  if (zero_point.type != DType::int16 || !is_unsigned) return spec.expect_zero_point(index, rule);
  if (!zero_point.known()) return;
  const auto value = static_cast<uint16_t>(zero_point.tensor->integer_at(0));
  spec.error_if(value != 0 && value != 32768, uint16_rule, "it is {}", value);
}

void check_rescale_modes(const Checker& spec) {
  const Attributes& a = spec.attributes;
  const DType in = spec.inputs[0].type;
  const DType out = spec.outputs[0].type;
  const bool wide_input = bit_width(in) > 16;
  const bool wide_output = bit_width(out) > 16;
  const auto error_if = [&](bool condition, Rule rule) {
    spec.error_if(condition, rule, "from {}{} to {}{}", a.input_unsigned ? "u" : "", name_of(in),
                  a.output_unsigned ? "u" : "", name_of(out));
  };
  spec.error_if(a.rounding_mode == RoundingMode::unset || a.rounding_mode > RoundingMode::double_round,
                Rule::attribute_value, "rounding_mode is {}", static_cast<uint32_t>(a.rounding_mode));
  error_if(a.scale32 && in == DType::int48, Rule::scale32_with_int48);
  error_if(!a.scale32 && a.rounding_mode == RoundingMode::double_round, Rule::double_round_without_scale32);
  error_if(a.input_unsigned && a.output_unsigned, Rule::both_unsigned);
  error_if(a.input_unsigned && wide_output, Rule::unsigned_input_wide_output);
  error_if(a.output_unsigned && wide_input, Rule::wide_input_unsigned_output);
  error_if(a.input_unsigned && wide_input, Rule::wide_input_unsigned);
  error_if(a.output_unsigned && wide_output, Rule::wide_output_unsigned);
  error_if(a.per_channel && spec.inputs[0].rank() == 0, Rule::per_channel_rank_zero);
  if (a.rounding_mode == RoundingMode::double_round) spec.needs({feature::kDoubleRound}, "DOUBLE_ROUND");
  if (a.rounding_mode == RoundingMode::inexact_round) spec.needs({feature::kInexactRound}, "INEXACT_ROUND");
}

template <class Multiplier>
void check_scales(Checker& spec, int64_t channels) {
  const auto* multipliers = spec.inputs[1].tensor->data<Multiplier>();
  const auto* shifts = spec.inputs[2].tensor->data<int8_t>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int multiplier = multipliers[channel];
    const int shift = int{shifts[channel]};
    if (multiplier >= 0 && shift >= kMinScaleShift && shift <= kMaxScaleShift) continue;
    spec.require(false, multiplier < 0 ? Rule::negative_multiplier : Rule::scale_shift,
                 "channel {} has multiplier {} and shift {}", channel, multiplier, shift);
  }
}

}  // namespace

void check_same_shape(Checker& spec) { spec.expect_output_shape(spec.inputs[0].shape()); }

void check_cast(Checker& spec) {
  const DType type = spec.inputs[0].type;
  spec.error_if(spec.attributes.input_unsigned && (is_float(type) || type == DType::boolean),
                Rule::unsigned_non_integer, "it is {}", name_of(type));
  if (is_block_scaled(spec.outputs[0].type)) spec.expect_whole_blocks("input", spec.inputs[0].shape());
  check_same_shape(spec);
}

void check_block_scaled_cast(Checker& spec) {
  spec.expect_whole_blocks("input_data", spec.inputs[0].shape());
  check_same_shape(spec);
  if (spec.op == Op::cast_from_block_scaled) return spec.expect_scales_after(0);
  spec.expect_output_shape(scale_shape(spec.inputs[0].shape()), 1);
}

void check_broadcast(Checker& spec) { check_broadcast_of(spec, spec.inputs); }

void check_mul(Checker& spec) {
  check_broadcast_of(spec, spec.inputs.first(2));
  if (!spec.inputs[2].known()) return;
  const int64_t shift = spec.inputs[2].tensor->integer_at(0);
  const int64_t max_shift = spec.inputs[0].type == DType::int32 ? 63 : 0;
  spec.require(shift >= 0 && shift <= max_shift, Rule::mul_shift, "it is {}", shift);
}

void check_table(Checker& spec) {
  check_same_shape(spec);
  const int64_t entries = spec.inputs[1].shape()[0];
  spec.require(entries == (spec.inputs[0].type == DType::int8 ? 256 : 513), Rule::table_size, "it has {}",
               entries);
}

void check_negate(Checker& spec) {
  spec.expect_zero_point(1, Rule::input_zero_point);
  spec.expect_zero_point(2, Rule::output_zero_point);
  check_same_shape(spec);
}

void check_clamp(Checker& spec) {
  check_same_shape(spec);
  const DType type = spec.inputs[0].type;
  const Attributes& a = spec.attributes;
  spec.error_if(std::min(a.min_val.size(), a.max_val.size()) < element_size(type), Rule::attribute_length,
                "min_val and max_val each need the bytes of one {}", name_of(type));
  const double min = decode_scalar(type, a.min_val);
  const double max = decode_scalar(type, a.max_val);
  spec.error_if(max < min, Rule::clamp_bounds_order, "min_val is {} and max_val {}", min, max);
  spec.error_if(std::isnan(min) || std::isnan(max), Rule::clamp_bound_nan, "min_val is {} and max_val {}",
                min, max);
}

void check_rescale(Checker& spec) {
  const Attributes& a = spec.attributes;
  check_rescale_modes(spec);
  check_rescale_zero_point(spec, 3, a.input_unsigned, Rule::input_zero_point, Rule::uint16_input_zero_point);
  check_rescale_zero_point(spec, 4, a.output_unsigned, Rule::output_zero_point,
                           Rule::uint16_output_zero_point);
  check_same_shape(spec);

  const DType multiplier_type = a.scale32 ? DType::int32 : DType::int16;
  spec.error_if(spec.inputs[1].type != multiplier_type, Rule::operand_type,
                "multiplier is {}, and must be {} when scale32 is {}", name_of(spec.inputs[1].type),
                name_of(multiplier_type), a.scale32);
  const int64_t channels = a.per_channel ? spec.inputs[0].shape().back() : 1;
  spec.expect_input_shape(1, {channels});
  spec.expect_input_shape(2, {channels});
  if (!spec.inputs[1].known() || !spec.inputs[2].known()) return;
  a.scale32 ? check_scales<int32_t>(spec, channels) : check_scales<int16_t>(spec, channels);
}

}  // namespace tosakit
