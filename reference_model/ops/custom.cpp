#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

class CustomNode : public GraphNode {
 public:
  explicit CustomNode(NodeSetup setup)
      : GraphNode(std::move(setup)),
        kernel_(options().custom_ops.find(attributes().domain_name, attributes().operator_name)) {
    for (const Operand& operand : operands().inputs) inputs_.push_back(operand.tensor);
  }

  void eval() override {
    for (Tensor* result : setup().results) result->share(Tensor::zeros(result->type(), result->shape()));
    kernel_({setup().op, inputs_, setup().results}).throw_unless_ok();
    for (Tensor* result : setup().results) {
      if (result->type() != DType::boolean) continue;
      // The logical operators rely on true being 1.
      for (uint8_t& value : std::span(result->mutable_data<uint8_t>(), result->size())) {
        if (value > 1) value = 1;
      }
    }
  }

 private:
  CustomKernel kernel_;
  std::vector<const Tensor*> inputs_;
};

}  // namespace

NodePtr make_custom(NodeSetup setup) { return std::make_unique<CustomNode>(std::move(setup)); }

}  // namespace tosakit
