#pragma once

#include <unordered_map>

#include "graph/graph.h"
#include "npu/compiler/lower/value.h"

namespace tosakit::npu {

struct Definition {
  const Tensor* tensor = nullptr;
  const Operator* producer = nullptr;
  std::optional<Value> value;
};

using Definitions = std::unordered_map<std::string_view, Definition>;

// An operator whose inputs have been lowered.
class Node {
 public:
  Node(const Definitions& definitions, const Operator& op)
      : attributes(op.attributes), definitions_(definitions), op_(op) {}

  [[nodiscard]] Op op() const { return op_.op; }
  [[nodiscard]] size_t input_count() const { return op_.inputs.size(); }
  [[nodiscard]] const Value& input(size_t index = 0) const { return *definition(index).value; }
  [[nodiscard]] DType type(size_t index = 0) const { return definition(index).tensor->type(); }
  // Throws VerdictError, naming the input as `what`, unless it is constant.
  [[nodiscard]] Shape known(size_t index, std::string_view what) const {
    if (!input(index).is_constant()) fail("its {} is not constant", what);
    return input(index).elements();
  }
  [[nodiscard]] int64_t zero_point(size_t index) const { return known(index, "zero point")[0]; }
  // The operator that makes an input, if it is of this kind.
  [[nodiscard]] std::optional<Node> producer(size_t index, Op kind) const {
    const Operator* found = definition(index).producer;
    return found != nullptr && found->op == kind ? std::optional(Node(definitions_, *found)) : std::nullopt;
  }

  [[nodiscard]] const Tensor& output() const { return *definitions_.at(op_.outputs[0]).tensor; }

  const Attributes& attributes;

 private:
  [[nodiscard]] const Definition& definition(size_t index) const {
    return definitions_.at(op_.inputs[index]);
  }

  const Definitions& definitions_;
  const Operator& op_;
};

inline ElementType element_type(DType type, bool is_signed = true) {
  return {static_cast<int64_t>(element_size(type)), is_signed};
}

struct Lowering {
  Op op;
  Value (*lower)(const Node&);
  std::string_view conditions;  // For the list of what runs on the NPU.
};

std::span<const Lowering> tensor_lowerings();
std::span<const Lowering> elementwise_lowerings();
std::span<const Lowering> scaling_lowerings();

}  // namespace tosakit::npu
