// Operators that call subgraphs or use resource variables.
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

void emit_call(Node& node, Op op, const std::vector<Value>& inputs, std::vector<Binding> results,
               Attributes attributes) {
  std::vector<Tensor> kinds;
  for (const Value& value : values_of(results)) kinds.emplace_back(value.type, value.shape);
  const std::vector<Value> outputs = node.emitter().emit_effect(op, inputs, kinds, std::move(attributes));
  for (size_t index = 0, next = 0; index < results.size(); ++index) {
    if (results[index].value) results[index].value = outputs[next++];
    node.set_output(results[index], index);
  }
}

void while_op(Node& node) {
  const std::vector<Binding> state = arguments_of(node, 0);
  const Scope::Callee condition = node.scope().call(node.option<int32_t>(0), state);
  const Scope::Callee body = node.scope().call(node.option<int32_t>(1), state);
  expect_condition(condition.outputs);
  expect_alike(state, body.outputs, "its body's inputs and outputs");
  emit_call(node, Op::while_loop, values_of(state), state,
            {.cond_graph = condition.block, .body_graph = body.block});
}

void if_op(Node& node) {
  expect_condition({node.binding(0)});
  const std::vector<Binding> arguments = arguments_of(node, 1);
  const Scope::Callee taken = node.scope().call(node.option<int32_t>(0), arguments);
  const Scope::Callee other = node.scope().call(node.option<int32_t>(1), arguments);
  expect_alike(taken.outputs, other.outputs, "its branches' outputs");
  std::vector<Value> inputs = values_of(arguments);
  inputs.insert(inputs.begin(), node.input());
  emit_call(node, Op::cond_if, inputs, taken.outputs, {.then_graph = taken.block, .else_graph = other.block});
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

// The variable of input 0. One that is new takes the type and shape given.
std::string variable_of(const Node& node, DType type, const Shape& shape) {
  std::string name = node.binding(0).resource;
  if (name.empty()) fail("input 0 is not the handle of a variable");
  Variables& variables = node.scope().translation().variables;
  if (!variables.contains(name)) variables.declare(name, {type, shape});
  return name;
}

void read_variable(Node& node) {
  const std::string name = variable_of(node, node.output_type(), node.output_info().shape);
  node.set_output(node.scope().translation().variables.read(node.emitter(), name));
}

void assign_variable(Node& node) {
  const Value x = node.input(1);
  node.scope().translation().variables.write(variable_of(node, x.type, x.shape), x);
}

// The first values, if all that the subgraph does is to assign constants to variables that are not yet in
// use.
std::optional<std::map<std::string, Tensor>> first_values(Translation& translation,
                                                          const Subgraph& subgraph) {
  std::map<int32_t, std::string> handles;
  std::map<std::string, Tensor> values;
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
  if (const auto values = first_values(translation, subgraphs[index]); values && node.scope().index() == 0) {
    for (const auto& [name, value] : *values) translation.variables.declare(name, value);
    translation.variables.declare(done, Tensor::of(DType::boolean, {1}, {1}));
    return;
  }
  translation.variables.declare(done, Tensor::zeros(DType::boolean, {1}));
  const Scope::Callee first = node.scope().call(index, {});
  expect_alike(first.outputs, {}, "its subgraph's outputs and its own");
  const std::string nothing = translation.claim_name("nothing");
  translation.result.graph.blocks.push_back(Emitter(nothing).finish());
  emit_call(node, Op::cond_if, {translation.variables.read(node.emitter(), done)}, {},
            {.then_graph = nothing, .else_graph = first.block});
  translation.variables.write(done, scalar(node.emitter(), DType::boolean, 1));
}

constexpr OperatorRule kRules[] = {
    {"ASSIGN_VARIABLE", assign_variable}, {"CALL_ONCE", call_once},   {"IF", if_op},
    {"READ_VARIABLE", read_variable},     {"VAR_HANDLE", var_handle}, {"WHILE", while_op},
};

}  // namespace

OperatorRules control_rules() { return kRules; }

}  // namespace tosakit::tflite
