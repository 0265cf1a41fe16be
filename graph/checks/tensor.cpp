// Checks of the operators that combine elements along axes or windows.
#include <algorithm>
#include <bit>

#include "graph/operator_checks.h"
#include "graph/window_axes.h"

namespace tosakit {
namespace {

std::string_view axis_name(size_t axis, size_t count) {
  constexpr std::string_view kNames[] = {"depth", "height", "width"};
  return kNames[std::size(kNames) - count + axis];
}

// `travel` is the distance from the first output's position to the last one's.
void check_output_size(const Checker& spec, std::string_view name, int64_t travel, int64_t step,
                       int64_t output) {
  spec.error_if(travel % step != 0, Rule::inexact_output_size, "{}: {} does not divide {}", name, step,
                travel);
  spec.error_if(output != travel / step + 1, Rule::wrong_output_size, "{} is {}, and should be {}", name,
                output, travel / step + 1);
}

void check_window(Checker& spec, const WindowAxis& axis, std::string_view name, bool is_pool) {
  const Level& level = spec.context.level;
  const int64_t least_pad = std::min(axis.pad_before, axis.pad_after);
  const int64_t most_pad = std::max(axis.pad_before, axis.pad_after);
  spec.level_check("the dilated kernel", axis.dilation * axis.kernel, level.max_kernel, Rule::max_kernel);
  spec.level_check("the padding", most_pad, level.max_kernel, Rule::max_kernel);
  spec.level_check("the stride", axis.stride, level.max_stride, Rule::max_stride);

  spec.error_if(axis.kernel < 1, Rule::kernel_below_one, "{}: it is {}", name, axis.kernel);
  spec.error_if(axis.stride < 1, Rule::stride_below_one, "{}: it is {}", name, axis.stride);
  spec.error_if(axis.dilation < 1, Rule::dilation_below_one, "{}: it is {}", name, axis.dilation);
  const int64_t padding = axis.pad_before + axis.pad_after;
  if (axis.transposed) {
    spec.error_if(least_pad <= -axis.kernel, Rule::crop_covers_kernel, "{}: out_pad is {} and the kernel {}",
                  name, least_pad, axis.kernel);
    check_output_size(spec, name, (axis.input - 1) * axis.stride + padding + axis.kernel - 1, 1, axis.output);
    return;
  }
  spec.error_if(least_pad < 0, Rule::negative_pad, "{}: it is {}", name, least_pad);
  spec.error_if(is_pool && most_pad >= axis.kernel, Rule::pad_covers_kernel,
                "{}: padding is {} and the kernel {}", name, most_pad, axis.kernel);
  const int64_t travel = axis.input - 1 + padding - (axis.kernel - 1) * axis.dilation;
  check_output_size(spec, name, travel, axis.stride, axis.output);
}

void expect_batch_and_channels(const Checker& spec, int64_t channels) {
  Shape expected = spec.outputs[0].shape();
  expected.front() = spec.inputs[0].shape().front();
  expected.back() = channels;
  spec.expect_output_shape(expected);
}

void check_windows(Checker& spec, int64_t channels, bool is_pool) {
  const std::vector<WindowAxis> axes = window_axes(spec.op, spec.attributes, spec.inputs, spec.outputs[0]);
  for (size_t i = 0; i < axes.size(); ++i) check_window(spec, axes[i], axis_name(i, axes.size()), is_pool);
  expect_batch_and_channels(spec, channels);
}

void check_resize_axis(Checker& spec, size_t axis) {
  const std::string_view name = axis_name(axis, 2);
  const int64_t input = spec.inputs[0].shape()[axis + 1];
  const int64_t output = spec.outputs[0].shape()[axis + 1];
  spec.error_if(std::max(input, output) >= 16384, Rule::resize_too_large, "{} goes from {} to {}", name,
                input, output);
  if (!std::ranges::all_of(spec.inputs.subspan(1), &Operand::known)) return;

  const int64_t numerator = spec.shape_values(1)[2 * axis];
  const int64_t denominator = spec.shape_values(1)[2 * axis + 1];
  const int64_t offset = spec.shape_values(2)[axis];
  const int64_t border = spec.shape_values(3)[axis];
  const auto error_if = [&](bool condition, Rule rule) {
    spec.error_if(condition, rule, "{}: scale {}/{}, offset {}, border {}", name, numerator, denominator,
                  offset, border);
  };
  error_if(numerator < 1 || denominator < 1, Rule::resize_scale_not_positive);
  error_if(numerator > 2048, Rule::resize_numerator);
  error_if(denominator >= 16 * numerator, Rule::resize_downscale);
  error_if(offset < -numerator || offset >= 16 * numerator, Rule::resize_offset);
  error_if(border < -16 * numerator || border >= numerator, Rule::resize_border);
  check_output_size(spec, name, (input - 1) * numerator - offset + border, denominator, output);
  spec.level_check("the scale", numerator / denominator, spec.context.level.max_scale, Rule::max_scale);
}

}  // namespace

void check_argmax(Checker& spec) {
  spec.expect_axis(spec.inputs[0]);
  Shape expected = spec.inputs[0].shape();
  expected.erase(expected.begin() + spec.attributes.axis);
  spec.expect_output_shape(expected);
}

void check_reduce(Checker& spec) {
  spec.expect_axis(spec.inputs[0]);
  spec.expect_output_rank(spec.inputs[0].rank());
  const int64_t reduced = spec.outputs[0].shape()[spec.attributes.axis];
  spec.error_if(reduced != 1, Rule::reduced_axis_not_one, "it is {}", reduced);
  Shape expected = spec.inputs[0].shape();
  expected[spec.attributes.axis] = 1;
  spec.expect_output_shape(expected);
}

void check_pool(Checker& spec) { check_windows(spec, spec.inputs[0].shape().back(), true); }

void check_avg_pool(Checker& spec) {
  spec.expect_zero_point(1, Rule::input_zero_point);
  spec.expect_zero_point(2, Rule::output_zero_point);
  check_pool(spec);
}

void check_convolution(Checker& spec) {
  spec.expect_zero_point(3, Rule::input_zero_point);
  spec.expect_zero_point(4, Rule::weight_zero_point);
  const bool depthwise = spec.op == Op::depthwise_conv2d;
  Shape weight = spec.inputs[1].shape();
  (depthwise ? weight[2] : weight.back()) = spec.inputs[0].shape().back();
  spec.expect_input_shape(1, weight);

  const int64_t channels = depthwise ? weight[2] * weight[3] : weight[0];
  check_windows(spec, channels, false);
  const int64_t biases = spec.inputs[2].shape()[0];
  spec.error_if(biases != 1 && biases != channels, Rule::bias_size, "it has {} for {} channels", biases,
                channels);
}

void check_matmul(Checker& spec) {
  // The pseudocode of 1.0.2 has this condition inverted; its comment, and the 1.1 draft, agree with us.
  spec.expect_zero_point(2, Rule::input_zero_point);
  spec.expect_zero_point(3, Rule::input_zero_point);
  const Shape& a = spec.inputs[0].shape();
  const int64_t width = spec.inputs[1].shape()[2];
  spec.expect_input_shape(1, {a[0], a[2], width});
  spec.expect_output_shape({a[0], a[1], width});
}

void check_fft(Checker& spec) {
  Shape shape = spec.inputs[0].shape();
  for (const int64_t size : {shape[1], shape[2]}) {
    spec.level_check("the height or width", size, spec.context.level.max_kernel, Rule::max_kernel);
    spec.error_if(!std::has_single_bit(static_cast<uint64_t>(size)), Rule::not_power_of_two, "it is {}",
                  size);
  }
  if (spec.op == Op::fft2d) {
    spec.expect_input_shape(1, shape);
  } else {
    shape[2] = shape[2] / 2 + 1;
  }
  spec.expect_output_shape(shape, 0);
  spec.expect_output_shape(shape, 1);
}

void check_resize(Checker& spec) {
  const ResizeMode mode = spec.attributes.mode;
  spec.error_if(mode != ResizeMode::nearest && mode != ResizeMode::bilinear, Rule::attribute_value,
                "mode is {}", static_cast<uint32_t>(mode));
  const DType type = spec.inputs[0].type;
  const bool widens = type != spec.outputs[0].type;
  spec.error_if(
      !is_float(type) && widens != (mode == ResizeMode::bilinear), Rule::operand_type,
      "output is {}; NEAREST keeps the input's type, and BILINEAR widens int8 to int32 and int16 to int48",
      name_of(spec.outputs[0].type));
  spec.expect_input_shape(1, {4});
  spec.expect_input_shape(2, {2});
  spec.expect_input_shape(3, {2});
  check_resize_axis(spec, 0);
  check_resize_axis(spec, 1);
  expect_batch_and_channels(spec, spec.inputs[0].shape().back());
}

}  // namespace tosakit
