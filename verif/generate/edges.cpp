#include <algorithm>

#include "core/scaling.h"
#include "graph/operator_checks.h"
#include "kernels/math.h"
#include "verif/data/dot_product_sets.h"
#include "verif/data/values.h"
#include "verif/generate/recipes.h"
#include "verif/generate/variations.h"

namespace tosakit::verif {
namespace {

constexpr Level kLevel = kLevel8K;

size_t rank_of(const Draft& draft) { return draft.inputs.empty() ? 0 : draft.shape().size(); }
size_t window_count(const Draft& draft) { return draft.attributes.stride.size(); }
bool broadcasts(const Draft& draft) { return draft.is_elementwise() && draft.data_inputs() > 1; }

// Shapes.

bool single_element(Draft& draft, size_t) {
  if (draft.inputs.empty()) return false;
  draft.redraw(Shape(rank_of(draft), 1));
  return true;
}

// Longer than any vector unit's lanes, and no multiple of them.
bool long_rows(Draft& draft, size_t) {
  if (draft.inputs.empty() || draft.checked_by(check_fft)) return false;
  Shape shape(rank_of(draft), 2);
  shape.back() = window_count(draft) > 0 ? 67 : 131;
  draft.redraw(shape);
  draft.attributes.axis = draft.checked_by(check_concat) ? draft.attributes.axis : std::ssize(shape) - 1;
  return true;
}

// Each input along each axis, then each input along all axes, then the first two along different ones.
bool broadcast(Draft& draft, size_t form) {
  const size_t input = form / 4;
  if (!broadcasts(draft) || (form < 12 && input >= draft.data_inputs())) return false;
  draft.redraw({3, 4, 5}, true);
  if (form == 12) {
    draft.set_shape(0, {3, 1, 5});
    draft.set_shape(1, {1, 4, 1});
  } else if (form % 4 == 3) {
    draft.set_shape(input, {1, 1, 1});
  } else {
    draft.set_size(input, form % 4, 1);
  }
  return true;
}

// Where the inputs come from.

bool constants(Draft& draft, size_t) {
  draft.binding = Binding::all;
  return !draft.inputs.empty();
}

bool weights_as_inputs(Draft& draft, size_t) {
  draft.binding = Binding::fewest;
  return draft.checked_by(check_convolution);
}

bool dynamic(Draft& draft, size_t) {
  draft.binding = Binding::dynamic;
  return draft.data_inputs() < draft.inputs.size() && draft.inputs.back().type() != DType::shape;
}

bool same_input(Draft& draft, size_t) {
  if (!broadcasts(draft) || draft.inputs[1].type() != draft.type()) return false;
  draft.redraw(draft.shape(), true);
  draft.binding = Binding::same_input;
  // These meet every REQUIRE as they are.
  draft.inputs[0] = uniform_values(draft.inputs[0], draft.type() == DType::boolean ? 0 : 1, 7, *draft.random);
  draft.inputs[1] = {draft.type(), draft.shape(), Buffer::copy_of(draft.inputs[0].bytes())};
  return true;
}

// Attributes.

bool flag(Draft& draft, size_t form) {
  if (form / 2 >= draft.decl->attributes.size() || draft.checked_by(check_rescale)) return false;
  const auto* member = std::get_if<bool Attributes::*>(&draft.decl->attributes[form / 2].member);
  if (member != nullptr) draft.attributes.*(*member) = form % 2 == 1;
  return member != nullptr;
}

bool zero_points(Draft& draft, size_t form) {
  size_t found = 0;
  for (size_t input = 0; input < draft.inputs.size(); ++input) {
    if (draft.is_zero_point(input) && draft.inputs[input].type() == DType::int8)
      draft.set_values(input, {(form >> found++) % 2 == 0 ? -128 : 127});
  }
  return found > 0 && form >> found == 0;
}

bool broadcast_bias(Draft& draft, size_t) {
  if (draft.checked_by(check_convolution)) draft.set_shape(2, {1});
  return draft.checked_by(check_convolution);
}

// Gives the input the size that leads to `window.output`, or the nearest that is legal.
bool fit_window(Draft& draft, size_t axis, WindowAxis window) {
  window.transposed = draft.op() == Op::transpose_conv2d;
  const bool is_pool = !draft.attributes.kernel.empty();
  if (window.dilation > 1 && draft.attributes.dilation.empty()) return false;
  if (std::min(window.pad_before, window.pad_after) < 0 && !window.transposed) return false;
  if (std::max(window.pad_before, window.pad_after) >= window.kernel && is_pool) return false;
  window.input = window.transposed ? window.output : 1;
  if (!window.transposed) window.input += (window.output - 1) * window.stride - travel_of(window);
  while (window.input < 1) window.input += window.stride;
  set_window(draft, axis, window);
  return true;
}

bool window(Draft& draft, size_t form) {
  constexpr WindowAxis kWindows[] = {
      {.output = 4},
      {.output = 1, .kernel = 4},
      {.output = 4, .kernel = 3, .pad_before = 1, .pad_after = 1},
      {.output = 4, .kernel = 3, .pad_before = 2},
      {.output = 3, .kernel = 3, .stride = 2, .pad_after = 2},
      {.output = 3, .kernel = 2, .stride = 3},
      {.output = 3, .kernel = 2, .dilation = 3, .pad_before = 1},
      {.output = 6, .kernel = 2, .pad_before = 2, .pad_after = 3},
      {.output = 4, .kernel = 3, .stride = 2, .pad_before = -2, .pad_after = -1},
  };
  bool fits = window_count(draft) > 0;
  for (size_t axis = 0; axis < window_count(draft); ++axis) fits &= fit_window(draft, axis, kWindows[form]);
  return fits;
}

bool window_limit(Draft& draft, size_t form) {
  constexpr WindowAxis kWindows[] = {
      {.output = 2, .kernel = kLevel.max_kernel},
      {.output = 2, .kernel = 2, .stride = kLevel.max_stride},
      {.output = 2, .kernel = 2, .dilation = kLevel.max_kernel / 2},
      {.output = 2, .stride = kLevel.max_stride, .pad_before = kLevel.max_kernel},
  };
  const size_t axis = form / std::size(kWindows);
  if (axis >= window_count(draft)) return false;
  // A transposed kernel of that size would be multiplied at each of as many positions.
  if (form % std::size(kWindows) == 0 && draft.op() == Op::transpose_conv2d) return false;
  draft.redraw(Shape(rank_of(draft), 1), true);
  return fit_window(draft, axis, kWindows[form % std::size(kWindows)]);
}

// The sums pass 2^24, which fp32 would round, and for int16 they pass 2^32.
bool deep_sum(Draft& draft, size_t) {
  if (!draft.is_dot_product() || is_float(draft.type()) || draft.op() == Op::reduce_sum) return false;
  Shape shape(rank_of(draft), 2);
  const bool sums_channels = draft.op() != Op::avg_pool2d && draft.op() != Op::depthwise_conv2d;
  if (sums_channels) shape.back() = 1031;
  draft.redraw(shape, true);
  for (size_t axis = 0; axis < window_count(draft); ++axis)
    fit_window(draft, axis, {.kernel = sums_channels ? 1 : 33});
  zero_points(draft, 3);
  draft.data = Data::lowest;
  return true;
}

bool fft_size(Draft& draft, size_t form) {
  constexpr int64_t kSizes[][2] = {{1, 16}, {16, 1}, {2, 2}, {4, 64}};
  if (draft.checked_by(check_fft)) draft.redraw({2, kSizes[form][0], kSizes[form][1]});
  return draft.checked_by(check_fft);
}

bool fft_limit(Draft& draft, size_t) {
  if (draft.checked_by(check_fft)) draft.redraw({1, 1, kLevel.max_kernel});
  return draft.checked_by(check_fft);
}

bool set_resize(Draft& draft, const ResizeAxis& resize, size_t form) {
  if (!draft.checked_by(check_resize)) return false;
  draft.redraw({1, 2, 2, 2}, true);
  // For integers, the types decide the mode.
  if (is_float(draft.type()))
    draft.attributes.mode = form % 4 < 2 ? ResizeMode::nearest : ResizeMode::bilinear;
  set_resize_axis(draft, form % 2, resize);
  return form % 4 < 2 || is_float(draft.type());
}

bool resize(Draft& draft, size_t form) {
  // Half-pixel centres, a tie for NEAREST, then the ends of the scale, offset and border.
  constexpr ResizeAxis kResizes[] = {{4, 4, 2, -1, 1}, {5, 2, 1},         {31, 1, 15},       {5, 2048, 1024},
                                     {4, 3, 1, -3, 2}, {20, 2, 1, 31, 0}, {20, 2, 1, 0, -32}};
  return set_resize(draft, kResizes[form / 4], form);
}

bool resize_limit(Draft& draft, size_t form) {
  return set_resize(draft, form < 4 ? ResizeAxis{2, kLevel.max_scale} : ResizeAxis{16383}, form);
}

bool list_size(Draft& draft, size_t count) {
  if (!draft.checked_by(check_concat)) return false;
  draft.redraw({2, 2}, true);
  draft.inputs.resize(count, draft.inputs[0]);
  return true;
}

bool permutation(Draft& draft, size_t form) {
  if (!draft.checked_by(check_transpose)) return false;
  draft.redraw({2, 3, 5});
  draft.attributes.perms = {0, 1, 2};
  for (size_t i = 0; i < form; ++i) std::ranges::next_permutation(draft.attributes.perms);
  return true;
}

// Padding, slicing and tiling that change nothing.
bool unchanged(Draft& draft, size_t) {
  const size_t rank = rank_of(draft);
  if (draft.checked_by(check_pad)) {
    draft.set_values(1, Shape(2 * rank, 0));
  } else if (draft.checked_by(check_tile)) {
    draft.set_values(1, Shape(rank, 1));
  } else if (draft.checked_by(check_slice)) {
    draft.set_values(1, Shape(rank, 0));
    draft.set_values(2, draft.shape());
  } else {
    return false;
  }
  return true;
}

bool reshape_rank(Draft& draft, size_t form) {
  if (!draft.checked_by(check_reshape)) return false;
  draft.redraw(form == 0 ? Shape{1, 1} : Shape{6, 4});
  draft.set_values(1, form == 0 ? Shape() : Shape{2, 1, 3, 2, 1, 2});
  return true;
}

bool scatter_all(Draft& draft, size_t) {
  if (!draft.checked_by(check_scatter)) return false;
  for (const size_t input : {1, 2}) draft.set_size(input, 1, draft.shape()[1]);
  return true;
}

bool rescale_mode(Draft& draft, size_t form) {
  constexpr RoundingMode kModes[] = {RoundingMode::single_round, RoundingMode::inexact_round,
                                     RoundingMode::double_round};
  if (!draft.checked_by(check_rescale)) return false;
  draft.redraw({4, 6, 5});
  Attributes& a = draft.attributes;
  a.per_channel = form % 2 == 1;
  a.scale32 = form % 4 >= 2;
  a.rounding_mode = kModes[form / 4];
  draw_scales(draft);
  return a.scale32 ? draft.type() != DType::int48 : a.rounding_mode != RoundingMode::double_round;
}

bool rescale_unsigned(Draft& draft, size_t form) {
  if (!draft.checked_by(check_rescale) || bit_width(draft.type()) > 16 ||
      bit_width(draft.outputs[0].type()) > 16)
    return false;
  draft.redraw({8, 16});
  draft.attributes.input_unsigned = form < 2;
  draft.attributes.output_unsigned = form >= 2;
  draw_scales(draft);
  const size_t zero_point = form < 2 ? 3 : 4;
  draft.set_values(zero_point, {form % 2 == 0 ? 0 : range_of(draft.inputs[zero_point].type()).min});
  return true;
}

// Powers of two, where results tie and where the two roundings part, then the ends of the operands.
bool rescale_scale(Draft& draft, size_t form) {
  if (!draft.checked_by(check_rescale)) return false;
  draft.redraw({8, 16}, true);
  const int bits = draft.attributes.scale32 ? 31 : 15;
  const int32_t half = 1 << (bits - 1);
  const int32_t most = half + (half - 1);
  const Scale scales[] = {{half, bits},           {half, bits + 1},       {half, bits + 1}, {half / 2, bits},
                          {most, kMinScaleShift}, {most, kMaxScaleShift}, {0, 20}};
  draft.set_values(1, {scales[form].multiplier});
  draft.set_values(2, {scales[form].shift});
  if (form >= 4) draft.data = Data::special;
  if (form != 2 && form != 3) return true;
  draft.attributes.rounding_mode = RoundingMode::double_round;
  return draft.attributes.scale32;
}

// Data.

// In one form for each NaN mode and each rounding, where the operator has them.
bool special(Draft& draft, size_t form) {
  // One infinity would void a float RESIZE's bound, and an FFT has no exact sums.
  if (draft.inputs.empty() || draft.checked_by(check_fft) ||
      (draft.op() == Op::resize && is_float(draft.type())))
    return false;
  const auto count = std::ssize(special_values(draft.inputs[draft.data_inputs() - 1].type()));
  if (draft.is_elementwise()) {
    const Shape squares[] = {{count}, {count, count}, {4, count}};
    draft.redraw(squares[draft.data_inputs() - 1]);
    for (size_t input = 1; input < draft.data_inputs(); ++input) draft.set_shape(input, draft.shape());
  } else if (window_count(draft) == 0) {
    draft.redraw(rank_of(draft) == 3 ? Shape{4, 5, 6} : draft.shape());
  }
  draft.data = draft.is_elementwise() ? Data::pairs : Data::special;
  Attributes& a = draft.attributes;
  a.local_bound = true;
  a.round = form == 1;
  a.nan_mode = form == 1 && is_float(draft.type()) ? NanMode::ignore : NanMode::propagate;
  return form == 0 || draft.decl->has_attribute("round") ||
         (draft.decl->has_attribute("nan_mode") && is_float(draft.type()));
}

bool mostly_nan(Draft& draft, size_t form) {
  draft.data = Data::mostly_nan;
  draft.attributes.nan_mode = form == 0 ? NanMode::propagate : NanMode::ignore;
  return draft.decl->has_attribute("nan_mode") && is_float(draft.type());
}

bool mul_shift(Draft& draft, size_t form) {
  constexpr int64_t kShifts[] = {0, 1, 16, 31, 32, 63};
  if (!draft.checked_by(check_mul) || draft.type() != DType::int32) return false;
  special(draft, 0);
  draft.set_values(2, {kShifts[form]});
  return true;
}

bool clamp_bounds(Draft& draft, size_t form) {
  if (!draft.checked_by(check_clamp)) return false;
  special(draft, 0);
  const std::pair<double, double> bounds[] = {
      limits_of(draft.type()), {3, 3}, {0, 6}, {-math::kInfinity, math::kInfinity}};
  if (form == 3 && !is_float(draft.type())) return false;
  set_clamp_bounds(draft, bounds[form].first, bounds[form].second);
  return true;
}

bool wide(Draft& draft, size_t) {
  if (!draft.is_elementwise() || !is_float(draft.inputs[draft.data_inputs() - 1].type())) return false;
  draft.redraw({16, 32});
  draft.data = Data::wide;
  return true;
}

bool exhaustive(Draft& draft, size_t) {
  if (!draft.is_elementwise() || draft.data_inputs() > 1 || bit_width(draft.type()) > 16 ||
      is_mx(draft.type()))
    return false;
  const int64_t width = draft.in_blocks() ? kBlockLength : 2;
  draft.redraw({(int64_t{1} << bit_width(draft.type())) / width, width});
  draft.data = Data::exhaustive;
  return true;
}

bool data_set(Draft& draft, size_t form) {
  if (!draft.is_dot_product() || !is_float(draft.type())) return false;
  Shape shape(rank_of(draft), rank_of(draft) == 5 ? 4 : 8);
  shape.front() = 1;
  shape.back() = window_count(draft) > 0 ? 8 : 32;
  draft.redraw(shape, draft.checked_by(check_batched_matmul));
  if (draft.op() == Op::matmul_t) draft.set_size(1, 1, 32);
  if (draft.op() == Op::reduce_sum) draft.attributes.axis = 1 + static_cast<int32_t>(form % 2);
  if (draft.op() == Op::matmul) draft.set_size(1, 2, 32);
  Draft one_batch = draft;
  one_batch.settle();
  const size_t batched_inputs = window_count(draft) > 0 ? 1 : draft.data_inputs();
  for (size_t input = 0; input < batched_inputs; ++input)
    draft.set_size(input, 0, divide_up(kMinDotProducts, one_batch.outputs[0].size()));
  draft.data = Data::dot_product_set;
  draft.data_set = static_cast<int>(form);
  return true;
}

// Every bit of the input counts, so it has the special values.
bool unsigned_cast(Draft& draft, size_t) {
  if (!draft.checked_by(check_cast)) return false;
  special(draft, 0);
  return draft.attributes.input_unsigned = true;
}

constexpr Variation kEdges[] = {
    {"single_element", 1, single_element},
    {"long_rows", 1, long_rows},
    {"broadcast", 13, broadcast},
    {"constants", 1, constants},
    {"weights_as_inputs", 1, weights_as_inputs},
    {"dynamic", 1, dynamic},
    {"same_input", 1, same_input},
    {"flag", 10, flag},
    {"zero_points", 4, zero_points},
    {"broadcast_bias", 1, broadcast_bias},
    {"window", 9, window},
    {"deep_sum", 1, deep_sum},
    {"size", 4, fft_size},
    {"scale", 28, resize},
    {"one_input", 1, [](Draft& draft, size_t) { return list_size(draft, 1); }},
    {"perms", 6, permutation},
    {"unchanged", 1, unchanged},
    {"output_rank", 2, reshape_rank},
    {"every_row", 1, scatter_all},
    {"mode", 12, rescale_mode},
    {"unsigned", 4, rescale_unsigned},
    {"scale", 7, rescale_scale},
    {"unsigned", 1, unsigned_cast},
    {"special", 2, special},
    {"mostly_nan", 2, mostly_nan},
    {"shift", 6, mul_shift},
    {"bounds", 4, clamp_bounds},
    {"wide", 1, wide},
    {"exhaustive", 1, exhaustive},
    {"data_set", kDotProductSets, data_set},
};

constexpr Variation kLimits[] = {
    {"window_limit", 12, window_limit},
    {"size_limit", 1, fft_limit},
    {"scale_limit", 8, resize_limit},
    {"list_limit", 1, [](Draft& draft, size_t) { return list_size(draft, kLevel.max_tensor_list_size); }},
};

}  // namespace

std::span<const Variation> edges() { return kEdges; }
std::span<const Variation> limits() { return kLimits; }

}  // namespace tosakit::verif
