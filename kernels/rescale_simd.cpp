#include <cstring>

#include "kernels/dispatch.h"
#include "kernels/rescale.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rescale_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<int32_t, 16>;
using Longs = hn::Repartition<uint64_t, Words>;
using Vector = hn::Vec<Words>;
constexpr size_t kLanes = hn::MaxLanes(Words());

template <class In>
HWY_INLINE Vector load_widened(const In* input, Vector zero_point) {
  if constexpr (sizeof(In) == 4) {
    return hn::LoadU(Words(), input);
  } else {
    return hn::Sub(hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<In, Words>(), input)), zero_point);
  }
}

template <class Out>
HWY_INLINE void store_truncated(Vector value, Out* output) {
  const hn::Rebind<Out, Words> narrow;
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Words>(), value);
  if constexpr (sizeof(Out) == 4) {
    hn::StoreU(bits, narrow, output);
  } else {
    hn::StoreU(hn::TruncateTo(narrow, bits), narrow, output);
  }
}

HWY_INLINE Vector as_words(hn::Vec<Longs> value) { return hn::BitCast(Words(), value); }

// apply_scale() in 32-bit lanes. The result's magnitude is at most 2^30, so adding a zero point is safe.
template <ShiftForm kForm>
class Scaler {
 public:
  Scaler(const VectorScales& scales, bool twice)
      : multipliers_(scales.multiplier.data()),
        left_shifts_(scales.left_shift.data()),
        right_shifts_(scales.right_shift.data()),
        halves_(scales.half.data()),
        twice_(hn::Set(d, twice ? -1 : 0)),
        lost_bits_(hn::Zero(d)) {}

  HWY_INLINE Vector operator()(Vector value, size_t channel) {
    Vector twice = twice_;
    if constexpr (kForm == ShiftForm::any) {
      // A shift below 32 becomes 32 by moving the value left, which loses no bits exactly when the
      // specification's range check holds.
      const Vector left = hn::LoadU(d, left_shifts_ + channel);
      const Vector moved = value << left;
      lost_bits_ = hn::Or(lost_bits_, hn::Xor(moved >> left, value));
      twice = hn::IfThenElseZero(hn::Eq(left, hn::Zero(d)), twice);
      value = moved;
    }
    // Double rounding adds 2^30, and below takes 2^31 from the product of a negative value.
    const Longs longs;
    const auto nudges = hn::BitCast(longs, hn::And(twice, hn::Set(d, 1 << 30)));
    const auto even = hn::Add(hn::BitCast(longs, hn::MulEven(value, hn::LoadU(d, multipliers_ + channel))),
                              hn::And(nudges, hn::Set(longs, UINT32_MAX)));
    const auto odd = hn::Add(
        hn::BitCast(longs, hn::MulEven(hn::Shuffle2301(value), hn::LoadU(d, multipliers_ + channel + 1))),
        hn::ShiftRight<32>(nudges));
    const Vector right = hn::LoadU(d, right_shifts_ + channel);
    if constexpr (kForm == ShiftForm::plain) {
      const Vector over_2_32 = hn::OddEven(as_words(odd), hn::Shuffle2301(as_words(even)));
      return hn::Add(over_2_32, hn::LoadU(d, halves_ + channel)) >> right;
    } else {
      const Vector over_2_31 = hn::OddEven(as_words(hn::Add(odd, odd)), as_words(hn::ShiftRight<31>(even)));
      const Vector doubled = hn::Add(over_2_31, hn::And(hn::ShiftRight<31>(value), twice)) >> right;
      return hn::ShiftRight<1>(hn::Add(doubled, hn::Set(d, 1)));
    }
  }

  [[nodiscard]] bool in_range() const { return hn::AllTrue(d, hn::Eq(lost_bits_, hn::Zero(d))); }

 private:
  static constexpr Words d{};

  const int32_t* multipliers_;
  const int32_t* left_shifts_;
  const int32_t* right_shifts_;
  const int32_t* halves_;
  Vector twice_;
  Vector lost_bits_;
};

template <class In, class Out, ShiftForm kForm>
bool rescale(const RescaleParams& params, const VectorScales& scales, const void* input, void* output,
             size_t channel, size_t count) {
  const Words d;
  const Vector input_zp = hn::Set(d, params.input_zp);
  const Vector output_zp = hn::Set(d, params.output_zp);
  const Vector min = hn::Set(d, static_cast<int32_t>(params.clip.min));
  const Vector max = hn::Set(d, static_cast<int32_t>(params.clip.max));
  Scaler<kForm> scale(scales, params.rounding == Rounding::twice);
  const auto convert = [&](const In* from, Out* to) HWY_ATTR __attribute__((always_inline)) {
    store_truncated(
        hn::Min(hn::Max(hn::Add(scale(load_widened(from, input_zp), channel), output_zp), min), max), to);
  };

  const size_t channels = params.scales.size();
  const size_t step = kLanes % channels;
  const auto* from = static_cast<const In*>(input);
  auto* to = static_cast<Out*>(output);
  for (; count >= kLanes; count -= kLanes, from += kLanes, to += kLanes) {
    convert(from, to);
    channel += step;
    if (channel >= channels) channel -= channels;
  }
  if (count != 0) {
    In last_input[kLanes];
    Out last_output[kLanes];
    for (size_t i = 0; i < kLanes; ++i)
      last_input[i] = i < count ? from[i] : static_cast<In>(params.input_zp);
    convert(last_input, last_output);
    std::memcpy(to, last_output, count * sizeof(Out));
  }
  return scale.in_range();
}

template <class In, class Out>
RescaleKernel::Tuned in_form(ShiftForm form) {
  if constexpr (sizeof(In) == 4) {  // Narrower values are hardly ever scaled down so far.
    if (form == ShiftForm::plain) return rescale<In, Out, ShiftForm::plain>;
  }
  return form == ShiftForm::any ? rescale<In, Out, ShiftForm::any> : rescale<In, Out, ShiftForm::right_only>;
}

template <class In>
RescaleKernel::Tuned from_type(DType output, ShiftForm form) {
  if (output == DType::int8) return in_form<In, uint8_t>(form);
  return output == DType::int16 ? in_form<In, uint16_t>(form) : in_form<In, uint32_t>(form);
}

RescaleKernel::Tuned find_kernel(const RescaleParams& params, ShiftForm form) {
  auto* choose = from_type<int32_t>;
  if (params.input == DType::int8) choose = params.input_unsigned ? from_type<uint8_t> : from_type<int8_t>;
  if (params.input == DType::int16) choose = params.input_unsigned ? from_type<uint16_t> : from_type<int16_t>;
  return choose(params.output, form);
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

RescaleKernel::Tuned find_tuned_rescale(Target target, const RescaleParams& params, ShiftForm form) {
  return TOSAKIT_VARIANT(target, find_kernel)(params, form);
}

}  // namespace tosakit
#endif
