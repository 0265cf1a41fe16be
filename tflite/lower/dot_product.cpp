#include "tflite/lower/dot_product.h"

namespace tosakit::tflite {

int64_t Window::output(int64_t input, Padding padding) const {
  if (kernel < 1 || stride < 1 || dilation < 1 || padding > Padding::valid) {
    fail("it has kernel {}, stride {}, dilation {} and padding mode {}", kernel, stride, dilation,
         static_cast<int>(padding));
  }
  const int64_t reach = (kernel - 1) * dilation + 1;
  const int64_t travel = padding == Padding::same ? input - 1 : input - reach;
  if (travel < 0 || reach > INT32_MAX) fail("its window of {} does not fit an input of {}", reach, input);
  return travel / stride + 1;
}

int64_t Window::overhang(int64_t input, Padding padding) const {
  return (output(input, padding) - 1) * stride + (kernel - 1) * dilation + 1 - input;
}

Tiling tile_windows(const Value& x, const std::vector<Window>& windows, Padding padding) {
  expect_rank(x, std::ssize(windows) + 2);
  Shape used = x.shape;
  Shape output = x.shape;
  Attributes attributes;
  for (size_t axis = 1; const Window& window : windows) {
    const int64_t overhang = window.overhang(x.shape[axis], padding);
    const auto total = static_cast<int32_t>(std::max<int64_t>(overhang, 0));
    output[axis] = window.output(x.shape[axis], padding);
    used[axis++] += overhang - total;
    attributes.pad.insert(attributes.pad.end(), {total / 2, total - total / 2});
    attributes.stride.push_back(static_cast<int32_t>(window.stride));
    attributes.dilation.push_back(static_cast<int32_t>(window.dilation));
  }
  return {slice(x, Shape(used.size()), used), output, attributes};
}

DType sum_type(DType input) {
  if (is_float(input)) return input;
  return input == DType::int8 ? DType::int32 : DType::int48;
}

Value convolve(Op op, const Value& x, const Value& weights, const std::optional<Value>& bias,
               const Shape& shape, Attributes attributes, int32_t input_zp, int32_t weight_zp) {
  Emitter& emitter = *x.emitter;
  const DType type = sum_type(x.type);
  if (x.type != DType::int8 && input_zp != 0) fail("its int16 input has the zero point {}", input_zp);
  if (bias && (bias->size() != shape.back() || bias->type != type)) {
    fail("its bias is {}, for {} channels of {}", describe({bias->type, bias->shape}), shape.back(),
         name_of(type));
  }
  attributes.acc_type = type;
  const Value added =
      bias ? reshape(*bias, {shape.back()}) : emitter.constant(Tensor::zeros(type, {shape.back()}));
  return emitter.emit(
      op, {x, weights, added, scalar(emitter, x.type, input_zp), scalar(emitter, weights.type, weight_zp)},
      type, shape, std::move(attributes));
}

Value dense(const Value& x, const Value& weights, const std::optional<Value>& bias, int32_t input_zp,
            int32_t weight_zp) {
  expect_rank(weights, 2);
  return convolve(Op::conv2d, x, reshape(weights, {weights.dim(0), 1, 1, x.dim(3)}), bias,
                  with_dim(x.shape, 3, weights.dim(0)),
                  {.pad = {0, 0, 0, 0}, .stride = {1, 1}, .dilation = {1, 1}}, input_zp, weight_zp);
}

}  // namespace tosakit::tflite
