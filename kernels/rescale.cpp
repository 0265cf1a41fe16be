#include "kernels/rescale.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "kernels/math.h"

namespace tosakit {
namespace {

double scale_inexactly(const RescaleParams& params, int64_t value, Scale scale) {
  const double unit = math::detail::power_of_two(-scale.shift);
  if (params.rounding == Rounding::inexact_fp32) {
    return std::nearbyint(static_cast<float>(value) * static_cast<float>(scale.multiplier) *
                          static_cast<float>(unit));
  }
  const double scaled = static_cast<double>(value) * scale.multiplier * unit;
  if (params.rounding == Rounding::inexact_fp64) return std::nearbyint(scaled);
  const double tolerance = 0.5 + (3 * std::abs(scaled) + std::abs(scaled + params.output_zp)) * 0x1p-24;
  return params.rounding == Rounding::inexact_lowest ? std::ceil(scaled - tolerance)
                                                     : std::floor(scaled + tolerance);
}

template <class In, class Out>
std::optional<Violation> rescale_literally(const RescaleParams& params, const In* input, Out* output,
                                           size_t offset, size_t count) {
  constexpr IntegerRange kInt32 = range_of(DType::int32);
  size_t channel = offset % params.scales.size();
  for (size_t i = 0; i < count; ++i) {
    const auto at = static_cast<int64_t>(offset + i);
    const Scale scale = params.scales[channel];
    channel = channel + 1 == params.scales.size() ? 0 : channel + 1;
    const int64_t stored =
        params.input_unsigned ? int64_t(std::make_unsigned_t<In>(input[i])) : int64_t{input[i]};
    const int64_t value = stored - params.input_zp;
    if (params.scale32 && !fits_scale_32(value, scale.shift)) return Violation{Rule::scale_input_range, at};
    int64_t scaled = apply_scale(value, scale, params.rounding == Rounding::twice);
    if (!kInt32.contains(scaled) || !kInt32.contains(scaled + params.output_zp))
      return Violation{Rule::integer_overflow, at};
    if (params.rounding >= Rounding::inexact_fp32)
      scaled = static_cast<int64_t>(scale_inexactly(params, value, scale));
    output[i] = static_cast<Out>(std::clamp(scaled + params.output_zp, params.clip.min, params.clip.max));
  }
  return std::nullopt;
}

ShiftForm form_of(const RescaleParams& params) {
  if (params.rounding >= Rounding::inexact_fp32) return ShiftForm::inexact;
  const auto shifts_left = [&](Scale scale) {
    return scale.multiplier == 1 << 30 && scale.shift <= 30 && scale.shift > bit_width(params.input) + 1;
  };
  if (std::ranges::all_of(params.scales, shifts_left)) return ShiftForm::left_only;
  const int least = std::ranges::min(params.scales, {}, &Scale::shift).shift;
  if (least < 32 || !params.scale32) return ShiftForm::any;
  const bool sign_matters = params.rounding == Rounding::twice && params.clip.min < params.output_zp;
  return least == 32 || sign_matters || params.input != DType::int32 ? ShiftForm::right_only
                                                                     : ShiftForm::plain;
}

}  // namespace

VectorScales::VectorScales(const std::vector<Scale>& scales, ShiftForm form)
    : length_(round_up<size_t>(scales.size() + kLongestStep, 16)),
      values_(Buffer::allocate(kColumns * length_ * sizeof(int32_t))) {
  const auto fill = [&](Column column, auto value_of) {
    int32_t* values = values_.data<int32_t>() + column * length_;
    std::ranges::transform(scales, values, value_of);
    for (size_t filled = scales.size(); filled < length_; filled *= 2)
      std::copy_n(values, std::min(filled, length_ - filled), values + filled);
  };
  const int whole = form == ShiftForm::plain ? 33 : 32;
  fill(multiplier, [](Scale scale) { return scale.multiplier; });
  std::copy_n((*this)[multiplier] + 1, length_ - 1, values_.data<int32_t>() + next_multiplier * length_);
  fill(right_shift, [=](Scale scale) { return std::max(scale.shift - whole, 0); });
  if (form != ShiftForm::plain) fill(left_shift, [](Scale scale) { return std::max(32 - scale.shift, 0); });
}

RescaleKernel::RescaleKernel(RescaleParams params, Target target) : params_(std::move(params)) {
  if (target == Target::literal || params_.rounding > Rounding::inexact_fp64) return;
  const ShiftForm form = form_of(params_);
  vector_scales_ = {params_.scales, form};
  tuned_ = find_tuned_rescales(target, params_, form);
}

std::optional<Violation> RescaleKernel::run(const void* input, void* output, size_t offset,
                                            size_t count) const {
  for (const Tuned tuned : tuned_) {
    if (tuned != nullptr &&
        tuned(params_, vector_scales_, input, output, offset % params_.scales.size(), count))
      return std::nullopt;
  }
  return visit_storage(params_.input, [&]<class In>(In) {
    return visit_storage(params_.output, [&]<class Out>(Out) -> std::optional<Violation> {
      if constexpr (std::is_integral_v<In> && std::is_integral_v<Out> && sizeof(Out) <= sizeof(int32_t)) {
        return rescale_literally(params_, static_cast<const In*>(input), static_cast<Out*>(output), offset,
                                 count);
      } else {
        return Violation{Rule::operand_type, 0};
      }
    });
  });
}

}  // namespace tosakit
