#include "reference_model/model_runner.h"

#include <algorithm>

#include "reference_model/subgraph_traverser.h"

namespace tosakit {
namespace {

using Port = ModelRunner::Port;

Port port_of(const TensorDef& def) {
  return {def.name, def.tensor.type(), def.tensor.shape(), def.npy_descr};
}

// The names are known to be the block's.
std::vector<Port> ports_of(const BlockIndex& index, std::vector<std::string> Block::*side) {
  std::vector<Port> ports;
  for (const std::string& name : index.block().*side)
    ports.push_back(port_of(index.block().tensors[*index.find(name)]));
  return ports;
}

Shape without_unit_axes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

struct ModelRunner::State {
  State(std::shared_ptr<const Graph> loaded, RunOptions options)
      : graph(std::move(loaded)),
        context(*graph, std::move(options)),
        main(context, kMainBlock, nullptr),
        inputs(ports_of(context.index.block(kMainBlock), &Block::inputs)),
        outputs(ports_of(context.index.block(kMainBlock), &Block::outputs)) {}

  void check_value(const Port& port, const Tensor& value) const {
    if (!value.has_value()) fail("the tensor given for '{}' has no value", port.name);
    const bool type_fits = value.type() == port.type || value.type() == context.stored_type(port.type);
    if (!type_fits || without_unit_axes(value.shape()) != without_unit_axes(port.shape)) {
      violate(Rule::input_mismatch, "'{}' is declared as {}, and was given {}", port.name,
              describe({port.type, port.shape}), describe(value));
    }
  }

  // The caller's tensor, as the port stores it.
  [[nodiscard]] Tensor accept(const Port& port, const Tensor& value) const {
    check_value(port, value);
    return context.stored({value.type(), port.shape, value.buffer()});
  }

  Variable& find_variable(std::string_view name) {
    for (const Block& block : graph->blocks) {
      const TensorDef* def = block.find_tensor(name);
      if (def == nullptr || !def->variable) continue;
      name = def->variable_key();
      break;
    }
    const auto found = context.variables.find(name);
    if (found == context.variables.end()) fail("the graph has no variable '{}'", name);
    if (found->second.def->defect) found->second.def->defect->throw_unless_ok();
    return found->second;
  }

  std::shared_ptr<const Graph> graph;
  RunContext context;
  SubgraphTraverser main;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

ModelRunner::ModelRunner(std::unique_ptr<State> state) : state_(std::move(state)) {}
ModelRunner::ModelRunner(ModelRunner&&) noexcept = default;
ModelRunner& ModelRunner::operator=(ModelRunner&&) noexcept = default;
ModelRunner::~ModelRunner() = default;

Result<ModelRunner> ModelRunner::load(std::shared_ptr<const Graph> graph, RunOptions options) {
  return capture([&] { return ModelRunner(std::make_unique<State>(std::move(graph), std::move(options))); });
}

Result<ModelRunner> ModelRunner::load(Graph graph, RunOptions options) {
  return load(std::make_shared<const Graph>(std::move(graph)), std::move(options));
}

const Graph& ModelRunner::graph() const { return *state_->graph; }
const RunOptions& ModelRunner::options() const { return state_->context.options; }
const std::vector<Port>& ModelRunner::inputs() const { return state_->inputs; }
const std::vector<Port>& ModelRunner::outputs() const { return state_->outputs; }

std::vector<Port> ModelRunner::variables() const {
  std::vector<Port> ports;
  for (const auto& [key, variable] : state_->context.variables) ports.push_back(port_of(*variable.def));
  return ports;
}

Verdict ModelRunner::validate_all_blocks() {
  return verdict_of([&] {
    std::set<std::pair<const Block*, int64_t>> visited;
    state_->main.prepare_nested(visited);
  });
}

Verdict ModelRunner::check_value(const Port& port, const Tensor& value) const {
  return verdict_of([&] { state_->check_value(port, value); });
}

Result<std::vector<Tensor>> ModelRunner::run(std::vector<Tensor> inputs) {
  std::map<std::string_view, Variable>& variables = state_->context.variables;
  const std::map<std::string_view, Variable> before = variables;
  state_->context.loop_iterations = 0;
  Result<std::vector<Tensor>> outputs = capture([&] {
    if (inputs.size() != state_->inputs.size()) {
      violate(Rule::input_mismatch, "the graph has {} inputs, and was given {}", state_->inputs.size(),
              inputs.size());
    }
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = state_->accept(state_->inputs[i], inputs[i]);
    return state_->main.run(std::move(inputs));
  });
  if (!outputs.ok()) {
    for (auto& [key, variable] : variables) variable.value.share(before.at(key).value);
  }
  return outputs;
}

Result<Port> ModelRunner::variable_port(std::string_view name) const {
  return capture([&] { return port_of(*state_->find_variable(name).def); });
}

Result<Tensor> ModelRunner::variable(std::string_view name) const {
  return capture([&] { return state_->find_variable(name).read(); });
}

Verdict ModelRunner::set_variable(std::string_view name, const Tensor& value) {
  return verdict_of([&] {
    Variable& variable = state_->find_variable(name);
    variable.value = state_->accept(port_of(*variable.def), value);
  });
}

Verdict ModelRunner::reset_variables() {
  return verdict_of([&] { state_->context.reset_variables(); });
}

}  // namespace tosakit
