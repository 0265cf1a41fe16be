#include "graph/builder.h"

namespace tosakit {

BlockBuilder::BlockBuilder(std::string name) : block_{.name = name, .region = std::move(name)} {}

std::string BlockBuilder::declare(Tensor tensor, std::string name) {
  for (size_t number = block_.tensors.size(); name.empty(); ++number) {
    // With the block's name, so that it hides no tensor of an enclosing block.
    name = text("{}_{}", block_.name, number);
    if (positions_.contains(name)) name.clear();
  }
  adopt(TensorDef{.name = name, .tensor = std::move(tensor)});
  return name;
}

void BlockBuilder::adopt(TensorDef def) {
  positions_[def.name] = block_.tensors.size();
  block_.tensors.push_back(std::move(def));
}

std::string BlockBuilder::input(DType type, Shape shape, std::string name) {
  return block_.inputs.emplace_back(declare({type, std::move(shape)}, std::move(name)));
}

std::string BlockBuilder::variable(Tensor initial, std::string name) {
  name = declare(std::move(initial), std::move(name));
  block_.tensors.back().variable = true;
  block_.tensors.back().variable_name = name;
  return name;
}

std::string BlockBuilder::constant(Tensor value, std::string name) {
  const Op op = value.type() == DType::shape ? Op::const_shape : Op::constant;
  name = declare(std::move(value), std::move(name));
  add({.op = op, .outputs = {name}});
  return name;
}

std::string BlockBuilder::scalar(DType type, double value) {
  return constant(Tensor::of(type, {1}, {value}));
}

std::string BlockBuilder::shape(const Shape& values) {
  return constant(Tensor::of(DType::shape, {std::ssize(values)}, values));
}

std::string BlockBuilder::add(Op op, std::vector<std::string> inputs, DType type, Shape shape,
                              Attributes attributes, std::string name) {
  name = declare({type, std::move(shape)}, std::move(name));
  add({.op = op, .inputs = std::move(inputs), .outputs = {name}, .attributes = std::move(attributes)});
  return name;
}

void BlockBuilder::add(Operator op) {
  if (op.location.empty()) op.location = location_;
  block_.operators.push_back(std::move(op));
}

void BlockBuilder::output(std::string name) { block_.outputs.push_back(std::move(name)); }

const Tensor& BlockBuilder::tensor(const std::string& name) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) fail("block '{}' declares no tensor '{}'", block_.name, name);
  return block_.tensors[found->second].tensor;
}

}  // namespace tosakit
