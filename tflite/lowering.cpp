#include "tflite/lowering.h"

#include "core/printable.h"
#include "tflite/lower/scope.h"

namespace tosakit::tflite {

std::optional<DType> lowered_type(Type type) {
  switch (type) {
    case Type::float32: return DType::fp32;
    case Type::float16: return DType::fp16;
    case Type::bfloat16: return DType::bf16;
    case Type::boolean: return DType::boolean;
    case Type::int4:
    case Type::int8:
    case Type::uint8: return DType::int8;
    case Type::int16: return DType::int16;
    case Type::int32:
    case Type::int64: return DType::int32;
    default: return {};
  }
}

Release parse_release(std::string_view name) {
  const std::string lowered = lower_case(name);
  if (lowered == "tflite") return Release::tflite_2_19;
  if (lowered == "litert") return Release::litert_2_4;
  if (lowered != "micro-lstm") fail("'{}' is none of tflite, litert and micro-lstm", name);
  return Release::micro_lstm;
}

Lowered lower(const Model& model, const LoweringOptions& options) {
  const std::vector<Shape>& input_shapes = options.input_shapes;
  const size_t input_count = model.subgraphs[0].inputs.size();
  if (!input_shapes.empty() && input_shapes.size() != input_count) {
    fail("the model takes {} inputs, not {}", input_count, input_shapes.size());
  }
  Translation translation{model, options.release};
  Scope(translation, 0, std::string(kMainBlock)).lower_main(input_shapes, options.keeps_state);
  return std::move(translation.result);
}

std::string tensor_label(int32_t subgraph, int32_t tensor) {
  return subgraph == 0 ? text("t{}", tensor) : text("s{}_t{}", subgraph, tensor);
}

std::string describe_operator(const Model& model, int32_t subgraph, int32_t position) {
  const Subgraph& owner = model.subgraphs[subgraph];
  const Operation& op = owner.operators[position];
  const std::string outputs = join(op.outputs, ", ", [&](int32_t tensor) {
    const std::string& name = owner.tensors[tensor].name;
    return name.empty() ? text("tensor {}", tensor) : text("tensor {} '{}'", tensor, name);
  });
  return printable(text("{}operator {} {}{}{}", subgraph == 0 ? "" : text("subgraph {} ", subgraph), position,
                        op.name, outputs.empty() ? "" : " -> ", outputs));
}

}  // namespace tosakit::tflite
