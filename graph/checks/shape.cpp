// Checks of the operators that compute shapes.
#include "graph/checker.h"
#include "graph/operator_checks.h"

namespace tosakit {
namespace {

int64_t length_of(Checker& spec, const Operand& shape) {
  spec.level_check("a shape's length", shape.shape()[0], spec.context.level.max_shape_len,
                   Rule::max_shape_len);
  return shape.shape()[0];
}

int64_t common_length(Checker& spec) {
  const int64_t length = length_of(spec, spec.inputs[0]);
  if (spec.inputs.size() > 1) spec.expect_input_shape(1, {length});
  return length;
}

}  // namespace

void check_dim(Checker& spec) {
  spec.expect_axis(spec.inputs[0]);
  spec.expect_output_shape({1});
}

void check_shape_arithmetic(Checker& spec) { spec.expect_output_shape({common_length(spec)}); }

void check_concat_shape(Checker& spec) {
  spec.error_if(spec.inputs.empty(), Rule::concat_empty, "the list of inputs is empty");
  int64_t sum = 0;
  for (const Operand& input : spec.inputs) {
    spec.error_if(input.shape()[0] == 0, Rule::concat_empty, "one of the shapes has no values");
    sum += input.shape()[0];
  }
  spec.expect_output_shape({sum});
  length_of(spec, spec.outputs[0]);
}

void check_slice_shape(Checker& spec) {
  const int64_t length = length_of(spec, spec.inputs[0]);
  if (!spec.inputs[1].known() || !spec.inputs[2].known()) return;
  const int64_t start = spec.inputs[1].tensor->integer_at(0);
  const int64_t size = spec.inputs[2].tensor->integer_at(0);
  const auto error_if = [&](bool condition, Rule rule) {
    spec.error_if(condition, rule, "start {}, size {}, of {}", start, size, length);
  };
  error_if(size < 1, Rule::slice_empty);
  error_if(start < 0, Rule::slice_negative_start);
  error_if(start + size > length, Rule::slice_past_end);
  spec.expect_output_shape({size});
}

void check_equal_shapes(Checker& spec) {
  common_length(spec);
  if (!spec.inputs[0].known() || !spec.inputs[1].known()) return;
  const Shape first = spec.inputs[0].tensor->integers();
  const Shape second = spec.inputs[1].tensor->integers();
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i] == second[i] || (spec.attributes.allow_broadcast && (first[i] == 1 || second[i] == 1)))
      continue;
    violate(Rule::shapes_differ, "{} and {}", to_string(first), to_string(second));
  }
}

}  // namespace tosakit
