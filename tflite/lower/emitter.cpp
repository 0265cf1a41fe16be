#include "tflite/lower/emitter.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "graph/builder.h"
#include "reference_model/model_runner.h"
#include "tflite/lowering.h"

namespace tosakit::tflite {
namespace {

// Constants up to this size are written once for each block.
constexpr size_t kSharedBytes = 64;

}  // namespace

int64_t Value::axis(int64_t index) const {
  if (index < -rank() || index >= rank())
    fail("a tensor of shape {} has no axis {}", to_string(shape), index);
  return index < 0 ? index + rank() : index;
}

Value Emitter::declare(Tensor tensor) {
  if (tensor.size() > INT32_MAX) fail("a tensor of shape {} is too large", to_string(tensor.shape()));
  Value value{this, slots_.size(), tensor.type(), tensor.shape()};
  slots_.push_back({.tensor = std::move(tensor)});
  return value;
}

Emitter::Step& Emitter::add_step(Op op, const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                                 Attributes attributes) {
  const auto ids = [op](const std::vector<Value>& values) {
    std::vector<size_t> found;
    for (const Value& value : values) {
      if (value.size() == 0 && value.type != DType::shape && op != Op::constant) {
        fail("it needs a tensor of shape {}, and TOSA has no empty tensors", to_string(value.shape));
      }
      found.push_back(value.id);
    }
    return found;
  };
  steps_.push_back({op, ids(inputs), ids(outputs), std::move(attributes), locations_.size() - 1});
  for (const Value& output : outputs) {
    if (!slots_[output.id].variable) slots_[output.id].producer = steps_.size() - 1;
  }
  return steps_.back();
}

Value Emitter::input(DType type, Shape shape) {
  Value value = declare({type, std::move(shape)});
  inputs_.push_back(value.id);
  return value;
}

void Emitter::move_to_last_input(const Value& input) {
  std::erase(inputs_, input.id);
  inputs_.push_back(input.id);
}

Value Emitter::variable(const std::string& name, DType type, Shape shape) {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  const Value value = declare({type, std::move(shape)});
  slots_.back().name = name;
  slots_.back().variable = true;
  return variables_[name] = value;
}

Value Emitter::constant(Tensor value) {
  const auto add = [&] {
    const Op op = value.type() == DType::shape ? Op::const_shape : Op::constant;
    Value made = declare(std::move(value));
    add_step(op, {}, {made});
    slots_.back().known = true;
    return made;
  };
  if (value.byte_size() > kSharedBytes) return add();
  std::string key = {static_cast<char>(value.type()), static_cast<char>(value.rank())};
  key.append(reinterpret_cast<const char*>(value.shape().data()), value.rank() * sizeof(int64_t));
  key.append(value.data<char>(), value.bytes().size());
  const auto found = constants_.find(key);
  return found != constants_.end() ? found->second : constants_[key] = add();
}

Value Emitter::shared_constant(const std::string& key, const std::function<Tensor()>& make) {
  const auto found = constants_.find(key);
  return found != constants_.end() ? found->second : constants_[key] = constant(make());
}

Value Emitter::emit(Op op, const std::vector<Value>& inputs, DType type, Shape shape, Attributes attributes) {
  Value result = declare({type, std::move(shape)});
  add_step(op, inputs, {result}, std::move(attributes));
  slots_.back().known = std::ranges::all_of(inputs, [&](const Value& input) { return is_known(input); });
  return result;
}

std::vector<Value> Emitter::emit_effect(Op op, const std::vector<Value>& inputs,
                                        const std::vector<Tensor>& results, Attributes attributes) {
  std::vector<Value> outputs;
  outputs.reserve(results.size());
  for (const Tensor& result : results) outputs.push_back(declare({result.type(), result.shape()}));
  add_step(op, inputs, outputs, std::move(attributes)).always_runs = true;
  return outputs;
}

void Emitter::write(const Value& variable, const Value& value) {
  add_step(Op::identity, {value}, {variable}).always_runs = true;
}

const Tensor* Emitter::literal(const Value& value) const {
  const Tensor& tensor = slots_[value.id].tensor;
  return tensor.has_value() ? &tensor : nullptr;
}

bool Emitter::follows_from(const Value& value, const Value& source) const {
  const std::optional<size_t>& last = slots_[value.id].producer;
  const std::optional<size_t>& first = slots_[source.id].producer;
  return last && first && std::ranges::binary_search(steps_leading_to({*last}), *first);
}

Tensor Emitter::evaluate(const Value& value) {
  if (const Tensor* elements = literal(value)) return *elements;
  std::optional<Tensor>& evaluated = slots_[value.id].evaluated;
  if (!evaluated) {
    Graph graph;
    graph.blocks.push_back(
        build(std::string(kMainBlock), steps_leading_to({*slots_[value.id].producer}), {}, {value.id}));
    evaluated = ModelRunner::load(std::move(graph)).value().run({}).value()[0];
  }
  return *evaluated;
}

Value Emitter::named(const Value& value, std::string name) {
  const bool taken = !slots_[value.id].name.empty() || literal(value) != nullptr;
  Value result = taken ? emit(Op::identity, {value}, value.type, value.shape) : value;
  Slot& slot = slots_[result.id];
  slot.name = std::move(name);
  if (slot.producer) steps_[*slot.producer].always_runs = true;
  return result;
}

bool Emitter::can_be_output(const Value& value) const {
  return slots_[value.id].producer && literal(value) == nullptr &&
         std::ranges::find(outputs_, value.id) == outputs_.end();
}

Value Emitter::output(const Value& value) {
  Value result = can_be_output(value) ? value : emit(Op::identity, {value}, value.type, value.shape);
  steps_[*slots_[result.id].producer].always_runs = true;
  outputs_.push_back(result.id);
  return result;
}

void Emitter::discard_since(size_t mark) {
  for (size_t step = mark; step < steps_.size(); ++step) steps_[step].always_runs = false;
}

// Producers come before their consumers, so taking the latest step first meets each step in one stretch.
std::vector<size_t> Emitter::steps_leading_to(std::vector<size_t> wanted) const {
  std::priority_queue<size_t> pending(std::less<size_t>(), std::move(wanted));
  std::vector<size_t> found;
  while (!pending.empty()) {
    const size_t step = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == step) continue;
    found.push_back(step);
    for (const size_t input : steps_[step].inputs) {
      if (slots_[input].producer) pending.push(*slots_[input].producer);
    }
  }
  std::ranges::reverse(found);
  return found;
}

Block Emitter::build(std::string name, const std::vector<size_t>& steps, const std::vector<size_t>& inputs,
                     const std::vector<size_t>& outputs) const {
  const std::string prefix = kTemporaryPrefix + (name == kMainBlock ? "" : name + '.');
  BlockBuilder block(std::move(name));
  std::unordered_map<size_t, std::string> declared;
  const auto names = [&](const std::vector<size_t>& ids) {
    std::vector<std::string> found;
    for (const size_t id : ids) {
      const Slot& slot = slots_[id];
      const auto [entry, is_new] = declared.try_emplace(id);
      if (is_new) {
        entry->second = slot.name.empty() ? prefix + std::to_string(declared.size()) : slot.name;
        slot.variable ? block.variable(slot.tensor, entry->second)
                      : block.declare(slot.tensor, entry->second);
      }
      found.push_back(entry->second);
    }
    return found;
  };
  block.block().inputs = names(inputs);
  for (const size_t position : steps) {
    const Step& step = steps_[position];
    block.add({step.op, names(step.inputs), names(step.outputs), step.attributes, locations_[step.location]});
  }
  block.block().outputs = names(outputs);
  return block.finish();
}

Block Emitter::finish() const {
  std::vector<size_t> roots;
  for (size_t step = 0; step < steps_.size(); ++step) {
    if (steps_[step].always_runs) roots.push_back(step);
  }
  return build(block_name_, steps_leading_to(std::move(roots)), inputs_, outputs_);
}

}  // namespace tosakit::tflite
