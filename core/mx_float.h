#pragma once

#include "core/narrow_float.h"

// The element formats of OCP Microscaling (MX). Each is stored in the low bits of a byte.
namespace tosakit {

// A float with no infinity and no NaN. Rounding is to nearest, ties to even, and saturates. As in
// Arm's model, NaN becomes the largest power of two.
template <int kExponent, int kFraction>
struct FiniteFloat {
  static constexpr int kFractionBits = kFraction;
  static constexpr uint32_t kSign = 1U << (kExponent + kFraction);
  static constexpr uint32_t kMaxFinite = kSign - 1;

  uint8_t bits;

  static constexpr FiniteFloat from_bits(uint32_t pattern) { return {static_cast<uint8_t>(pattern)}; }

  static constexpr FiniteFloat round(double value) {
    if (value != value) return from_bits(kSign - (1U << kFraction));
    const uint32_t rounded = Roomy::round(value * kToRoomy).bits;
    const uint32_t magnitude = rounded & (Roomy::kSign - 1);
    return from_bits(((rounded & Roomy::kSign) != 0 ? kSign : 0) |
                     (magnitude < kMaxFinite ? magnitude : kMaxFinite));
  }

  explicit constexpr operator float() const {
    const uint32_t widened = ((bits & kSign) != 0 ? Roomy::kSign : 0) | (bits & kMaxFinite);
    return static_cast<float>(static_cast<float>(Roomy::from_bits(widened)) / kToRoomy);
  }

 private:
  // With one more exponent bit, a magnitude has the same bits once it is scaled by the difference in bias.
  using Roomy = NarrowFloat<uint8_t, kExponent + 1, kFraction, true>;
  static constexpr double kToRoomy = 1.0 / (1 << (1 << (kExponent - 1)));
};

using Fp4E2M1 = FiniteFloat<2, 1>;
using Fp6E2M3 = FiniteFloat<2, 3>;
using Fp6E3M2 = FiniteFloat<3, 2>;

// A signed byte that counts 64ths. It rounds as FiniteFloat does, but NaN becomes the largest value.
struct MxInt8 {
  int8_t bits;

  static constexpr MxInt8 round(double value) {
    constexpr double kRounder = 0x1.8p52;
    const double steps = value < -2 ? -128 : value < 127.0 / 64 ? value * 64 : 127;
    return {static_cast<int8_t>((steps + kRounder) - kRounder)};
  }

  explicit constexpr operator float() const { return static_cast<float>(bits) / 64; }
};

// A power of two from 2^-127 to 2^127, or NaN: the scale of a block.
struct Fp8UE8M0 {
  static constexpr int kBias = 127;
  static constexpr uint8_t kNan = 0xff;

  uint8_t bits;

  // Of the magnitude. What is too large becomes NaN.
  static constexpr Fp8UE8M0 round(double value) {
    const auto word = std::bit_cast<uint64_t>(value) << 1 >> 1;
    const int64_t biased = static_cast<int64_t>((word + (uint64_t{1} << 51)) >> 52) - 1023 + kBias;
    return {static_cast<uint8_t>(biased < 0 ? 0 : biased < kNan ? biased : kNan)};
  }

  explicit constexpr operator float() const {
    if (bits == kNan) return std::numeric_limits<float>::quiet_NaN();
    return bits == 0 ? 0x1p-127F : std::bit_cast<float>(uint32_t{bits} << 23);
  }
};

// An element of a block-scaled tensor. Each holds a copy of its block's scale, so that operators move these
// as they move any other element.
template <class Value, class Scale = Fp8UE8M0>
struct Scaled {
  Value value;
  Scale scale;

  // With a scale of 1. See core/block_scale.h for choosing one.
  static constexpr Scaled round(double real) { return {round_to<Value>(real), round_to<Scale>(1.0)}; }
};

template <class Value, class Scale>
constexpr double to_double(Scaled<Value, Scale> element) {
  return to_double(element.value) * to_double(element.scale);
}

}  // namespace tosakit
