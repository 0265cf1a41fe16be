#pragma once

#include <cstddef>

#include "kernels/target.h"
#include "npu/simulator/scaler.h"

// The loops that touch every element, compiled for each vector width.
namespace tosakit::npu {

// For each element: add a bias, scale, add the zero point, and clip. Each array has a value for each element.
struct ScaleRun {
  const int64_t* bias;
  const int64_t* multiplier;
  const int64_t* nudge;
  const int64_t* negative_nudge;
  const int64_t* shift;
  int64_t zero_point;
  IntegerRange clip;
};

// The same, where a biased value fits 32 bits even when it is moved left to make its shift 33 or more.
struct WordScaleRun {
  const int32_t* bias;
  const int32_t* left_shift;
  const int32_t* multiplier;
  const int32_t* first_rounding;  // Half of what is added to a product, away from zero.
  const int32_t* right_shift;     // Beyond 33.
  int32_t zero_point;
  IntegerRange clip;
  bool only_clips;  // Every bias is 0 and every scale is 1.
};

// What an elementwise operation does before its output stage.
struct Combination {
  Function function;
  Scaler a;  // For ADD, SUB and LRELU.
  Scaler b;
  Rounding rounding;  // For SHR.

  // Whether no step needs more bits than the result.
  [[nodiscard]] bool is_plain() const {
    const bool sums = function == Function::add || function == Function::sub;
    return sums ? a.shift == 0 && b.shift == 0
                : function == Function::mul || function == Function::min || function == Function::max;
  }
};

struct Loops {
  static constexpr int64_t kWordStep = 16;

  template <class Value>
  using Scaling = void (*)(const ScaleRun& run, const Value* values, void* results, size_t count);

  // From elements of any type, less their zero point.
  void (*widen)(ElementType type, int32_t zero_point, const std::byte* elements, int32_t* values,
                size_t count);
  // False if a shift amount was outside 0..31.
  bool (*combine)(const Combination& how, const int32_t* a, const int32_t* b, int64_t* values, size_t count);
  // For a plain combination whose results fit.
  void (*combine_words)(const Combination& how, const int32_t* a, const int32_t* b, int32_t* values,
                        size_t count);
  // Adds `values` to the totals, or keeps the greater of the two.
  void (*pool)(bool maximum, const int32_t* values, int64_t* totals, size_t count);
  void (*pool_words)(bool maximum, const int32_t* values, int32_t* totals, size_t count);
  // Their sum or their maximum.
  int32_t (*fold_words)(bool maximum, const int32_t* values, size_t count);
  // To results of 1, 2 and 8 bytes.
  Scaling<int32_t> scale32[3];
  Scaling<int64_t> scale64[3];
  // To results of 1 and 2 bytes. Every array is used up to a multiple of kWordStep.
  void (*scale_words[2])(const WordScaleRun& run, const int32_t* values, void* results, size_t count);
};

const Loops& find_loops(Target target);

}  // namespace tosakit::npu
