#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/scaling.h"

// TFLite's integer arithmetic on single numbers, for filling tables.
namespace tosakit::tflite {

// The nearest 31-bit multiplier. A factor below 2^-32 becomes zero, as it does in TFLite.
Scale scale_of(double factor);
// The 15-bit multiplier that TFLite uses on wide sums.
Scale for_int48(Scale scale);
// n, if the scale is as good as 2^n.
std::optional<int> exponent_of(float scale);
// Rounds twice, as TFLite's usual scaling does.
inline int64_t scaled(int64_t value, Scale scale) { return apply_scale(value, scale, true); }

// Divides by 2^count, with ties going away from zero.
constexpr int64_t shift_away(int64_t value, int count) {
  return count == 0 ? value : (value + (int64_t{1} << (count - 1)) - (value < 0 ? 1 : 0)) >> count;
}

// Newton's iteration for 1/x on [1/2, 1) starts from 48/17 - 32/17 x. These have 2 integer bits of 32.
inline constexpr int32_t kNewtonIntercept = 1515870810;
inline constexpr int32_t kNewtonSlope = -1010580540;
inline constexpr int kNewtonSteps = 3;

// Functions of signed fixed-point numbers of 16 or 32 bits. Results have no integer bits.
class FixedPoint {
 public:
  explicit constexpr FixedPoint(int bits) : bits_(bits), one_((int64_t{1} << (bits - 1)) - 1) {}

  [[nodiscard]] constexpr int64_t saturate(int64_t value) const { return std::clamp(value, -one_ - 1, one_); }
  [[nodiscard]] constexpr int64_t product(int64_t a, int64_t b) const {
    return saturate((a * b + (int64_t{1} << (bits_ - 2))) >> (bits_ - 1));
  }

  // `x` is not positive.
  [[nodiscard]] int64_t exp(int64_t x, int integer_bits) const;
  // 1 / (1 + x), for a fraction that is not negative.
  [[nodiscard]] int64_t inverse_of_one_plus(int64_t x) const { return saturate(2 * twice_inverse(x)); }
  [[nodiscard]] int64_t logistic(int64_t x, int integer_bits) const;
  [[nodiscard]] int64_t tanh(int64_t x, int integer_bits) const;

 private:
  [[nodiscard]] int64_t constant(int64_t of_32_bits) const { return shift_away(of_32_bits, 32 - bits_); }
  [[nodiscard]] int64_t twice_inverse(int64_t x) const;

  int bits_;
  int64_t one_;
};

// 1 / sqrt(value), for a positive integer.
Scale inverse_sqrt(int32_t value);

}  // namespace tosakit::tflite
