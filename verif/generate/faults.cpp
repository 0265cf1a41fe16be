// A fault that leaves the output's formula meaningful is made before the draft is settled, so that the output
// agrees with it. A system that lacks the one check then finds nothing else to reject.
#include <algorithm>

#include "graph/operator_checks.h"
#include "kernels/math.h"
#include "verif/data/values.h"
#include "verif/generate/recipes.h"
#include "verif/generate/variations.h"

namespace tosakit::verif {
namespace {

using enum Rule;

constexpr size_t kAxes = 5;
constexpr size_t kOperands = 5;

// Any value that the tensor has is repeated to fill the new shape.
void recast(Tensor& tensor, DType type, Shape shape) {
  const Tensor like(type, std::move(shape));
  const auto value_at = [&](int64_t i) {
    const double value = tensor.real_at(i % tensor.size());
    return type == DType::boolean && value != 0 ? 1 : value;
  };
  tensor = tensor.has_value() && tensor.size() > 0 ? tabulate(like, value_at) : like;
}

bool add_axis(Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.push_back(1);
  recast(tensor, tensor.type(), shape);
  return true;
}

bool grow(Tensor& tensor, size_t axis, int64_t amount = 1) {
  Shape shape = tensor.shape();
  if (axis >= shape.size()) return false;
  shape[axis] += amount;
  recast(tensor, tensor.type(), shape);
  return true;
}

// Operands, by the declaration alone.

bool operand_list(Draft& draft, size_t form) {
  draft.settle();
  if (form == 0 && !draft.inputs.empty()) draft.inputs.pop_back();
  if (form == 1) draft.inputs.emplace_back(DType::int8, Shape{1});
  if (form == 2) draft.outputs.push_back(draft.outputs[0]);
  return true;
}

bool input_rank(Draft& draft, size_t input) {
  draft.settle();
  // A file gives a shape operand no rank of its own.
  return input < draft.inputs.size() && draft.inputs[input].type() != DType::shape &&
         add_axis(draft.inputs[input]);
}

bool rank_zero(Draft& draft, size_t) {
  if (draft.inputs.empty()) return false;
  draft.settle();
  for (size_t input = 0; input < draft.data_inputs(); ++input) draft.set_shape(input, {});
  draft.outputs[0] = {draft.outputs[0].type(), {}};
  draft.attributes.axis = 0;
  return draft.decl->inputs[0].rank.max == RankRange::kUnbounded;
}

// Beyond every level, for the operators whose ranks have no other bound.
bool huge_rank(Draft& draft, size_t) {
  if (draft.decl->family == Family::data_node) draft.redraw(Shape(kLevelNone.max_rank + 1, 1), true);
  return draft.decl->family == Family::data_node;
}

bool input_size(Draft& draft, size_t form) {
  draft.settle();
  const size_t input = 1 + form / kAxes;
  // A smaller size does not change what a broadcast gives.
  const bool shrinks = draft.is_elementwise() && input < draft.data_inputs();
  if (shrinks && form % kAxes != 2) return false;
  return input < draft.inputs.size() && grow(draft.inputs[input], form % kAxes, shrinks ? -1 : 1);
}

bool output_axis(Draft& draft, size_t output) {
  draft.settle();
  return output < draft.outputs.size() && add_axis(draft.outputs[output]);
}

bool output_size(Draft& draft, size_t form) {
  draft.settle();
  if (draft.is_elementwise() && form != 0) return false;
  return form / kAxes < draft.outputs.size() && grow(draft.outputs[form / kAxes], form % kAxes);
}

// Broadcasting stretches inputs, never the result.
bool stretched_output(Draft& draft, size_t) {
  if (!draft.is_elementwise()) return false;
  draft.settle();
  for (size_t input = 0; input < draft.data_inputs(); ++input) draft.set_size(input, 1, 1);
  return true;
}

bool swapped_output(Draft& draft, size_t) {
  if (!draft.checked_by(check_reshape) && !draft.checked_by(check_transpose)) return false;
  draft.settle();
  Shape shape = draft.outputs[0].shape();
  std::swap(shape[0], shape[1]);
  recast(draft.outputs[0], draft.type(), shape);
  return true;
}

bool empty_tensor(Draft& draft, size_t) {
  if (draft.inputs.empty())
    return draft.type() != DType::shape && grow(draft.outputs[0], 0, -draft.outputs[0].shape()[0]);
  const size_t batched_inputs = draft.checked_by(check_convolution) ? 1 : draft.data_inputs();
  for (size_t input = 0; input < batched_inputs; ++input) draft.set_size(input, 0, 0);
  if (draft.checked_by(check_reshape)) draft.set_value(1, 0, 0);
  return true;
}

// Of all that have the first operand's type, to the first type that the operator has no row for.
bool unsupported_type(Draft& draft, size_t) {
  using enum DType;
  draft.settle();
  const DType from = draft.inputs.empty() ? draft.type() : draft.row->types[0];
  for (const DType to : {int8, int16, int32, fp32, boolean, int48, shape}) {
    if (to == from ||
        std::ranges::count(draft.decl->type_rows, to, [](const TypeRow& row) { return row.types[0]; }) > 0)
      continue;
    for (auto* tensors : {&draft.inputs, &draft.outputs}) {
      for (Tensor& tensor : *tensors) {
        if (tensor.type() == from) recast(tensor, to, to == shape ? Shape{2} : tensor.shape());
      }
    }
    if (draft.checked_by(check_clamp)) set_clamp_bounds(draft, 0, 1);
    return true;
  }
  return false;
}

// Of one operand, to a type that no row of a later specification is likely to mix with the others.
bool mixed_type(Draft& draft, size_t form) {
  draft.settle();
  if (form > draft.inputs.size() || draft.inputs.empty()) return false;
  Tensor& tensor = form == 0 ? draft.outputs[0] : draft.inputs[form - 1];
  if (tensor.type() == DType::shape) return false;
  recast(tensor, tensor.type() == DType::boolean ? DType::int8 : DType::boolean, tensor.shape());
  return true;
}

bool accumulator_type(Draft& draft, size_t) {
  draft.attributes.acc_type = is_float(draft.type()) ? DType::int32 : DType::int16;
  return draft.decl->has_attribute("acc_type");
}

bool attribute(Draft& draft, size_t index) {
  if (index >= draft.decl->attributes.size()) return false;
  draft.settle();
  return std::visit(
      [&]<class T>(T Attributes::*member) {
        T& value = draft.attributes.*member;
        if constexpr (std::is_same_v<T, Ints>) value.push_back(1);
        if constexpr (std::is_same_v<T, Bytes>) value.clear();
        if constexpr (std::is_enum_v<T> && !std::is_same_v<T, DType>) value = static_cast<T>(9);
        return true;
      },
      draft.decl->attributes[index].member);
}

bool axis(Draft& draft, size_t form) {
  draft.settle();
  draft.attributes.axis = form == 0 ? -1 : static_cast<int32_t>(draft.shape().size());
  return true;
}

bool zero_point(Draft& draft, size_t input) {
  if (input >= draft.inputs.size() || !draft.is_zero_point(input)) return false;
  draft.set_values(input, {1});
  return true;
}

bool no_data(Draft& draft, size_t) {
  draft.outputs[0].release();
  return true;
}

// Windows.

// `form` counts the axes, twice each if the change has two sides.
template <void (*kChange)(WindowAxis&, bool after), size_t kSides = 1>
bool window(Draft& draft, size_t form) {
  std::vector<WindowAxis> windows = windows_of(draft);
  if (form / kSides >= windows.size()) return false;
  WindowAxis& changed = windows[form / kSides];
  kChange(changed, form % kSides == 1);
  if (changed.stride < 1) draft.settle();
  set_window(draft, form / kSides, changed);
  return true;
}

int64_t& pad_of(WindowAxis& window, bool after) { return after ? window.pad_after : window.pad_before; }
void pad_below_zero(WindowAxis& window, bool after) {
  pad_of(window, after) = window.transposed ? -window.kernel : -1;
}
void pad_as_kernel(WindowAxis& window, bool after) { pad_of(window, after) = window.kernel; }
void zero_stride(WindowAxis& window, bool) { window.stride = 0; }
void zero_dilation(WindowAxis& window, bool) { window.dilation = 0; }
void zero_kernel(WindowAxis& window, bool) { window.kernel = 0; }
void uneven_stride(WindowAxis& window, bool) { window.stride = travel_of(window) + 1; }

// Particular operators.

bool negative_padding(Draft& draft, size_t form) {
  if (draft.checked_by(check_pad)) draft.set_value(1, 2 + form, -1);
  return draft.checked_by(check_pad);
}

bool fft_size(Draft& draft, size_t form) {
  for (size_t input = 0; input < draft.inputs.size(); ++input) draft.set_size(input, 1 + form, 6);
  return true;
}

bool clamp_bounds(Draft& draft, size_t form) {
  if (form > 0 && !is_float(draft.type())) return false;
  set_clamp_bounds(draft, form == 1 ? math::kNan : 2, form == 2 ? math::kNan : 1);
  return true;
}

bool no_inputs(Draft& draft, size_t) {
  draft.settle();
  draft.inputs.clear();
  return true;
}

bool reshape_count(Draft& draft, size_t) {
  if (draft.checked_by(check_reshape)) draft.set_values(1, {draft.inputs[0].size() + 1});
  return draft.checked_by(check_reshape);
}

bool slice(Draft& draft, size_t form) {
  draft.settle();
  const int64_t room = draft.shape()[1] - draft.inputs[2].integer_at(1);
  const int64_t values[] = {-1, room + 1, 0};
  draft.set_value(form < 2 ? 1 : 2, 1, values[form]);
  return true;
}

bool perms(Draft& draft, size_t form) {
  draft.set_shape(0, {2, 2, 2});
  draft.settle();
  const int32_t values[] = {-1, 3, draft.attributes.perms[1]};
  draft.attributes.perms[0] = values[form];
  return true;
}

bool resize(Draft& draft, size_t form) {
  constexpr ResizeAxis kResizes[] = {{16384, 1, 3}, {8193, 2, 1},   {2, 2049, 2049},    {17, 1, 16},
                                     {3, 1, 1, -2}, {20, 1, 1, 16}, {20, 1, 1, 0, -17}, {3, 1, 1, 0, 1},
                                     {4, 1, 2},     {1, 0, 1},      {1, 1, 0}};
  if (!draft.checked_by(check_resize)) return false;
  draft.redraw({1, 1, 1, 1}, true);
  if (kResizes[form / 2].denominator == 0) draft.settle();
  set_resize_axis(draft, form % 2, kResizes[form / 2]);
  return true;
}

bool rescale_mode(Draft& draft, size_t form) {
  Attributes& a = draft.attributes;
  a.input_unsigned = form == 0 || form == 2;
  a.output_unsigned = form == 1 || form == 2;
  if (form == 3) a.scale32 = true;
  if (form == 4) std::tie(a.scale32, a.rounding_mode) = std::pair(false, RoundingMode::double_round);
  if (form == 5) draft.set_shape(0, {});
  a.per_channel = form == 5;
  draw_scales(draft);
  return true;
}

bool unsigned_zero_point(Draft& draft, size_t form) {
  return rescale_mode(draft, form) && zero_point(draft, 3 + form);
}

// The 1.1 draft's.

// Every operand that has the blocks loses the same half of one.
bool partial_blocks(Draft& draft, size_t) {
  if (!draft.in_blocks()) return false;
  draft.settle();
  draft.binding = Binding::fewest;  // No file could hold such a constant's scales.
  const int64_t length = (draft.inputs.empty() ? draft.outputs[0] : draft.inputs[0]).shape().back();
  for (auto* tensors : {&draft.inputs, &draft.outputs}) {
    for (Tensor& tensor : *tensors) {
      if (tensor.rank() == 0 || tensor.shape().back() != length) continue;
      tensor.release();
      grow(tensor, tensor.rank() - 1, -kBlockLength / 2);
    }
  }
  return true;
}

bool split_blocks(Draft& draft, size_t) {
  if (!draft.in_blocks()) return false;
  draft.redraw({2, 2 * kBlockLength, 2 * kBlockLength}, true);
  draft.attributes.perms = {0, 2, 1};
  if (!draft.checked_by(check_slice)) return true;
  draft.set_values(1, {0, 0, 1});
  draft.set_values(2, {1, 1, kBlockLength});
  return true;
}

bool unsigned_input(Draft& draft, size_t) { return draft.attributes.input_unsigned = true; }

bool no_rows(Draft& draft, size_t) {
  draft.settle();
  draft.set_values(draft.inputs.size() - 1, {0});
  return true;
}

constexpr Variation kFaults[] = {
    {"list", 3, operand_list, {operand_count}, true},
    {"input_rank", kOperands, input_rank, {operand_rank, broadcast_rank, concat_rank}, true},
    {"huge", 1, huge_rank, {operand_rank}},
    {"scalar", 1, rank_zero, {operand_rank}},
    {"input_size",
     kAxes* kOperands,
     input_size,
     {operand_shape, broadcast_dimension, bias_size, concat_dimension, slice_length},
     true},
    {"output_rank", 2, output_axis, {operand_rank, output_rank}, true},
    {"output_size",
     2 * kAxes,
     output_size,
     {output_shape, wrong_output_size, reduced_axis_not_one, concat_sum, Rule::element_count},
     true},
    {"stretched", 1, stretched_output, {output_shape}},
    {"swapped", 1, swapped_output, {output_shape}},
    {"empty", 1, empty_tensor, {dimension_below_one}},
    {"unsupported", 1, unsupported_type, {operand_type}, true},
    {"mixed", 1 + kOperands, mixed_type, {operand_type}, true},
    {"accumulator", 1, accumulator_type, {operand_type}},
    {"attribute", 5, attribute, {attribute_length, attribute_value}, true},
    {"axis", 2, axis, {axis_out_of_range}},
    {"input", kOperands, zero_point, {input_zero_point, weight_zero_point, output_zero_point}},
    {"no_data", 1, no_data, {constant_data}},
    {"side", 6, window<pad_below_zero, 2>, {negative_pad, crop_covers_kernel}},
    {"side", 6, window<pad_as_kernel, 2>, {pad_covers_kernel}},
    {"axis", 3, window<zero_stride>, {stride_below_one}},
    {"axis", 3, window<zero_dilation>, {dilation_below_one}},
    {"axis", 3, window<zero_kernel>, {kernel_below_one}},
    {"axis", 3, window<uneven_stride>, {inexact_output_size}},
    {"side", 2, negative_padding, {negative_pad}},
    {"axis", 2, fft_size, {not_power_of_two}},
    {"bounds", 3, clamp_bounds, {clamp_bounds_order, clamp_bound_nan}},
    {"list", 1, no_inputs, {concat_empty}},
    {"shape", 1, reshape_count, {Rule::element_count}},
    {"slice", 3, slice, {slice_negative_start, slice_past_end, slice_empty}},
    {"perms", 3, perms, {perms_out_of_range, perms_repeated}},
    {"scale",
     16,
     resize,
     {resize_too_large, resize_numerator, resize_downscale, resize_offset, resize_border}},
    {"step", 22, resize, {inexact_output_size, resize_scale_not_positive}},
    {"unsigned",
     3,
     rescale_mode,
     {both_unsigned, unsigned_input_wide_output, wide_input_unsigned_output, wide_input_unsigned,
      wide_output_unsigned}},
    {"mode", 6, rescale_mode, {scale32_with_int48, double_round_without_scale32, per_channel_rank_zero}},
    {"unsigned", 2, unsigned_zero_point, {uint16_input_zero_point, uint16_output_zero_point}},
    {"half_block", 1, partial_blocks, {partial_block}},
    {"last_axis", 1, split_blocks, {split_block}},
    {"unsigned", 1, unsigned_input, {unsigned_non_integer}},
    {"no_rows", 1, no_rows, {row_count_below_one}},
};

}  // namespace

std::span<const Variation> faults() { return kFaults; }

}  // namespace tosakit::verif
