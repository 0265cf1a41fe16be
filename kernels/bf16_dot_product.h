#pragma once

#include "core/thread_pool.h"
#include "kernels/dot_product.h"

namespace tosakit {

// The sums of literal_dot_product() with a bf16 accumulator and no bias, several output channels at a time.
// The tensors are fp32, and hold only values that bf16 has. The problem must not be depthwise.
void bf16_dot_product(const DotProblem& problem, const Tensor& input, const Tensor& weight, Tensor& output,
                      ThreadPool& pool);

}  // namespace tosakit
