#pragma once

#include <optional>
#include <vector>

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
};

// The scales, laid out for vectors: each array repeats past the last channel by the widest vector.
struct VectorScales {
  std::vector<int32_t> multiplier;
  std::vector<int32_t> left_shift;   // What the shift lacks of 32. Only for ShiftForm::any.
  std::vector<int32_t> right_shift;  // What it has beyond 32.
  std::vector<int32_t> half;         // Half of that shift's unit. Only for ShiftForm::plain.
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
  Tuned tuned_ = nullptr;
};

// From rescale_simd.cpp. Its kernels return false where a value needs more bits than its shift.
RescaleKernel::Tuned find_tuned_rescale(Target target, const RescaleParams& params, ShiftForm form);

}  // namespace tosakit
