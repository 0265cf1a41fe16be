#include "tflite/lower/scope.h"

#include <cstring>

#include "core/printable.h"
#include "tflite/lower/node.h"
#include "tflite/writer.h"

namespace tosakit::tflite {
namespace {

// A subgraph is lowered anew for each call, and a few subgraphs that call each other twice multiply.
constexpr size_t kMostNestedBlocks = 4096;
constexpr size_t kDeepestNesting = 64;

bool lists(const std::vector<int32_t>& tensors, int32_t tensor) {
  return std::ranges::find(tensors, tensor) != tensors.end();
}

// A type that TOSA lacks still needs a tensor between two CUSTOM operators.
DType carrier_type(Type type) { return lowered_type(type).value_or(DType::int8); }

Tensor converted_integers(const TensorInfo& info, DType type) {
  Tensor tensor = Tensor::uninitialized(type, info.shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    int64_t value = 0;
    if (info.type == Type::int4) {
      value = static_cast<int8_t>(info.data.data<uint8_t>()[i / 2] << (i % 2 == 0 ? 4 : 0)) >> 4;
    } else if (info.type == Type::boolean) {
      value = info.data.data<uint8_t>()[i] != 0 ? 1 : 0;
    } else {
      std::memcpy(&value, info.data.data() + i * sizeof(value), sizeof(value));
    }
    if (type != DType::shape && !range_of(type).contains(value)) {
      fail("tensor '{}' holds {}, which is beyond TOSA's {}", info.name, value, name_of(type));
    }
    tensor.set_integer(i, value);
  }
  return tensor;
}

}  // namespace

Tensor constant_tensor(const TensorInfo& info, DType wide_type) {
  const DType type = carrier_type(info.type);
  if (element_count(info.shape) == 0) return Tensor::zeros(type, info.shape);
  if (!lowered_type(info.type) || !info.special_encoding.empty()) {
    return {DType::int8, {static_cast<int64_t>(info.data.size())}, info.data};
  }
  if (info.type == Type::int64) return converted_integers(info, wide_type);
  if (info.type == Type::boolean) return converted_integers(info, type);
  if (info.type == Type::int4) {
    if (info.data.size() < divide_up<uint64_t>(element_count(info.shape), 2)) {
      fail("tensor '{}' has too little data", info.name);
    }
    return converted_integers(info, type);
  }
  const bool aligned = reinterpret_cast<uintptr_t>(info.data.data()) % element_size(type) == 0;
  if (aligned && info.type != Type::uint8) return {type, info.shape, info.data};
  Tensor copy(type, info.shape, Buffer::copy_of(info.data.bytes()));
  if (info.type == Type::uint8) {
    for (uint8_t& byte : std::span(copy.mutable_data<uint8_t>(), copy.size())) byte ^= 0x80U;
  }
  return copy;
}

// TFLite starts int8 at its zero point, and all else at 0.
Tensor blank_state(const TensorInfo& info, const Shape& shape) {
  Tensor state = Tensor::zeros(carrier_type(info.type), shape);
  const bool centred = info.type == Type::int8 && !info.quantization.scales.empty();
  const int64_t fill = centred ? info.quantization.zero_points[0] : -offset_of(info.type);
  std::memset(state.mutable_data(), static_cast<uint8_t>(fill), state.byte_size());
  return state;
}

std::string Translation::claim_name(const std::string& wanted) {
  std::string name = printable(wanted);
  if (name.starts_with(kTemporaryPrefix)) name[0] = '_';
  std::string unique = name;
  for (size_t number = names.size(); !names.insert(unique).second; ++number)
    unique = text("{}#{}", name, number);
  return unique;
}

const std::string& Translation::variable_name(const std::string& key, const std::string& wanted) {
  std::string& name = variable_names[key];
  if (name.empty()) name = claim_name(wanted.empty() ? "variable" : wanted);
  return name;
}

Scope::Scope(Translation& translation, int32_t subgraph, std::string block_name)
    : translation_(translation),
      index_(subgraph),
      subgraph_(translation.model.subgraphs[subgraph]),
      emitter_(std::move(block_name)),
      variables_(translation.variables, emitter_),
      bindings_(subgraph_.tensors.size()),
      names_(subgraph_.tensors.size()) {}

// The tensor's own name the first time, and others like it from then on.
std::string Scope::next_name(int32_t tensor) {
  const std::string& name = name_of_tensor(tensor);
  return named_.insert(tensor).second ? name : translation_.claim_name(name);
}

const std::string& Scope::name_of_tensor(int32_t tensor) {
  std::string& name = names_[tensor];
  if (!name.empty()) return name;
  const std::string& given = info(tensor).name;
  const std::string fallback = tensor_label(index_, tensor);
  const bool repeated = translation_.names.contains(given);
  return name = translation_.claim_name(given.empty() ? fallback : repeated ? given + '#' + fallback : given);
}

LoweredTensor Scope::record(int32_t tensor, const Value& value, std::string name, int32_t producer) const {
  return {std::move(name), emitter_.block_name(), value.type, value.shape, index_, tensor, producer};
}

bool Scope::has_value(int32_t tensor) const {
  const TensorInfo& found = info(tensor);
  return bindings_[tensor] || found.data || found.is_variable || element_count(found.shape) == 0;
}

// The state of a subgraph is the same wherever it is called from.
std::string Scope::state_name(int32_t tensor) {
  const std::string& name =
      translation_.variable_name(text("state {} {}", index_, tensor), info(tensor).name);
  if (!translation_.variables.contains(name)) {
    const TensorInfo& state = info(tensor);
    translation_.variables[name] = state.data ? constant_tensor(state) : blank_state(state, state.shape);
  }
  return name;
}

void Scope::write_state(int32_t tensor, const Value& value) {
  if (!info(tensor).is_variable) fail("tensor '{}' should be a variable", info(tensor).name);
  variables_.write(state_name(tensor), value);
}

Binding Scope::read(int32_t tensor) {
  const TensorInfo& found = info(tensor);
  if (found.is_variable) return {variables_.read(state_name(tensor))};
  if (!has_value(tensor)) fail("tensor {} '{}' has no data, and nothing writes it", tensor, found.name);
  if (!bindings_[tensor]) bindings_[tensor] = {emitter_.constant(constant_tensor(found))};
  return *bindings_[tensor];
}

void Scope::bind(int32_t tensor, Binding binding, int32_t producer) {
  if (binding.value && binding.value->size() != 0) {
    if (info(tensor).is_variable) write_state(tensor, *binding.value);
    // A uint8 input or output has a twin with the model's own bits, which takes the name.
    const bool has_twin = index_ == 0 && info(tensor).type == Type::uint8 &&
                          (lists(subgraph_.inputs, tensor) || lists(subgraph_.outputs, tensor));
    const std::string name =
        has_twin ? translation_.claim_name(name_of_tensor(tensor) + "#value") : next_name(tensor);
    binding.value = emitter_.named(*binding.value, name);
    if (producer >= 0) {
      translation_.result.intermediates.push_back(record(tensor, *binding.value, name, producer));
    }
  }
  bindings_[tensor] = std::move(binding);
}

std::vector<Binding> Scope::lower_as_custom(int32_t position, std::string reason) {
  const Operation& op = subgraph_.operators[position];
  CustomNode node{index_, position, describe_operator(translation_.model, index_, position),
                  std::move(reason)};
  node.outputs = op.outputs;
  std::vector<Value> inputs;
  for (const int32_t tensor : op.inputs) {
    if (tensor == kNoTensor || !has_value(tensor)) continue;
    Result<Binding> read_input = capture([&] { return read(tensor); });
    if (!read_input.ok() || !read_input.value().value || read_input.value().value->size() == 0) continue;
    const TensorInfo& given = info(tensor);
    const Value& value = *read_input.value().value;
    if (given.type != Type::uint8 || !given.special_encoding.empty()) {
      inputs.push_back(value);
    } else {
      inputs.push_back(emitter_.literal(value) != nullptr
                           ? emitter_.constant({value.type, value.shape, given.data})
                           : to_unsigned(value));
    }
    node.inputs.push_back(tensor);
    if (given.is_variable && !lists(node.outputs, tensor)) node.outputs.push_back(tensor);
  }

  std::vector<Tensor> results;
  for (const int32_t tensor : node.outputs) {
    // The file does not give the shape of an output that only running can tell.
    Shape shape = info(tensor).shape;
    std::ranges::replace(shape, 0, 1);
    results.emplace_back(carrier_type(info(tensor).type), std::move(shape));
  }
  const Buffer original = write_operator(translation_.model, index_, position);
  const auto* bytes = original.data<const uint8_t>();
  const std::vector<Value> outputs =
      emitter_.emit_effect(Op::custom, inputs, results,
                           {.operator_name = printable(op.name),
                            .domain_name = std::string(kCustomDomain),
                            .implementation_attrs = {bytes, bytes + original.size()}});
  std::vector<Binding> bindings;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value value = info(node.outputs[i]).type == Type::uint8 ? from_unsigned(outputs[i]) : outputs[i];
    i < op.outputs.size() ? bindings.push_back({value}) : write_state(node.outputs[i], value);
  }
  translation_.result.custom_nodes.push_back(std::move(node));
  return bindings;
}

void Scope::lower_operators() {
  for (int32_t position = 0; position < std::ssize(subgraph_.operators); ++position) {
    const Operation& op = subgraph_.operators[position];
    const std::string location = describe_operator(translation_.model, index_, position);
    emitter_.set_location(location);
    about(location, [&] {
      const size_t mark = emitter_.mark();
      const Variables before = variables_;
      Result<std::vector<Binding>> lowered = capture([&] { return lower_operator(*this, op); });
      if (!lowered.ok()) {
        emitter_.discard_since(mark);
        variables_ = before;
      }
      std::vector<Binding> results =
          lowered.ok() ? std::move(lowered).value() : lower_as_custom(position, lowered.verdict().detail);
      for (size_t i = 0; i < results.size(); ++i) bind(op.outputs[i], std::move(results[i]), position);
    });
  }
}

void Scope::lower_main(const std::vector<Shape>& input_shapes, bool keeps_state) {
  Lowered& result = translation_.result;
  // Inputs and outputs have the first claim on a name.
  for (const int32_t tensor : subgraph_.inputs) name_of_tensor(tensor);
  for (const int32_t tensor : subgraph_.outputs) name_of_tensor(tensor);

  for (size_t i = 0; i < subgraph_.inputs.size(); ++i) {
    const int32_t tensor = subgraph_.inputs[i];
    const TensorInfo& input = info(tensor);
    emitter_.set_location(text("input {} -> tensor {} '{}'", i, tensor, name_of_tensor(tensor)));
    const Shape& shape = input_shapes.empty() ? input.shape : input_shapes[i];
    if (element_count(shape) == 0)
      fail("input {} has shape {}, and TOSA has no empty tensors", i, to_string(shape));
    const std::string name = next_name(tensor);
    const Value given = emitter_.named(emitter_.input(carrier_type(input.type), shape), name);
    result.inputs.push_back(record(tensor, given, name));
    bindings_[tensor] = {input.type == Type::uint8 ? from_unsigned(given) : given};
    if (input.is_variable) write_state(tensor, *bindings_[tensor]->value);
  }
  lower_operators();

  for (size_t i = 0; i < subgraph_.outputs.size(); ++i) {
    const int32_t tensor = subgraph_.outputs[i];
    emitter_.set_location(text("output {} -> tensor {} '{}'", i, tensor, name_of_tensor(tensor)));
    about(text("output {}", i), [&] {
      const std::optional<Value> value = read(tensor).value;
      if (!value) fail("it is a resource");
      Value given = info(tensor).type == Type::uint8 ? to_unsigned(*value) : *value;
      if (!emitter_.can_be_output(given) || emitter_.name(given) != name_of_tensor(tensor)) {
        given = emitter_.named(given, next_name(tensor));
      }
      result.outputs.push_back(record(tensor, emitter_.output(given), emitter_.name(given)));
    });
  }
  if (keeps_state) variables_.store();
  variables_.initialize(*result.graph.blocks.insert(result.graph.blocks.begin(), emitter_.finish()));
}

std::unique_ptr<Scope> Scope::enter(int32_t subgraph, const std::vector<Binding>& arguments) {
  const std::vector<Subgraph>& all = translation_.model.subgraphs;
  if (subgraph < 0 || subgraph >= std::ssize(all)) fail("there is no subgraph {}", subgraph);
  if (all[subgraph].inputs.size() != arguments.size()) {
    fail("subgraph {} takes {} inputs, not {}", subgraph, all[subgraph].inputs.size(), arguments.size());
  }
  size_t depth = 0;
  for (const Scope* scope = this; scope != nullptr; scope = scope->caller_, ++depth) {
    if (scope->index_ == subgraph) fail("subgraph {} calls itself", subgraph);
  }
  if (depth > kDeepestNesting || ++translation_.nested_blocks > kMostNestedBlocks) {
    fail("subgraphs are called from over {} places, or over {} deep", kMostNestedBlocks, kDeepestNesting);
  }

  auto inner =
      std::make_unique<Scope>(translation_, subgraph, translation_.claim_name(text("subgraph{}", subgraph)));
  inner->caller_ = this;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Binding argument = arguments[i];
    const int32_t tensor = inner->subgraph_.inputs[i];
    if (argument.value) {
      if (carrier_type(inner->info(tensor).type) != argument.value->type) {
        fail("input {} of subgraph {} is {}", i, subgraph, name_of(inner->info(tensor).type));
      }
      argument.value = inner->emitter_.input(argument.value->type, argument.value->shape);
    }
    inner->bind(tensor, std::move(argument), -1);
  }
  return inner;
}

std::vector<Binding> Scope::emit_outputs() {
  std::vector<Binding> outputs;
  for (const int32_t tensor : subgraph_.outputs) {
    if (const auto& value = outputs.emplace_back(read(tensor)).value) emitter_.output(*value);
  }
  return outputs;
}

std::string Scope::leave(const std::vector<std::string>& variables, bool returns_them) {
  variables_.pass_through(variables, returns_them);
  return translation_.result.graph.blocks.emplace_back(emitter_.finish()).name;
}

}  // namespace tosakit::tflite
