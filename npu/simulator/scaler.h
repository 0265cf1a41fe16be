#pragma once

#include <cstdint>

#include "npu/isa/operation.h"

namespace tosakit::npu {

// Multiplies, rounds and shifts right. Every rounding mode comes down to what is added before the shift,
// which may differ for negative products.
struct Scaler {
  int64_t multiplier = 1;
  int64_t nudge = 0;
  int64_t negative_nudge = 0;
  int64_t shift = 0;

  constexpr Scaler() = default;
  // Double rounding treats the value as if it had been shifted left by `left_shift` first.
  constexpr Scaler(Scale scale, Rounding rounding, int left_shift = 0)
      : multiplier(scale.multiplier), shift(scale.shift) {
    if (shift == 0) return;
    if (rounding == Rounding::truncate) {
      negative_nudge = INT64_MAX >> (63 - shift);
      return;
    }
    const bool twice = rounding == Rounding::twice && shift > 31 - left_shift;
    const int64_t first_rounding = twice ? int64_t{1} << (30 - left_shift) : 0;
    nudge = (int64_t{1} << (shift - 1)) + first_rounding;
    negative_nudge = nudge - 2 * first_rounding;
  }

  // `Wide` must hold the product and the nudge.
  template <class Wide = int64_t>
  [[nodiscard]] constexpr Wide apply(int64_t value) const {
    const Wide product = static_cast<Wide>(value) * multiplier;
    return (product + (product < 0 ? negative_nudge : nudge)) >> shift;
  }

  // Whether int64_t is wide enough for all values up to this magnitude.
  [[nodiscard]] constexpr bool fits_64_bits(int64_t bound) const {
    return static_cast<__int128>(bound) * multiplier + nudge <= INT64_MAX;
  }
};

}  // namespace tosakit::npu
