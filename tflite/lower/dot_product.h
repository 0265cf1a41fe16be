#pragma once

#include "tflite/lower/node.h"

// What convolutions, pools, matrix products and LSTM share.
namespace tosakit::tflite {

enum class Padding : uint8_t { same, valid };

// One spatial axis of a sliding window.
struct Window {
  int64_t kernel;
  int64_t stride;
  int64_t dilation = 1;

  // Both fail for a window that makes no sense.
  [[nodiscard]] int64_t output(int64_t input, Padding padding) const;
  // How far the last window reaches past the input, in all. It is negative if the end is never read.
  [[nodiscard]] int64_t overhang(int64_t input, Padding padding) const;
};

// TOSA's windows must tile the input, so `input` has lost what no window reads.
struct Tiling {
  Value input;
  Shape output;  // With the input's channels.
  Attributes attributes;
};

Tiling tile_windows(const Value& x, const std::vector<Window>& windows, Padding padding);

// The type of the sums of products of `input`.
DType sum_type(DType input);

// A CONV2D, or one of its kin, whose output has `shape`. `bias` may be absent.
Value convolve(Op op, const Value& x, const Value& weights, const std::optional<Value>& bias,
               const Shape& shape, Attributes attributes, int32_t input_zp = 0, int32_t weight_zp = 0);
// x is [N, H, W, C] and the weights [units, C].
Value dense(const Value& x, const Value& weights, const std::optional<Value>& bias, int32_t input_zp = 0,
            int32_t weight_zp = 0);

}  // namespace tosakit::tflite
