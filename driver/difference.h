#pragma once

#include "driver/model_tensor.h"

namespace tosakit {

// How two values of a tensor differ. Numbers are in the user's type.
struct Difference {
  int64_t count = 0;
  int64_t total = 0;
  double largest = 0;
  double mean = 0;  // Over the elements that differ.
  Shape first_index;
  double first_a = 0;
  double first_b = 0;
};

// Integers must be equal. Floats may differ by `tolerance` times the largest finite magnitude in `a`, and any
// two NaNs are equal. Both values have the tensor's type and size.
Difference compare(const ModelTensor& tensor, const Tensor& a, const Tensor& b, double tolerance);

}  // namespace tosakit
