// Operators that call subgraphs or use resource variables.
#include <algorithm>

#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

std::vector<Binding> arguments_of(const Node& node, size_t first) {
  std::vector<Binding> arguments;
  for (size_t index = first; index < node.input_count(); ++index) arguments.push_back(node.binding(index));
  return arguments;
}

// Handles are resolved while lowering, so only values are operands.
std::vector<Value> values_of(const std::vector<Binding>& bindings) {
  std::vector<Value> values;
  for (const Binding& binding : bindings) {
    if (binding.value) values.push_back(*binding.value);
  }
  return values;
}

std::string describe_all(const std::vector<Binding>& bindings) {
  return join(bindings, ", ", [](const Binding& binding) {
    return binding.value ? describe({binding.value->type, binding.value->shape})
                         : "variable " + binding.resource;
  });
}

void expect_alike(const std::vector<Binding>& a, const std::vector<Binding>& b, std::string_view what) {
  if (describe_all(a) != describe_all(b)) {
    fail("{} differ, and TOSA's shapes are fixed: ({}) and ({})", what, describe_all(a), describe_all(b));
  }
}

void expect_condition(const std::vector<Binding>& bindings) {
  const std::vector<Value> values = values_of(bindings);
  if (values.size() != 1 || values[0].type != DType::boolean || values[0].size() != 1) {
    fail("its condition is ({})", describe_all(bindings));
  }
}

struct Callee {
  std::unique_ptr<Scope> scope;
  std::vector<Binding> outputs;
};

// The subgraph that option `field` names.
Callee lower_callee(const Node& node, size_t field, const std::vector<Binding>& arguments) {
  std::unique_ptr<Scope> scope = node.scope().enter(node.option<int32_t>(field), arguments);
  scope->lower_operators();
  std::vector<Binding> outputs = scope->emit_outputs();
  return {std::move(scope), std::move(outputs)};
}

// `first` is the condition or the branch that is taken, and `second` gives the outputs. The variables that
// either uses are further inputs and outputs.
void emit_call(Node& node, Op op, std::vector<Value> inputs, const Callee& first, const Callee& second) {
  std::vector<std::string> names;
  std::ranges::set_union(first.scope->variables().used(), second.scope->variables().used(),
                         std::back_inserter(names));
  const bool is_loop = op == Op::while_loop;
  Attributes attributes;
  (is_loop ? attributes.cond_graph : attributes.then_graph) = first.scope->leave(names, !is_loop);
  (is_loop ? attributes.body_graph : attributes.else_graph) = second.scope->leave(names, true);

  Variables& variables = node.scope().variables();
  std::vector<Tensor> kinds;
  for (const Value& value : values_of(second.outputs)) kinds.emplace_back(value.type, value.shape);
  for (const std::string& name : names) {
    inputs.push_back(variables.read(name));
    kinds.emplace_back(inputs.back().type, inputs.back().shape);
  }
  const std::vector<Value> outputs = node.emitter().emit_effect(op, inputs, kinds, std::move(attributes));
  auto next = outputs.begin();
  for (size_t index = 0; index < second.outputs.size(); ++index) {
    const Binding& result = second.outputs[index];
    node.set_output(result.value ? Binding{*next++} : result, index);
  }
  for (const std::string& name : names) variables.write(name, *next++);
}

void while_op(Node& node) {
  const std::vector<Binding> state = arguments_of(node, 0);
  const Callee condition = lower_callee(node, 0, state);
  const Callee body = lower_callee(node, 1, state);
  expect_condition(condition.outputs);
  if (condition.scope->variables().any_written()) fail("its condition assigns to a variable");
  expect_alike(state, body.outputs, "its body's inputs and outputs");
  emit_call(node, Op::while_loop, values_of(state), condition, body);
}

void if_op(Node& node) {
  expect_condition({node.binding(0)});
  const std::vector<Binding> arguments = arguments_of(node, 1);
  const Callee taken = lower_callee(node, 0, arguments);
  const Callee other = lower_callee(node, 1, arguments);
  expect_alike(taken.outputs, other.outputs, "its branches' outputs");
  emit_call(node, Op::cond_if, values_of(arguments_of(node, 0)), taken, other);
}

std::string resource_name(Translation& translation, const Operation& handle) {
  const std::string container = handle.options.string(0);
  const std::string name = handle.options.string(1);
  return translation.variable_name(text("resource {} {}{}", container.size(), container, name),
                                   container.empty() ? name : container + '/' + name);
}

void var_handle(Node& node) {
  node.set_output({.resource = resource_name(node.scope().translation(), node.op())}, 0);
}

// The variable of input 0. One that is new starts as a blank `like`.
std::string variable_of(const Node& node, const TensorInfo& like, const Shape& shape) {
  std::string name = node.binding(0).resource;
  if (name.empty()) fail("input 0 is not the handle of a variable");
  InitialValues& variables = node.scope().translation().variables;
  if (!variables.contains(name)) variables[name] = blank_state(like, shape);
  return name;
}

void read_variable(Node& node) {
  node.set_output(
      node.scope().variables().read(variable_of(node, node.output_info(), node.output_info().shape)));
}

void assign_variable(Node& node) {
  const Value x = node.input(1);
  node.scope().variables().write(variable_of(node, node.input_info(1), x.shape), x);
}

// The first values, if all that the subgraph does is to assign constants to variables that are not yet in
// use.
std::optional<InitialValues> first_values(Translation& translation, const Subgraph& subgraph) {
  std::map<int32_t, std::string> handles;
  InitialValues values;
  for (const Operation& op : subgraph.operators) {
    if (op.name == "VAR_HANDLE" && op.outputs.size() == 1) {
      handles[op.outputs[0]] = resource_name(translation, op);
      continue;
    }
    if (op.name != "ASSIGN_VARIABLE" || op.inputs.size() != 2 || op.inputs[1] == kNoTensor) return {};
    const std::string& name = handles[op.inputs[0]];
    const TensorInfo& value = subgraph.tensors[op.inputs[1]];
    if (name.empty() || translation.variables.contains(name) || !value.data ||
        !value.special_encoding.empty())
      return {};
    values[name] = constant_tensor(value);
  }
  return values;
}

void call_once(Node& node) {
  Translation& translation = node.scope().translation();
  const auto index = node.option<int32_t>(0);
  const std::vector<Subgraph>& subgraphs = translation.model.subgraphs;
  if (index < 0 || index >= std::ssize(subgraphs)) fail("there is no subgraph {}", index);
  const std::string done = translation.variable_name(text("once {}", index), text("subgraph{}_done", index));
  const std::optional<InitialValues> values =
      node.scope().index() == 0 ? first_values(translation, subgraphs[index]) : std::nullopt;
  translation.variables.emplace(done, Tensor::of(DType::boolean, {1}, {values ? 1.0 : 0.0}));
  if (values) return translation.variables.insert(values->begin(), values->end());

  const Callee nothing{node.scope().enter(index, {})};
  const Callee first_time = lower_callee(node, 0, {});
  expect_alike(first_time.outputs, {}, "its subgraph's outputs and its own");
  Variables& variables = node.scope().variables();
  emit_call(node, Op::cond_if, {variables.read(done)}, nothing, first_time);
  variables.write(done, scalar(node.emitter(), DType::boolean, 1));
}

constexpr OperatorRule kRules[] = {
    {"ASSIGN_VARIABLE", assign_variable}, {"CALL_ONCE", call_once},   {"IF", if_op},
    {"READ_VARIABLE", read_variable},     {"VAR_HANDLE", var_handle}, {"WHILE", while_op},
};

}  // namespace

OperatorRules control_rules() { return kRules; }

}  // namespace tosakit::tflite
