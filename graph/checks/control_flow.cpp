// Checks of the operators that run blocks or keep state.
#include <algorithm>

#include "graph/checker.h"
#include "graph/operator_checks.h"

namespace tosakit {
namespace {

bool alike(const Operand& a, const Operand& b) { return a.type == b.type && a.shape() == b.shape(); }

std::string describe(std::span<const Operand> operands) {
  return text("({})", join(operands, ", ", [](const Operand& operand) {
                return text("{} {}", name_of(operand.type), to_string(operand.shape()));
              }));
}

void expect_alike(Rule rule, std::string_view owner, std::span<const Operand> found,
                  std::span<const Operand> expected) {
  if (std::ranges::equal(found, expected, alike)) return;
  violate(rule, "'{}' has {}, and needs {}", owner, describe(found), describe(expected));
}

void check_nesting(const Checker& spec) {
  const Level& level = spec.context.level;
  spec.error_if(spec.context.nesting_depth >= level.max_nesting, Rule::nesting_too_deep, "level {} allows {}",
                level.name, level.max_nesting);
}

void check_condition(std::span<const Operand> condition) {
  if (condition.size() != 1 || condition[0].tensor->size() != 1) {
    violate(Rule::condition_size, "it is {}", describe(condition));
  }
  if (condition[0].type != DType::boolean) violate(Rule::condition_type, "it is {}", describe(condition));
}

}  // namespace

void check_cond_if(Checker& spec) {
  check_nesting(spec);
  for (const std::string& name : {spec.attributes.then_graph, spec.attributes.else_graph}) {
    const Signature branch = spec.context.block_signature(name);
    expect_alike(Rule::block_inputs, name, branch.inputs, spec.inputs.subspan(1));
    expect_alike(Rule::block_outputs, name, branch.outputs, spec.outputs);
  }
  check_condition(spec.inputs.first(1));
}

void check_while_loop(Checker& spec) {
  check_nesting(spec);
  const Attributes& a = spec.attributes;
  const Signature condition = spec.context.block_signature(a.cond_graph);
  const Signature body = spec.context.block_signature(a.body_graph);
  expect_alike(Rule::loop_outputs, "output_list", spec.outputs, spec.inputs);
  expect_alike(Rule::block_inputs, a.cond_graph, condition.inputs, spec.inputs);
  expect_alike(Rule::block_inputs, a.body_graph, body.inputs, spec.inputs);
  expect_alike(Rule::block_outputs, a.body_graph, body.outputs, spec.inputs);
  check_condition(condition.outputs);
}

void check_variable(Checker& spec) {
  const Operand& variable = spec.op == Op::variable_read ? spec.inputs[0] : spec.outputs[0];
  spec.require(variable.variable, Rule::variable_undeclared,
               "the {} must be a tensor that is marked as a variable",
               spec.op == Op::variable_read ? "input" : "output");
  if (spec.op == Op::variable || alike(spec.inputs[0], spec.outputs[0])) return;
  spec.require(false, Rule::variable_mismatch, "{} and {}", describe(spec.inputs), describe(spec.outputs));
}

}  // namespace tosakit
