#pragma once

#include <array>
#include <optional>

#include "core/tensor.h"
#include "core/window.h"
#include "kernels/elementwise.h"

namespace tosakit {

// Any of the convolutions, or a MATMUL. The input and output have their channels innermost.
// Each output is the sum, over the kernel's taps and then the input channels, of input times weight; that
// is rounded to the output's type, and then the bias is added.
struct DotProblem {
  int64_t batches = 1;
  std::array<WindowAxis, 3> axes{};  // Depth, height and width.
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  bool depthwise = false;          // Each output channel reads one input channel.
  bool channels_last = false;      // The weights are [term][output channel], not [output channel][term].
  bool weights_per_batch = false;  // For a MATMUL.
  bool reused = true;              // Whether a tuned kernel will run more than once.
  bool multiply_padding = false;  // Padding is a zero times the weight, where otherwise it is no term at all.
  DType input = DType::int8;
  DType accumulator = DType::int32;
  DType output = DType::int32;
  int32_t input_zp = 0;
  int32_t weight_zp = 0;

  [[nodiscard]] int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
  [[nodiscard]] int64_t terms() const { return taps() * (depthwise ? 1 : input_channels); }
  [[nodiscard]] int64_t pixels() const { return batches * axes[0].output * axes[1].output * axes[2].output; }
};

// The loops as the specification has them. `bias` has one value, or one for each output channel.
std::optional<Violation> literal_dot_product(const DotProblem& problem, const Tensor& input,
                                             const Tensor& weight, const Tensor& bias, Tensor& output);

}  // namespace tosakit
