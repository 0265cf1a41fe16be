#include "verif/generate/recipes.h"

#include <algorithm>
#include <bit>

#include "core/block_scale.h"
#include "core/scaling.h"
#include "graph/operator_checks.h"
#include "graph/window_axes.h"
#include "verif/data/values.h"

namespace tosakit::verif {
namespace {

Shape same_shape(const Draft& draft) { return draft.shape(); }

void draw_broadcast(Draft& draft) {
  for (size_t input = 1; input < draft.data_inputs() && !draft.plain; ++input) {
    for (size_t axis = 0; axis < draft.shape().size(); ++axis) {
      if (draft.random->one_in(4)) draft.set_size(input, axis, 1);
    }
  }
}

Shape broadcast_shape(const Draft& draft) {
  Shape shape = draft.shape();
  for (size_t input = 1; input < draft.data_inputs(); ++input) {
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = std::max(shape[axis], draft.shape(input)[axis]);
  }
  return shape;
}

void draw_mul(Draft& draft) {
  draw_broadcast(draft);
  draft.set_values(
      2, {draft.type() == DType::int32 && draft.random->one_in(2) ? draft.random->between(1, 40) : 0});
}

void draw_cast(Draft& draft) {
  draft.attributes.input_unsigned &= !is_float(draft.type()) && draft.type() != DType::boolean;
}

void draw_table(Draft& draft) { draft.set_shape(1, {draft.type() == DType::int8 ? 256 : 513}); }

void draw_clamp(Draft& draft) {
  const Tensor& input = draft.inputs[0];
  const Tensor values = input.has_value() ? input : scattered_values({input.type(), {2}}, 5, *draft.random);
  const double one =
      values.real_at(draft.random->between(0, values.size() / 2 - (values.size() > 1 ? 1 : 0)));
  const double other = values.real_at(draft.random->between(values.size() / 2, values.size() - 1));
  set_clamp_bounds(draft, std::min(one, other), std::max(one, other));
}

void draw_rescale(Draft& draft) {
  Attributes& a = draft.attributes;
  a.scale32 = (a.scale32 || draft.plain) && draft.type() != DType::int48;
  a.rounding_mode = RoundingMode::single_round;
  a.per_channel &= !draft.shape().empty();
  const bool is_narrow = bit_width(draft.type()) <= 16 && bit_width(draft.outputs[0].type()) <= 16;
  a.input_unsigned &= is_narrow && draft.random->one_in(2);
  a.output_unsigned &= is_narrow && !a.input_unsigned && draft.random->one_in(2);
  draw_scales(draft);
}

Shape argmax_shape(const Draft& draft) {
  Shape shape = draft.shape();
  shape.erase(shape.begin() + draft.attributes.axis);
  return shape;
}

Shape reduced_shape(const Draft& draft) {
  Shape shape = draft.shape();
  shape[draft.attributes.axis] = 1;
  return shape;
}

WindowAxis draw_window(const Draft& draft, int64_t input, bool is_pool) {
  Random& random = *draft.random;
  WindowAxis window{.input = input, .transposed = draft.op() == Op::transpose_conv2d};
  if (draft.plain) return window.kernel = std::min<int64_t>(2, input), window;
  do {
    window.kernel = random.between(1, 3);
    window.dilation = is_pool || window.transposed ? 1 : random.between(1, 2);
    const int64_t least = window.transposed ? 1 - window.kernel : 0;
    const int64_t most = is_pool ? window.kernel - 1 : 2;
    window.pad_before = random.between(least, most);
    window.pad_after = random.between(least, most);
    window.stride = random.between(1, 3);
  } while (travel_of(window) < 0 || (!window.transposed && travel_of(window) % window.stride != 0));
  return window;
}

void draw_windows(Draft& draft) {
  const size_t axes = draft.shape().size() - 2;
  const bool is_pool = draft.decl->has_attribute("kernel");
  Attributes& a = draft.attributes;
  a.stride.resize(axes);
  a.pad.resize(2 * axes);
  if (is_pool) a.kernel.resize(axes);
  if (draft.decl->has_attribute("dilation")) a.dilation.resize(axes);
  for (size_t axis = 0; axis < axes; ++axis)
    set_window(draft, axis, draw_window(draft, draft.shape()[axis + 1], is_pool));
}

void draw_convolution(Draft& draft) {
  const int64_t channels = draft.shape().back();
  const bool is_depthwise = draft.op() == Op::depthwise_conv2d;
  const int64_t filters = draft.plain ? 2 : draft.random->between(1, is_depthwise ? 3 : 9);
  Shape weight(draft.shape().size(), 1);
  weight.front() = filters;
  weight.back() = channels;
  draft.set_shape(1, is_depthwise ? Shape{1, 1, channels, filters} : weight);
  draft.set_shape(2, {is_depthwise ? channels * filters : filters});
  draw_windows(draft);
}

Shape pool_shape(const Draft& draft) {
  Shape shape = {draft.shape()[0]};
  for (const WindowAxis& window : windows_of(draft))
    shape.push_back(travel_of(window) / (window.transposed ? 1 : window.stride) + 1);
  shape.push_back(draft.shape().back());
  return shape;
}

Shape convolution_shape(const Draft& draft) {
  Shape shape = pool_shape(draft);
  const Shape& weight = draft.shape(1);
  shape.back() = draft.op() == Op::depthwise_conv2d ? weight[2] * weight[3] : weight[0];
  return shape;
}

void draw_matmul(Draft& draft) {
  draft.set_shape(1, {draft.shape()[0], draft.shape()[2], draft.random->between(1, 9)});
}

Shape matmul_shape(const Draft& draft) { return {draft.shape()[0], draft.shape()[1], draft.shape(1)[2]}; }

// B has any rank, and shares some of A's batch axes.
void draw_batched_matmul(Draft& draft) {
  Random& random = *draft.random;
  const Shape a = draft.shape();
  Shape b(draft.plain ? a.size() : random.between(2, std::min<int64_t>(std::ssize(a) + 1, kLevel8K.max_rank)),
          1);
  for (int64_t axis = -3; axis >= -std::ssize(b); --axis) {
    const int64_t size = axis >= -std::ssize(a) ? a.end()[axis] : 1;
    b.end()[axis] = draft.plain ? size : size == 1 ? random.between(1, 3) : random.one_in(3) ? 1 : size;
  }
  b.end()[-2] = a.back();
  b.back() = random.between(1, 9);
  if (draft.op() == Op::matmul_t) std::swap(b.end()[-2], b.back());
  draft.set_shape(1, b);
}

Shape batched_matmul_shape(const Draft& draft) {
  Shape shape = draft.shape();
  const Shape& b = draft.shape(1);
  shape.insert(shape.begin(), std::max(b.size(), shape.size()) - shape.size(), 1);
  for (int64_t axis = -3; axis >= -std::ssize(b); --axis)
    shape.end()[axis] = std::max(shape.end()[axis], b.end()[axis]);
  shape.back() = b.end()[draft.op() == Op::matmul_t ? -2 : -1];
  return shape;
}

Shape dim_shape(const Draft&) { return {1}; }

// Along the last axis, block-scaled values move in whole blocks.
int64_t grain_of(const Draft& draft, size_t axis) {
  return draft.in_blocks() && axis + 1 == draft.shape().size() ? kBlockLength : 1;
}

Shape fft_shape(const Draft& draft) {
  Shape shape = draft.shape();
  if (draft.inputs.size() == 1) shape[2] = shape[2] / 2 + 1;
  return shape;
}

void draw_resize(Draft& draft) {
  Random& random = *draft.random;
  const bool bilinear = is_float(draft.type()) ? random.one_in(2) : draft.type() != draft.outputs[0].type();
  draft.attributes.mode = bilinear && !draft.in_blocks() ? ResizeMode::bilinear : ResizeMode::nearest;
  draft.set_values(1, {1, 1, 1, 1});
  draft.set_values(2, {0, 0});
  draft.set_values(3, {0, 0});
  for (size_t axis = 0; axis < 2 && !draft.plain; ++axis) {
    ResizeAxis resize{draft.shape()[axis + 1]};
    int64_t travel = 0;
    do {
      resize.numerator = random.between(1, 8);
      resize.denominator = random.between(divide_up<int64_t>(resize.numerator, 3), 8);
      resize.offset = random.between(-resize.numerator, resize.numerator);
      resize.border = random.between(-resize.numerator, resize.numerator - 1);
      travel = (resize.input - 1) * resize.numerator - resize.offset + resize.border;
    } while (travel < 0 || travel % resize.denominator != 0);
    set_resize_axis(draft, axis, resize);
  }
}

Shape resize_shape(const Draft& draft) {
  Shape shape = draft.shape();
  const Shape scale = draft.inputs[1].integers();
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t margins = draft.inputs[3].integer_at(axis) - draft.inputs[2].integer_at(axis);
    shape[axis + 1] = ((shape[axis + 1] - 1) * scale[2 * axis] + margins) / scale[2 * axis + 1] + 1;
  }
  return shape;
}

void draw_concat(Draft& draft) {
  for (int64_t more = draft.plain ? 1 : draft.random->between(1, 3); more > 0; --more) {
    draft.inputs.emplace_back(draft.type(), draft.shape());
    if (draft.random->one_in(2))
      draft.set_size(draft.inputs.size() - 1, draft.attributes.axis,
                     draft.random->between(1, 3) * grain_of(draft, draft.attributes.axis));
  }
}

Shape concat_shape(const Draft& draft) {
  Shape shape = draft.shape();
  for (size_t input = 1; input < draft.inputs.size(); ++input)
    shape[draft.attributes.axis] += draft.shape(input)[draft.attributes.axis];
  return shape;
}

// High ranks get a 1 in fewer places, so that the output stays small.
Shape draw_amounts(const Draft& draft, size_t count) {
  Shape amounts(count);
  for (int64_t& amount : amounts)
    amount = draft.shape().size() > 3 ? draft.random->between(0, 2) / 2 : draft.random->between(0, 2);
  return amounts;
}

void draw_pad(Draft& draft) { draft.set_values(1, draw_amounts(draft, 2 * draft.shape().size())); }

Shape padded_shape(const Draft& draft) {
  Shape shape = draft.shape();
  for (int64_t i = 0; i < draft.inputs[1].size(); ++i) shape[i / 2] += draft.inputs[1].integer_at(i);
  return shape;
}

void draw_reshape(Draft& draft) {
  Shape shape(draft.plain ? 2 : draft.random->between(1, 5), 1);
  if (draft.in_blocks()) shape.back() = kBlockLength;
  int64_t left = draft.inputs[0].size() / shape.back();
  for (int64_t factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor)
      shape[draft.random->between(0, std::ssize(shape) - 1)] *= factor;
  }
  draft.set_values(1, shape);
}

// The last input holds the output's shape.
Shape given_shape(const Draft& draft) { return draft.inputs.back().integers(); }

void draw_slice(Draft& draft) {
  Shape start;
  Shape size;
  for (size_t axis = 0; axis < draft.shape().size(); ++axis) {
    const int64_t grain = grain_of(draft, axis);
    const int64_t whole = draft.shape()[axis] / grain;
    size.push_back(grain * draft.random->between(divide_up<int64_t>(whole, 2), whole));
    start.push_back(grain * draft.random->between(0, whole - size.back() / grain));
  }
  draft.set_values(1, start);
  draft.set_values(2, size);
}

void draw_tile(Draft& draft) {
  Shape multiples = draw_amounts(draft, draft.shape().size());
  for (int64_t& multiple : multiples) ++multiple;
  draft.set_values(1, multiples);
}

Shape tiled_shape(const Draft& draft) {
  Shape shape = draft.shape();
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) shape[axis] *= draft.inputs[1].integer_at(axis);
  return shape;
}

void draw_transpose(Draft& draft) {
  Ints& perms = draft.attributes.perms = draft.random->permutation(draft.shape().size());
  if (draft.in_blocks()) std::swap(*std::ranges::max_element(perms), perms.back());
}

Shape transposed_shape(const Draft& draft) {
  Shape shape;
  for (const int32_t axis : draft.attributes.perms) shape.push_back(draft.shape()[axis]);
  return shape;
}

void draw_gather(Draft& draft) {
  draft.set_shape(1, {draft.shape()[0], draft.random->between(1, 12)});
  if (draft.op() == Op::row_gather) draft.set_values(2, {draft.random->between(1, draft.shape()[1])});
}

Shape gathered_shape(const Draft& draft) {
  const int64_t rows = draft.op() == Op::row_gather ? draft.inputs[2].integer_at(0) : 1;
  return {draft.shape()[0], draft.shape(1)[1] * rows, draft.shape()[2]};
}

void draw_scatter(Draft& draft) {
  const int64_t width = draft.plain ? 1 : draft.random->between(1, draft.shape()[1]);
  draft.set_shape(1, {draft.shape()[0], width});
  draft.set_size(2, 1, width);
}

void draw_constant(Draft& draft) {
  Tensor& output = draft.outputs[0];
  if (is_block_scaled(output.type())) {
    output =
        scaled_in_blocks(scattered_values({DType::fp32, output.shape()}, 6, *draft.random), output.type());
  } else if (is_mx(output.type())) {
    output = counted_values(output, draft.random->between(0, 255));
  } else if (output.type() != DType::shape) {
    output = scattered_values(output, 200, *draft.random);
  } else {
    output = uniform_values({DType::shape, {draft.random->between(1, 6)}}, 1, 1000, *draft.random);
  }
}

constexpr Recipe kRecipes[] = {
    {check_same_shape, nullptr, same_shape, true},
    {check_cast, draw_cast, same_shape, true},
    {check_negate, nullptr, same_shape, true},
    {check_clamp, draw_clamp, same_shape, true},
    {check_table, draw_table, same_shape, true},
    {check_rescale, draw_rescale, same_shape, true},
    {check_broadcast, draw_broadcast, broadcast_shape, true},
    {check_mul, draw_mul, broadcast_shape, true},
    {check_argmax, nullptr, argmax_shape},
    {check_reduce, nullptr, reduced_shape},
    {check_pool, draw_windows, pool_shape},
    {check_avg_pool, draw_windows, pool_shape},
    {check_convolution, draw_convolution, convolution_shape},
    {check_matmul, draw_matmul, matmul_shape},
    {check_batched_matmul, draw_batched_matmul, batched_matmul_shape},
    {check_dim, nullptr, dim_shape},
    {check_fft, nullptr, fft_shape},
    {check_resize, draw_resize, resize_shape},
    {check_concat, draw_concat, concat_shape},
    {check_pad, draw_pad, padded_shape},
    {check_reshape, draw_reshape, given_shape},
    {check_reverse, nullptr, same_shape},
    {check_slice, draw_slice, given_shape},
    {check_tile, draw_tile, tiled_shape},
    {check_transpose, draw_transpose, transposed_shape},
    {check_gather, draw_gather, gathered_shape},
    {check_scatter, draw_scatter, same_shape},
    {check_constant, draw_constant, nullptr},
};

// A graph's running values keep their elements while the size stays.
void set_input_size(Draft& draft, size_t axis, int64_t size) {
  if (draft.shape()[axis] != size) draft.set_size(0, axis, size);
}

int64_t draw_zero_point(const Draft& draft, DType type, bool is_unsigned) {
  if (draft.plain) return 0;
  if (type == DType::int8) return draft.random->between(-128, 127);
  return type == DType::int16 && is_unsigned ? draft.random->pick({0, 32768}) : 0;
}

}  // namespace

const Recipe* find_recipe(const OpDecl& decl) {
  const auto* found = std::ranges::find(kRecipes, decl.check, &Recipe::check);
  return found == std::end(kRecipes) ? nullptr : found;
}

std::vector<WindowAxis> windows_of(const Draft& draft) {
  if (draft.attributes.stride.empty()) return {};
  const Operand operands[] = {{draft.type(), &draft.inputs.front()},
                              {draft.type(), &draft.inputs[draft.inputs.size() > 1 ? 1 : 0]}};
  return window_axes(draft.op(), draft.attributes, operands, operands[0]);
}

void set_window(Draft& draft, size_t axis, const WindowAxis& window) {
  Attributes& a = draft.attributes;
  set_input_size(draft, axis + 1, window.input);
  if (a.kernel.empty()) {
    draft.set_size(1, axis + (draft.op() == Op::depthwise_conv2d ? 0 : 1), window.kernel);
  } else {
    a.kernel[axis] = static_cast<int32_t>(window.kernel);
  }
  if (!a.dilation.empty()) a.dilation[axis] = static_cast<int32_t>(window.dilation);
  a.stride[axis] = static_cast<int32_t>(window.stride);
  a.pad[2 * axis] = static_cast<int32_t>(window.pad_before);
  a.pad[2 * axis + 1] = static_cast<int32_t>(window.pad_after);
}

int64_t travel_of(const WindowAxis& window) {
  const int64_t padding = window.pad_before + window.pad_after;
  if (window.transposed) return (window.input - 1) * window.stride + padding + window.kernel - 1;
  return window.input - 1 + padding - (window.kernel - 1) * window.dilation;
}

void set_resize_axis(Draft& draft, size_t axis, const ResizeAxis& resize) {
  set_input_size(draft, axis + 1, resize.input);
  draft.set_value(1, 2 * axis, resize.numerator);
  draft.set_value(1, 2 * axis + 1, resize.denominator);
  draft.set_value(2, axis, resize.offset);
  draft.set_value(3, axis, resize.border);
}

void draw_scales(Draft& draft) {
  const Attributes& a = draft.attributes;
  Random& random = *draft.random;
  const Tensor& input = draft.inputs[0];
  const DType output = draft.outputs[0].type();
  const int64_t width = bit_width(input.type());
  const int64_t input_bits = input.has_value() && width > 8
                                 ? std::bit_width(static_cast<uint64_t>(largest_magnitude(input))) + 1
                                 : random.between(std::min<int64_t>(width, 12), width);
  const int multiplier_bits = a.scale32 ? 31 : 15;
  Shape multipliers;
  Shape shifts;
  for (int64_t channel = a.per_channel && input.rank() > 0 ? input.shape().back() : 1; channel > 0;
       --channel) {
    multipliers.push_back(
        random.between(int64_t{1} << (multiplier_bits - 1), (int64_t{1} << multiplier_bits) - 1));
    // Most results land inside the output's range, and a few are clipped.
    const int64_t shift =
        multiplier_bits + input_bits - std::min(bit_width(output), 24) + random.between(-1, 1);
    shifts.push_back(std::clamp<int64_t>(shift, a.scale32 ? input_bits + 1 : kMinScaleShift, kMaxScaleShift));
  }
  draft.inputs[1] =
      Tensor::of(a.scale32 ? DType::int32 : DType::int16, {std::ssize(multipliers)}, multipliers);
  draft.set_values(2, shifts);
  draft.set_values(3, {draw_zero_point(draft, draft.type(), a.input_unsigned)});
  draft.set_values(4, {draw_zero_point(draft, output, a.output_unsigned)});
}

void set_clamp_bounds(Draft& draft, double min, double max) {
  draft.attributes.min_val = encode_scalar(draft.type(), min);
  draft.attributes.max_val = encode_scalar(draft.type(), max);
}

}  // namespace tosakit::verif
