#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tosakit {

// Which NaN an instruction returns depends on the CPU, so every computed NaN is replaced by this one.
template <class T>
constexpr T canonical(T value) {
  return value == value ? value : std::numeric_limits<T>::quiet_NaN();
}

// A storage format narrower than fp32. Conversions do not branch on the value, so loops over them
// vectorise. They round to nearest, ties to even, and never saturate.
template <class Bits, int kExponent, int kFraction, bool kHasInfinity>
struct NarrowFloat {
  static constexpr int kFractionBits = kFraction;
  static constexpr uint32_t kSign = 1U << (kExponent + kFraction);
  static constexpr uint32_t kTopExponent = kSign - (1U << kFraction);
  static constexpr uint32_t kNan = kHasInfinity ? kTopExponent | (1U << (kFraction - 1)) : kSign - 1;
  static constexpr uint32_t kOverflow = kHasInfinity ? kTopExponent : kNan;
  static constexpr uint32_t kMaxFinite = kOverflow - 1;

  Bits bits;

  static constexpr NarrowFloat from_bits(uint32_t pattern) { return {static_cast<Bits>(pattern)}; }

  // `Wide` is float or double.
  template <class Wide>
  static constexpr NarrowFloat round(Wide value) {
    using Word = std::conditional_t<sizeof(Wide) == 4, uint32_t, uint64_t>;
    constexpr int kWideFraction = std::numeric_limits<Wide>::digits - 1;
    constexpr int kDropped = kWideFraction - kFraction;
    constexpr Word kOne = 1;
    constexpr Word kRebias = static_cast<Word>(std::numeric_limits<Wide>::max_exponent - 1 - kBias)
                             << kWideFraction;
    constexpr Word kNormalMin = kRebias + (kOne << kWideFraction);
    // Adding this leaves a small value's subnormal digits, rounded, at the bottom of the word.
    constexpr Word kAligner = kNormalMin + (static_cast<Word>(kDropped) << kWideFraction);

    const auto word = std::bit_cast<Word>(value);
    const Word magnitude = word & (~Word{0} >> 1);
    const Word half = (kOne << (kDropped - 1)) - 1 + ((magnitude >> kDropped) & 1);
    Word result = (magnitude - kRebias + half) >> kDropped;
    if constexpr (kRebias != 0) {
      const Wide aligned = std::bit_cast<Wide>(magnitude) + std::bit_cast<Wide>(kAligner);
      result = magnitude < kNormalMin ? std::bit_cast<Word>(aligned) - kAligner : result;
    }
    result = result < kOverflow ? result : kOverflow;
    const bool is_nan = value != value || (!kHasInfinity && result == kNan);
    result |= (word >> (8 * sizeof(Word) - 1)) * kSign;
    return from_bits(static_cast<uint32_t>(is_nan ? kNan : result));
  }

  explicit constexpr operator float() const {
    constexpr int kDropped = 23 - kFraction;
    constexpr uint32_t kRebias = static_cast<uint32_t>(127 - kBias) << 23;
    constexpr uint32_t kNormalMin = kRebias + (1U << 23);
    const uint32_t magnitude = bits & (kSign - 1);
    uint32_t word = (magnitude << kDropped) + kRebias;
    if constexpr (kRebias != 0) {
      const float subnormal = std::bit_cast<float>(word + (1U << 23)) - std::bit_cast<float>(kNormalMin);
      word = magnitude < (1U << kFraction) ? std::bit_cast<uint32_t>(subnormal) : word;
      word = magnitude == kOverflow ? 0x7f800000U : word;
    }
    word |= (bits & kSign) << (31 - kExponent - kFraction);
    const bool is_nan = magnitude > (kHasInfinity ? kOverflow : kMaxFinite);
    return std::bit_cast<float>(is_nan ? 0x7fc00000U : word);
  }

 private:
  static constexpr int kBias = (1 << (kExponent - 1)) - 1;
};

using Half = NarrowFloat<uint16_t, 5, 10, true>;
using BFloat16 = NarrowFloat<uint16_t, 8, 7, true>;
using Fp8E4M3 = NarrowFloat<uint8_t, 4, 3, false>;
using Fp8E5M2 = NarrowFloat<uint8_t, 5, 2, true>;

// The value of any stored element, exactly (but for an int64 beyond 53 bits).
template <class T>
constexpr double to_double(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

// Rounds a float or double to any stored float type, once.
template <class T, class Wide>
constexpr T round_to(Wide value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else {
    return T::round(value);
  }
}

}  // namespace tosakit
