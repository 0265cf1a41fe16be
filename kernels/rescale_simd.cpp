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

HWY_INLINE Vector odd_lanes(Vector value) {
  return hn::BitCast(Words(), hn::ShiftRight<32>(hn::BitCast(Longs(), value)));
}

// (a * b + nudge) >> 31, which fits 32 bits as b is not negative.
HWY_INLINE Vector multiply_high(Vector a, Vector b, hn::Vec<Longs> even_nudge, hn::Vec<Longs> odd_nudge) {
  const auto even = hn::Add(hn::BitCast(Longs(), hn::MulEven(a, b)), even_nudge);
  const auto odd = hn::Add(hn::BitCast(Longs(), hn::MulEven(odd_lanes(a), odd_lanes(b))), odd_nudge);
  return hn::OddEven(hn::BitCast(Words(), hn::Add(odd, odd)), hn::BitCast(Words(), hn::ShiftRight<31>(even)));
}

// apply_scale() in 32-bit lanes. A shift below 32 becomes 32 by moving the value left, which loses no bits
// exactly when the specification's range check holds. Double rounding adds 2^30, and then takes 2^31 from
// the product of a negative value. The result's magnitude is at most 2^30, so adding a zero point is safe.
template <class In, class Out, bool kShiftsLeft>
bool rescale(const RescaleParams& params, const VectorScales& scales, const void* input, void* output,
             size_t channel, size_t count) {
  const Words d;
  const Vector input_zp = hn::Set(d, params.input_zp);
  const Vector output_zp = hn::Set(d, params.output_zp);
  const Vector one = hn::Set(d, 1);
  const Vector min = hn::Set(d, static_cast<int32_t>(params.clip.min));
  const Vector max = hn::Set(d, static_cast<int32_t>(params.clip.max));
  const Vector all_twice = hn::Set(d, params.rounding == Rounding::twice ? -1 : 0);
  const int32_t* multipliers = scales.multiplier.data();
  const int32_t* left_shifts = scales.left_shift.data();
  const int32_t* right_shifts = scales.right_shift.data();
  const size_t channels = params.scales.size();
  const size_t step = kLanes % channels;
  Vector lost_bits = hn::Zero(d);

  In last_input[kLanes];
  Out last_output[kLanes];
  const auto* from = static_cast<const In*>(input);
  auto* to = static_cast<Out*>(output);
  const size_t rest = count % kLanes;
  for (size_t done = 0; done < count; done += kLanes, from += kLanes, to += kLanes) {
    if (HWY_UNLIKELY(done + kLanes > count)) {
      for (size_t i = 0; i < kLanes; ++i)
        last_input[i] = i < rest ? from[i] : static_cast<In>(params.input_zp);
      from = last_input;
      to = last_output;
    }
    Vector value = load_widened(from, input_zp);
    Vector twice = all_twice;
    if constexpr (kShiftsLeft) {
      const Vector left = hn::LoadU(d, left_shifts + channel);
      const Vector moved = value << left;
      lost_bits = hn::Or(lost_bits, hn::Xor(moved >> left, value));
      twice = hn::IfThenElseZero(hn::Eq(left, hn::Zero(d)), twice);
      value = moved;
    }
    const auto nudges = hn::BitCast(Longs(), hn::And(twice, hn::Set(d, 1 << 30)));
    Vector high = multiply_high(value, hn::LoadU(d, multipliers + channel),
                                hn::And(nudges, hn::Set(Longs(), UINT32_MAX)), hn::ShiftRight<32>(nudges));
    high = hn::Add(high, hn::And(hn::ShiftRight<31>(value), twice));
    const Vector rounded = hn::ShiftRight<1>(hn::Add(high >> hn::LoadU(d, right_shifts + channel), one));
    store_truncated(hn::Min(hn::Max(hn::Add(rounded, output_zp), min), max), to);
    channel += step;
    if (channel >= channels) channel -= channels;
  }
  if (rest != 0) std::memcpy(static_cast<Out*>(output) + count - rest, last_output, rest * sizeof(Out));
  return hn::AllTrue(d, hn::Eq(lost_bits, hn::Zero(d)));
}

template <class In>
RescaleKernel::Tuned from_type(DType output, bool shifts_left) {
  if (output == DType::int8) return shifts_left ? rescale<In, uint8_t, true> : rescale<In, uint8_t, false>;
  if (output == DType::int16) return shifts_left ? rescale<In, uint16_t, true> : rescale<In, uint16_t, false>;
  return shifts_left ? rescale<In, uint32_t, true> : rescale<In, uint32_t, false>;
}

RescaleKernel::Tuned find_kernel(const RescaleParams& params, bool shifts_left) {
  auto* choose = from_type<int32_t>;
  if (params.input == DType::int8) choose = params.input_unsigned ? from_type<uint8_t> : from_type<int8_t>;
  if (params.input == DType::int16) choose = params.input_unsigned ? from_type<uint16_t> : from_type<int16_t>;
  return choose(params.output, shifts_left);
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

RescaleKernel::Tuned find_tuned_rescale(Target target, const RescaleParams& params, bool shifts_left) {
  return TOSAKIT_VARIANT(target, find_kernel)(params, shifts_left);
}

}  // namespace tosakit
#endif
