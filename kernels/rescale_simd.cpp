#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/dispatch.h"
#include "kernels/math.h"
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

// apply_scale() in 32-bit lanes, but for its last step: this gives twice the result, or one less. The
// result's magnitude is at most 2^30, so adding a zero point is safe.
template <ShiftForm kForm>
class Scaler {
 public:
  Scaler(const VectorScales& scales, bool twice)
      : multipliers_(scales[VectorScales::multiplier]),
        next_multipliers_(scales[VectorScales::next_multiplier]),
        left_shifts_(scales[VectorScales::left_shift]),
        right_shifts_(scales[VectorScales::right_shift]),
        twice_(hn::Set(d, twice ? -1 : 0)),
        lost_bits_(hn::Zero(d)) {}

  HWY_INLINE Vector doubled(Vector value, size_t channel) {
    if constexpr (kForm == ShiftForm::left_only)
      return value << (hn::LoadU(d, left_shifts_ + channel) - hn::Set(d, 1));
    const Vector right = hn::LoadU(d, right_shifts_ + channel);
    Vector twice = twice_;
    if constexpr (kForm == ShiftForm::any || kForm == ShiftForm::inexact) {
      // A shift below 32 becomes 32 by moving the value left, which loses no bits exactly when the
      // specification's range check holds.
      const Vector left = hn::LoadU(d, left_shifts_ + channel);
      const Vector moved = value << left;
      lost_bits_ = hn::Or(lost_bits_, hn::Xor(moved >> left, value));
      twice = hn::IfThenElseZero(hn::Eq(left, hn::Zero(d)), twice);
      value = moved;
    }
    if constexpr (kForm == ShiftForm::inexact) {
      const hn::RebindToFloat<Words> floats;
      const auto unit = hn::BitCast(floats, hn::ShiftLeft<23>(hn::Set(d, 127 - 32) - right));
      const Vector result = hn::NearestInt(
          hn::ConvertTo(floats, value) * hn::ConvertTo(floats, hn::LoadU(d, multipliers_ + channel)) * unit);
      return result + result + hn::VecFromMask(d, result > hn::Zero(d));  // Twice 2^30 would not fit.
    }
    // Double rounding adds 2^30, and below takes 2^31 from the product of a negative value.
    const Longs longs;
    const auto nudges = hn::BitCast(longs, hn::And(twice, hn::Set(d, 1 << 30)));
    const auto even = hn::Add(hn::BitCast(longs, hn::MulEven(value, hn::LoadU(d, multipliers_ + channel))),
                              hn::And(nudges, hn::Set(longs, UINT32_MAX)));
    const auto odd = hn::Add(
        hn::BitCast(longs, hn::MulEven(hn::Shuffle2301(value), hn::LoadU(d, next_multipliers_ + channel))),
        kForm == ShiftForm::any ? hn::ShiftRight<32>(nudges) : hn::And(nudges, hn::Set(longs, UINT32_MAX)));
    if constexpr (kForm == ShiftForm::plain) {
      return hn::OddEven(as_words(odd), hn::Shuffle2301(as_words(even))) >> right;
    } else {
      const Vector over_2_31 = hn::OddEven(as_words(hn::Add(odd, odd)), as_words(hn::ShiftRight<31>(even)));
      return hn::Add(over_2_31, hn::And(hn::ShiftRight<31>(value), twice)) >> right;
    }
  }

  HWY_INLINE Vector operator()(Vector value, size_t channel) {
    const Vector twice_as_much = doubled(value, channel);
    return twice_as_much - hn::ShiftRight<1>(twice_as_much);
  }

  [[nodiscard]] bool in_range() const { return hn::AllTrue(d, hn::Eq(lost_bits_, hn::Zero(d))); }

 private:
  static constexpr Words d{};

  const int32_t* multipliers_;
  const int32_t* next_multipliers_;
  const int32_t* left_shifts_;
  const int32_t* right_shifts_;
  Vector twice_;
  Vector lost_bits_;
};

#if HWY_TARGET == HWY_AVX2
// Halves, clips and stores four vectors as bytes. Highway 1.0.3 narrows only one vector at a time.
class BytePacker {
 public:
  explicit BytePacker(const RescaleParams& params)
      : excess_(params.clip.max > INT8_MAX ? 128 : 0),
        zero_point_(_mm256_set1_epi16(static_cast<int16_t>(params.output_zp - excess_))),
        min_(_mm256_set1_epi8(static_cast<char>(params.clip.min - excess_))),
        max_(_mm256_set1_epi8(static_cast<char>(params.clip.max - excess_))) {}

  HWY_INLINE void store(const Vector (&doubled)[4], bool may_be_unsigned, uint8_t* output) const {
    __m256i bytes = _mm256_packs_epi16(halved(doubled[0], doubled[1]), halved(doubled[2], doubled[3]));
    bytes = _mm256_min_epi8(_mm256_max_epi8(bytes, min_), max_);
    if (may_be_unsigned) bytes = _mm256_xor_si256(bytes, _mm256_set1_epi8(static_cast<char>(excess_)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(output),
                        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

 private:
  [[nodiscard]] HWY_INLINE __m256i halved(Vector a, Vector b) const {
    return _mm256_add_epi16(_mm256_mulhrs_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_set1_epi16(1 << 14)),
                            zero_point_);
  }

  int excess_;  // Which moves an unsigned range to the signed one.
  __m256i zero_point_;
  __m256i min_;
  __m256i max_;
};
#endif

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
    const Vector scaled = scale(load_widened(from, input_zp), channel);
    store_truncated(sizeof(Out) == 4 ? scaled : hn::Min(hn::Max(hn::Add(scaled, output_zp), min), max), to);
  };

  const size_t channels = params.scales.size();
  const auto* from = static_cast<const In*>(input);
  auto* to = static_cast<Out*>(output);
  const auto in_steps_of = [&](size_t size, const auto& take_step) HWY_ATTR __attribute__((always_inline)) {
    const size_t step = size < channels ? size : size % channels;
    for (; count >= size; count -= size, from += size, to += size) {
      take_step();
      channel += step;
      if (channel >= channels) channel -= channels;
    }
  };
#if HWY_TARGET == HWY_AVX2
  if constexpr (sizeof(Out) == 1) {
    const BytePacker packer(params);
    in_steps_of(
        4 * kLanes, [&]() HWY_ATTR __attribute__((always_inline)) {
          Vector doubled[4];
          for (size_t v = 0; v < 4; ++v)
            doubled[v] = scale.doubled(load_widened(from + v * kLanes, input_zp), channel + v * kLanes);
          packer.store(doubled, sizeof(In) < 4, to);
        });
  }
#endif
  in_steps_of(
      kLanes, [&]() HWY_ATTR __attribute__((always_inline)) { convert(from, to); });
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

// Adding this leaves a small integer in the lowest bits of a double.
constexpr double kRounder = 0x1.8p52;

// One step in doubles, with neither a branch nor a call. `Real` is void unless the rounding is inexact. False
// where a rule may be broken, or an exact product may not fit.
template <class Real>
bool scale_doubles(const RescaleParams& params, const VectorScales& scales, const double* HWY_RESTRICT values,
                   int32_t* HWY_RESTRICT results, size_t channel, size_t count) {
  const int32_t* multipliers = scales[VectorScales::multiplier] + channel;
  const int32_t* left_shifts = scales[VectorScales::left_shift] + channel;
  const int32_t* right_shifts = scales[VectorScales::right_shift] + channel;
  const int32_t output_zp = params.output_zp;
  const auto min = static_cast<int32_t>(params.clip.min - output_zp);
  const auto max = static_cast<int32_t>(params.clip.max - output_zp);
  // A magnitude that is too large makes one of the differences below negative.
  const auto excess = [](double limit, double value)
                          HWY_ATTR { return std::bit_cast<uint64_t>(limit - std::abs(value)); };
  [[maybe_unused]] const double most = params.scale32 ? 0.5 - 0x1p-54 : 0x1p60;
  uint64_t doubts = 0;
  for (size_t i = 0; i < count; ++i) {
    const double unit = std::bit_cast<float>((127 - 32 + left_shifts[i] - right_shifts[i]) << 23);
    using Factor = std::conditional_t<std::is_void_v<Real>, double, Real>;
    double product = static_cast<Factor>(values[i]) * static_cast<Factor>(multipliers[i]);
    if constexpr (std::is_void_v<Real>) {  // Only a 16-bit multiplier comes here, and has no range check.
      doubts |= excess(0x1p51, product);
      product += 0.5;  // Which moves only the ties: upwards.
    } else {
      doubts |= excess(most, values[i] * unit);
    }
    doubts |= excess(0x1.fp30, product * unit);
    const auto rounded = static_cast<int32_t>(std::bit_cast<uint64_t>(product * unit + kRounder));
    results[i] = std::min(std::max(rounded, min), max) + output_zp;
  }
  return doubts >> 63 == 0;
}

template <class In>
void widen(const void* input, size_t first, int32_t zero_point, double* HWY_RESTRICT values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const In value = static_cast<const In*>(input)[first + i];
    if constexpr (sizeof(In) == 8) {
      values[i] = std::bit_cast<double>(value + std::bit_cast<int64_t>(kRounder)) - kRounder;
    } else {
      values[i] = value - zero_point;
    }
  }
}

template <class Out>
void narrow(const int32_t* HWY_RESTRICT results, void* output, size_t first, size_t count) {
  for (size_t i = 0; i < count; ++i) static_cast<Out*>(output)[first + i] = static_cast<Out>(results[i]);
}

// Not for Rounding::twice.
bool rescale_as_doubles(const RescaleParams& params, const VectorScales& scales, const void* input,
                        void* output, size_t channel, size_t count) {
  constexpr size_t kStep = VectorScales::kLongestStep;
  auto* read = params.input == DType::int48 ? widen<int64_t> : widen<int32_t>;
  if (params.input == DType::int8) read = params.input_unsigned ? widen<uint8_t> : widen<int8_t>;
  if (params.input == DType::int16) read = params.input_unsigned ? widen<uint16_t> : widen<int16_t>;
  auto* scale = params.rounding == Rounding::inexact_fp32 ? scale_doubles<float> : scale_doubles<double>;
  if (params.rounding == Rounding::single) scale = scale_doubles<void>;
  auto* write = params.output == DType::int8    ? narrow<int8_t>
                : params.output == DType::int16 ? narrow<int16_t>
                                                : narrow<int32_t>;
  double values[kStep];
  int32_t results[kStep];
  for (size_t first = 0; first < count; first += kStep, channel = (channel + kStep) % params.scales.size()) {
    const size_t size = std::min(kStep, count - first);
    read(input, first, params.input_zp, values, size);
    if (!scale(params, scales, values, results, channel, size)) return false;
    write(results, output, first, size);
  }
  return true;
}

template <class In, class Out>
RescaleKernel::Tuned in_form(ShiftForm form) {
  if (form == ShiftForm::inexact) return rescale<In, Out, ShiftForm::inexact>;
  if constexpr (sizeof(In) == 4) {
    if (form == ShiftForm::plain) return rescale<In, Out, ShiftForm::plain>;
    if (form == ShiftForm::right_only) return rescale<In, Out, ShiftForm::right_only>;
  } else {
    if (form == ShiftForm::left_only) return rescale<In, Out, ShiftForm::left_only>;
  }
  return rescale<In, Out, ShiftForm::any>;
}

template <class In>
RescaleKernel::Tuned from_type(DType output, ShiftForm form) {
  if (output == DType::int8) return in_form<In, uint8_t>(form);
  return output == DType::int16 ? in_form<In, uint16_t>(form) : in_form<In, uint32_t>(form);
}

std::array<RescaleKernel::Tuned, 2> find_kernels(const RescaleParams& params, ShiftForm form) {
  const bool has_words = params.input != DType::int48 && params.rounding != Rounding::inexact_fp64;
  auto* choose = from_type<int32_t>;
  if (params.input == DType::int8) choose = params.input_unsigned ? from_type<uint8_t> : from_type<int8_t>;
  if (params.input == DType::int16) choose = params.input_unsigned ? from_type<uint16_t> : from_type<int16_t>;
  return {has_words ? choose(params.output, form) : nullptr,
          has_words && params.scale32 ? nullptr : rescale_as_doubles};
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

std::array<RescaleKernel::Tuned, 2> find_tuned_rescales(Target target, const RescaleParams& params,
                                                        ShiftForm form) {
  return TOSAKIT_VARIANT(target, find_kernels)(params, form);
}

}  // namespace tosakit
#endif
