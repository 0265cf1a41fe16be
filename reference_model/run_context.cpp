#include "reference_model/run_context.h"

#include <algorithm>

#include "core/block_scale.h"
#include "kernels/elementwise.h"

namespace tosakit {

RunContext::RunContext(const Graph& graph, RunOptions chosen)
    : options(std::move(chosen)), version(graph.version), pool(options.threads), index(graph) {
  if (options.target != best_target() && std::ranges::count(supported_targets(), options.target) == 0) {
    fail("this CPU cannot run the {} kernels", name_of(options.target));
  }
  for (const Block& block : graph.blocks) {
    for (const TensorDef& def : block.tensors) {
      if (!def.variable) continue;
      Variable& variable = variables.try_emplace(def.variable_key(), Variable{&def}).first->second;
      if (def.tensor.has_value() && !variable.def->tensor.has_value()) variable.def = &def;
    }
  }
  reset_variables();
}

Tensor RunContext::stored(const Tensor& tensor) const {
  const DType type = stored_type(tensor.type());
  return tensor.has_value() ? converted(tensor, type, options.target) : Tensor(type, tensor.shape());
}

void RunContext::reset_variables() {
  for (auto& [key, variable] : variables) variable.value = stored(variable.def->tensor);
}

Tensor converted(const Tensor& tensor, DType type, Target target) {
  if (tensor.type() == type) return tensor;
  if (is_mx(tensor.type()) || is_mx(type)) return converted_floats(tensor, type);
  Tensor result = Tensor::uninitialized(type, tensor.shape());
  ElementKernel(ElementOp::cast, tensor.type(), type, target)
      .run({tensor.data()}, result.mutable_data(), result.size());
  return result;
}

}  // namespace tosakit
