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
void check_output_size(const Checker& spec, size_t axis, int64_t travel, int64_t step) {
  const std::string_view name = axis_name(axis, spec.outputs[0].shape().size() - 2);
  spec.error_if(travel % step != 0, Rule::inexact_output_size, "{}: {} does not divide {}", name, step,
                travel);
  spec.infer_output_size(axis + 1, travel / step + 1);
  const int64_t output = spec.outputs[0].shape()[axis + 1];
  spec.error_if(output != travel / step + 1, Rule::wrong_output_size, "{} is {}, and should be {}", name,
                output, travel / step + 1);
}

void check_window(Checker& spec, const WindowAxis& axis, size_t position, bool is_pool) {
  const std::string_view name = axis_name(position, spec.outputs[0].shape().size() - 2);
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
    check_output_size(spec, position, (axis.input - 1) * axis.stride + padding + axis.kernel - 1, 1);
    return;
  }
  spec.error_if(least_pad < 0, Rule::negative_pad, "{}: it is {}", name, least_pad);
  spec.error_if(is_pool && most_pad >= axis.kernel, Rule::pad_covers_kernel,
                "{}: padding is {} and the kernel {}", name, most_pad, axis.kernel);
  const int64_t travel = axis.input - 1 + padding - (axis.kernel - 1) * axis.dilation;
  check_output_size(spec, position, travel, axis.stride);
}

void expect_batch_and_channels(const Checker& spec, int64_t channels) {
  Shape expected = spec.outputs[0].shape();
  expected.front() = spec.inputs[0].shape().front();
  expected.back() = channels;
  spec.expect_output_shape(expected);
}

void check_windows(Checker& spec, int64_t channels, bool is_pool) {
  bool known = true;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (spec.inputs[i].type != DType::shape) continue;
    spec.expect_input_shape(i, {spec.decl.input(i)->name == "pad" ? 4 : 2});
    known &= spec.inputs[i].known();
  }
  if (!known) return;
  const std::vector<WindowAxis> axes = window_axes(spec.op, spec.attributes, spec.inputs, spec.outputs[0]);
  for (size_t i = 0; i < axes.size(); ++i) check_window(spec, axes[i], i, is_pool);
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
  check_output_size(spec, axis, (input - 1) * numerator - offset + border, denominator);
  spec.level_check("the scale", numerator / denominator, spec.context.level.max_scale, Rule::max_scale);
}

// `weight` and `bias` are the positions of those inputs.
void check_filters(Checker& spec, size_t weight, size_t bias) {
  const bool depthwise = spec.op == Op::depthwise_conv2d;
  Shape filters = spec.inputs[weight].shape();
  (depthwise ? filters[2] : filters.back()) = spec.inputs[0].shape().back();
  spec.expect_input_shape(weight, filters);

  const int64_t channels = depthwise ? filters[2] * filters[3] : filters[0];
  check_windows(spec, channels, false);
  const int64_t biases = spec.inputs[bias].shape()[0];
  spec.error_if(biases != 1 && biases != channels, Rule::bias_size, "it has {} for {} channels", biases,
                channels);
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
  spec.infer_output_size(spec.attributes.axis, 1);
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
  check_filters(spec, 1, 2);
}

void check_block_scaled_convolution(Checker& spec) {
  spec.expect_scales_after(0);
  spec.expect_scales_after(2);
  check_filters(spec, 2, 4);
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

// The batch axes broadcast as numpy's do, from the right.
void check_batched_matmul(Checker& spec) {
  spec.expect_zero_point(2, Rule::input_zero_point);
  spec.expect_zero_point(3, Rule::input_zero_point);
  Shape a = spec.inputs[0].shape();
  Shape b = spec.inputs[1].shape();
  b.end()[spec.op == Op::matmul_t ? -1 : -2] = a.back();
  spec.expect_input_shape(1, b);
  a.back() = b.end()[spec.op == Op::matmul_t ? -2 : -1];
  a.insert(a.begin(), std::max(a.size(), b.size()) - a.size(), 1);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis + 2 < a.size(); ++axis) {
    if (a[axis] == 1) a[axis] = b[axis];
    if (b[axis] == 1 || b[axis] == a[axis]) continue;
    violate(Rule::broadcast_dimension, "{} and {}", to_string(spec.inputs[0].shape()),
            to_string(spec.inputs[1].shape()));
  }
  spec.expect_output_shape(a);
}

void check_block_scaled_matmul(Checker& spec) {
  spec.expect_scales_after(0);
  spec.expect_scales_after(2);
  const Shape& a = spec.inputs[0].shape();
  const Shape& b = spec.inputs[2].shape();
  spec.expect_input_shape(2, {b[0] == 1 ? 1 : a[0], b[1], a[2]});
  spec.expect_output_shape({a[0], a[1], b[1]});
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
  spec.error_if(is_block_scaled(type) && mode != ResizeMode::nearest, Rule::operand_type,
                "input is {}, which only NEAREST takes", name_of(type));
  spec.expect_input_shape(1, {4});
  spec.expect_input_shape(2, {2});
  spec.expect_input_shape(3, {2});
  check_resize_axis(spec, 0);
  check_resize_axis(spec, 1);
  expect_batch_and_channels(spec, spec.inputs[0].shape().back());
}

}  // namespace tosakit
