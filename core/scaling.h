#pragma once

#include <bit>
#include <cstdint>

namespace tosakit {

// Multiplication by multiplier / 2^shift.
struct Scale {
  int32_t multiplier;
  int shift;
};

inline constexpr int kMinScaleShift = 2;
inline constexpr int kMaxScaleShift = 62;

// Whether apply_scale_32 is defined for the value.
constexpr bool fits_scale_32(int64_t value, int shift) {
  const int64_t top = value >> (shift - 1);
  return top == 0 || top == -1;
}

// The specification's apply_scale_32 and apply_scale_16, less their range checks: ties go up. Double
// rounding first moves the product half of 2^31 away from zero.
constexpr int64_t apply_scale(int64_t value, Scale scale, bool double_round = false) {
  constexpr int64_t kNudge = int64_t{1} << 30;
  const int64_t nudge = double_round && scale.shift > 31 ? (value < 0 ? -kNudge : kNudge) : 0;
  return (value * scale.multiplier + nudge + (int64_t{1} << (scale.shift - 1))) >> scale.shift;
}

// The scale with which AVG_POOL2D divides by a positive count.
constexpr Scale reciprocal_scale(uint32_t count) {
  const auto bits = static_cast<int>(std::bit_width(count - 1));
  return {static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count), 30 + bits};
}

}  // namespace tosakit
