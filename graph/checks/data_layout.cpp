// Checks of the operators that move elements without changing them.
#include <algorithm>

#include "core/block_scale.h"
#include "graph/checker.h"
#include "graph/operator_checks.h"

namespace tosakit {
namespace {

void expect_same_count(const Checker& spec) {
  const int64_t input = spec.inputs[0].tensor->size();
  const int64_t output = spec.outputs[0].tensor->size();
  spec.error_if(input != output, Rule::element_count, "{} and {}", input, output);
}

// For the operators that may move values and their scales as two tensors.
void check_moved_scales(const Checker& spec) {
  if (spec.outputs.size() == 1) return;
  spec.expect_scales_after(0);
  spec.expect_whole_blocks("output", spec.outputs[0].shape());
  spec.expect_output_shape(scale_shape(spec.outputs[0].shape()), 1);
}

// MLIR lets one dimension be -1, for whatever remains, and its serializer passes that on.
Shape reshaped(const Checker& spec, Shape shape) {
  const auto remainder = std::ranges::find(shape, -1);
  if (remainder == shape.end()) return shape;
  *remainder = 1;
  *remainder = spec.inputs[0].tensor->size() / std::max<int64_t>(element_count(shape), 1);
  return shape;
}

}  // namespace

void check_constant(Checker& spec) {
  spec.error_if(!spec.outputs[0].known() && !spec.outputs[0].supplied, Rule::constant_data, "it has no data");
}

void check_concat(Checker& spec) {
  spec.error_if(spec.inputs.empty(), Rule::concat_empty, "the list of inputs is empty");
  spec.expect_axis(spec.inputs[0]);
  const int32_t axis = spec.attributes.axis;
  int64_t sum = 0;
  Shape expected = spec.inputs[0].shape();
  for (const Operand& input : spec.inputs) {
    const bool same_rank = input.shape().size() == expected.size();
    if (same_rank) expected[axis] = input.shape()[axis];
    if (input.shape() != expected) {
      violate(same_rank ? Rule::concat_dimension : Rule::concat_rank, "{} and {}, along axis {}",
              to_string(spec.inputs[0].shape()), to_string(input.shape()), axis);
    }
    sum += expected[axis];
  }
  spec.expect_output_rank(std::ssize(expected));
  spec.infer_output_size(axis, sum);
  expected[axis] = spec.outputs[0].shape()[axis];
  spec.error_if(expected[axis] != sum, Rule::concat_sum, "it is {}, and should be {}", expected[axis], sum);
  spec.expect_output_shape(expected);
}

void check_pad(Checker& spec) {
  Shape expected = spec.inputs[0].shape();
  spec.expect_output_rank(std::ssize(expected));
  spec.expect_input_shape(1, {2 * std::ssize(expected)});
  if (!spec.inputs[1].known()) return;
  const Shape padding = spec.shape_values(1);
  for (size_t i = 0; i < padding.size(); ++i) {
    spec.error_if(padding[i] < 0, Rule::negative_pad, "axis {}: it is {}", i / 2, padding[i]);
    expected[i / 2] += padding[i];
  }
  spec.expect_output_shape(expected);
}

void check_reshape(Checker& spec) {
  const Operand& shape = spec.inputs.back();
  const Shape expected = shape.known() ? reshaped(spec, spec.shape_values(spec.inputs.size() - 1)) : Shape();
  if (spec.outputs.size() > 1) spec.expect_whole_blocks("values", spec.inputs[0].shape());
  spec.infer_output_shape(expected);
  expect_same_count(spec);
  spec.expect_output_rank(shape.shape()[0]);
  if (shape.known()) spec.expect_output_shape(expected);
  check_moved_scales(spec);
}

void check_reverse(Checker& spec) {
  spec.expect_axis(spec.inputs[0]);
  check_same_shape(spec);
}

void check_slice(Checker& spec) {
  const Shape& input = spec.inputs[0].shape();
  const int64_t starts = spec.inputs[1].shape()[0];
  const int64_t sizes = spec.inputs[2].shape()[0];
  spec.error_if(starts != std::ssize(input) || sizes != starts, Rule::slice_length,
                "they have {} and {}, for rank {}", starts, sizes, input.size());
  spec.expect_output_rank(std::ssize(input));
  if (!spec.inputs[1].known() || !spec.inputs[2].known()) return;

  const Shape start = spec.shape_values(1);
  const Shape size = spec.shape_values(2);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const auto error_if = [&](bool condition, Rule rule) {
      spec.error_if(condition, rule, "axis {}: start {}, size {}, of {}", axis, start[axis], size[axis],
                    input[axis]);
    };
    error_if(start[axis] < 0, Rule::slice_negative_start);
    error_if(size[axis] < 1, Rule::slice_empty);
    error_if(start[axis] + size[axis] > input[axis], Rule::slice_past_end);
  }
  spec.error_if(is_block_scaled(spec.inputs[0].type) && start.back() % kBlockLength != 0, Rule::split_block,
                "the slice starts at {} along the last axis", start.back());
  spec.expect_output_shape(size);
}

void check_tile(Checker& spec) {
  Shape expected = spec.inputs[0].shape();
  spec.expect_output_rank(std::ssize(expected));
  spec.expect_input_shape(1, {std::ssize(expected)});
  if (!spec.inputs[1].known()) return;
  const Shape multiples = spec.shape_values(1);
  for (size_t axis = 0; axis < expected.size(); ++axis) expected[axis] *= multiples[axis];
  spec.expect_output_shape(expected);
}

void check_transpose(Checker& spec) {
  const Shape& input = spec.inputs[0].shape();
  const Ints& perms = spec.attributes.perms;
  spec.expect_output_rank(std::ssize(input));
  if (spec.outputs[0].open == nullptr) expect_same_count(spec);
  spec.error_if(perms.size() != input.size(), Rule::attribute_length, "perms has {} values, and needs {}",
                perms.size(), input.size());
  Shape expected;
  std::vector<bool> used(input.size());
  for (const int32_t axis : perms) {
    spec.error_if(axis < 0 || axis >= std::ssize(input), Rule::perms_out_of_range, "axis {}, for rank {}",
                  axis, input.size());
    spec.error_if(used[axis], Rule::perms_repeated, "axis {}", axis);
    used[axis] = true;
    expected.push_back(input[axis]);
  }
  spec.error_if(is_block_scaled(spec.inputs[0].type) && perms.back() != std::ssize(perms) - 1,
                Rule::split_block, "perms ends with {}, so the last axis moves", perms.back());
  spec.expect_output_shape(expected);
}

void check_gather(Checker& spec) {
  const Shape& values = spec.inputs[0].shape();
  const size_t indices = spec.outputs.size();  // They follow any scales.
  const int64_t width = spec.inputs[indices].shape()[1];
  spec.expect_input_shape(indices, {values[0], width});
  int64_t rows = 1;
  if (spec.op != Op::gather) {
    if (!spec.inputs.back().known()) return;
    rows = spec.inputs.back().tensor->integer_at(0);
    spec.error_if(rows < 1, Rule::row_count_below_one, "it is {}", rows);
  }
  spec.expect_output_shape({values[0], width * rows, values[2]});
  check_moved_scales(spec);
}

void check_scatter(Checker& spec) {
  const Shape& values = spec.inputs[0].shape();
  const int64_t width = spec.inputs[1].shape()[1];
  spec.expect_input_shape(1, {values[0], width});
  spec.expect_input_shape(2, {values[0], width, values[2]});
  spec.expect_output_shape(values);
}

}  // namespace tosakit
