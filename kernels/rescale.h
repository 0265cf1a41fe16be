#pragma once

#include <optional>
#include <vector>

#include "core/buffer.h"
#include "core/scaling.h"
#include "kernels/elementwise.h"

namespace tosakit {

enum class Rounding : uint8_t {
  single,
  twice,
  // INEXACT_ROUND. The specification allows a range of results: these are one computed in fp32, one
  // computed in fp64, and the two ends of the range.
  inexact_fp32,
  inexact_fp64,
  inexact_lowest,
  inexact_highest,
};

struct RescaleParams {
  DType input = DType::int32;
  DType output = DType::int8;
  bool input_unsigned = false;
  bool scale32 = true;
  Rounding rounding = Rounding::single;
  int32_t input_zp = 0;
  int32_t output_zp = 0;
  IntegerRange clip{};        // Within the output's signed or unsigned range.
  std::vector<Scale> scales;  // One for each channel, the innermost axis. All are valid.
};

// The most specific of these that fits a RESCALE gives the shortest kernel.
enum class ShiftForm : uint8_t {
  any,
  right_only,  // No shift is below 32.
  plain,       // Every shift is above 32, and negative values round like positive ones or are clipped.
  left_only,   // Every scale is a whole power of two, and no input is too large for it.
  inexact,     // For Rounding::inexact_fp32.
};

// The scales, laid out for vectors: each array has the channels over and over, to a step past the last.
class VectorScales {
 public:
  static constexpr size_t kLongestStep = 256;
  enum Column : uint8_t {
    multiplier,
    next_multiplier,
    left_shift,   // What the shift lacks of 32.
    right_shift,  // What it has beyond 32, or for ShiftForm::plain beyond 33.
    kColumns,
  };

  VectorScales() = default;
  VectorScales(const std::vector<Scale>& scales, ShiftForm form);

  [[nodiscard]] const int32_t* operator[](Column column) const {
    return values_.data<int32_t>() + column * length_;
  }

 private:
  size_t length_ = 0;
  Buffer values_;
};

class RescaleKernel {
 public:
  using Tuned = bool (*)(const RescaleParams&, const VectorScales&, const void* input, void* output,
                         size_t first_channel, size_t count);

  RescaleKernel(RescaleParams params, Target target);

  // Rescales `count` elements, the first of which is at `offset` in its tensor.
  [[nodiscard]] std::optional<Violation> run(const void* input, void* output, size_t offset,
                                             size_t count) const;

  [[nodiscard]] const RescaleParams& params() const { return params_; }

 private:
  RescaleParams params_;
  VectorScales vector_scales_;
  std::array<Tuned, 2> tuned_{};  // Those that are not null are tried in turn.
};

// From rescale_simd.cpp: a kernel in 32-bit lanes, which returns false where a value needs more bits than its
// shift, and one in doubles, which does so only near the limits of the types. Either may be null.
std::array<RescaleKernel::Tuned, 2> find_tuned_rescales(Target target, const RescaleParams& params,
                                                        ShiftForm form);

}  // namespace tosakit
