#pragma once

#include "tflite/lower/algebra.h"
#include "tflite/lower/fixed_point.h"

// TFLite's ways of scaling integers, as TOSA operators.
namespace tosakit::tflite {

// How a lowered tensor stands for real numbers. A uint8 tensor is int8 here, so its zero point is 128 lower.
struct Affine {
  DType type;
  float scale;
  int32_t zero_point;

  bool operator==(const Affine&) const = default;
};

inline constexpr Scale kUnitScale{1 << 30, 30};

struct Rescaling {
  std::vector<Scale> scales = {kUnitScale};  // One, or one for each position along the last axis.
  DType type = DType::int32;
  int32_t input_zp = 0;
  int32_t output_zp = 0;
  // TFLite's usual rounding. int48 is always rounded once, and takes scales from for_int48().
  bool round_twice = true;
  // The largest magnitude that an int32 input can have. TOSA does not define a result beyond 30 bits, so an
  // input that could give one is clamped first.
  int64_t bound = INT32_MAX;
};

Value rescale(const Value& x, const Rescaling& how);
// x minus the zero point, as int32.
Value centered(const Value& x, int32_t zero_point);
// The same, times 2^count.
Value shifted_up(const Value& x, int32_t zero_point, int count);
// An int32 of magnitude below 2^29, plus the zero point, clipped to the type.
Value saturated(const Value& x, DType type, int32_t zero_point = 0);
// Divides by 2^count, with ties going away from zero. The magnitude of x must be below 2^30.
Value shift_away(const Value& x, int count, DType type = DType::int32);

// FixedPoint::inverse_of_one_plus() of 32 bits, as operators. `half` is (1 + x) / 2.
Value inverse_of_one_plus(const Value& half);

// Multiplies sums by `factors` (one, or one for each channel) exactly as double precision does, and rounds
// ties away from zero. `bound` is the largest magnitude of a sum.
Value rescale_as_double(const Value& sums, const std::vector<double>& factors, const Affine& output,
                        int64_t bound);

// Turns the bits of a uint8 into the int8 that is 128 lower, and back.
Value from_unsigned(const Value& bits);
Value to_unsigned(const Value& x);

}  // namespace tosakit::tflite
