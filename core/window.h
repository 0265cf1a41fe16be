#pragma once

#include <cstdint>

namespace tosakit {

// One spatial axis of a convolution or pool.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  // For TRANSPOSE_CONV2D, where the stride spreads the input and the padding extends the output.
  bool transposed = false;

  // The input position that an output position reads at a kernel position, or -1 for padding.
  [[nodiscard]] constexpr int64_t source(int64_t position, int64_t tap) const {
    if (transposed) {
      const int64_t spread = position - pad_before - tap;
      return spread >= 0 && spread % stride == 0 && spread / stride < input ? spread / stride : -1;
    }
    const int64_t at = position * stride - pad_before + tap * dilation;
    return at >= 0 && at < input ? at : -1;
  }

  [[nodiscard]] constexpr bool reads_padding() const { return transposed || pad_before > 0 || pad_after > 0; }
};

}  // namespace tosakit
