#pragma once

#include "core/dtype.h"
#include "kernels/target.h"

namespace tosakit {

// Rows of values, each column of which has a maximum to find. The first of equal values wins, and so does
// the first NaN unless NaNs are ignored.
struct ArgmaxRows {
  DType type;
  bool ignore_nan;
  bool minimum;  // For ARGMIN.
  const std::byte* values;
  size_t row_step;  // In elements.
  int32_t rows;
  size_t columns;
  int32_t* indices;
};

// From argmax_simd.cpp. For any target but the literal one.
void find_column_maxima(Target target, const ArgmaxRows& rows);

}  // namespace tosakit
