#pragma once

#include <vector>

#include "core/window.h"
#include "npu/compiler/view.h"

// Splits one axis of a sliding window into pieces whose stride, dilation and padding the NPU has.
namespace tosakit::npu {

struct Progression {
  int64_t first = 0;
  int64_t count = 1;
  int64_t step = 1;

  [[nodiscard]] int64_t at(int64_t index) const { return first + index * step; }
  [[nodiscard]] Progression part(int64_t from, int64_t length, int64_t every = 1) const {
    return {at(from), length, step * every};
  }
  friend auto operator<=>(const Progression&, const Progression&) = default;
};

struct Piece {
  Progression outputs;
  Progression inputs;
  Progression taps;  // Of the original kernel. With none, the piece has one tap of weight 0.
  KernelAxis axis;
};

// The largest padding that the registers hold.
inline constexpr int64_t kLargestPadding = 127;

// Both throw VerdictError if there would be too many.
std::vector<Piece> split_window(const WindowAxis& window, int64_t largest_padding = kLargestPadding);
// `pad_before` is TRANSPOSE_CONV2D's out_pad.
std::vector<Piece> split_transposed(const WindowAxis& window);

}  // namespace tosakit::npu
