// Casts from unsigned integers, and to and from block-scaled values.
#include "core/block_scale.h"
#include "reference_model/ops/draft_nodes.h"

namespace tosakit {
namespace {

class UnsignedCastNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    const int64_t mask = input().type() == DType::int64 ? -1 : range_of(input().type(), true).max;
    output().allocate();
    for (int64_t i = 0; i < output().size(); ++i) output().set_integer(i, input().integer_at(i) & mask);
  }
};

class ToBlocksNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    const Tensor scaled = scaled_in_blocks(input(), block_scaled(operands().outputs[0].type),
                                           options().precision != Precision::native);
    if (op() == Op::cast) return output().share(scaled);
    output(0).share(values_of(scaled));
    output(1).share(scales_of(scaled));
  }
};

class FromBlocksNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    Tensor scaled = op() == Op::cast ? input() : with_scales(input(0), input(1));
    if (gives_bounds()) {  // Which are each element's scale.
      Tensor ones = Tensor::uninitialized(DType::fp64, scaled.shape());
      std::fill_n(ones.mutable_data<double>(), ones.size(), 1.0);
      scaled = with_scales(ones, scales_of(scaled));
    }
    output().share(converted_floats(scaled, output().type()));
  }
};

bool gives_blocks(const NodeSetup& setup) {
  return setup.op.op == Op::cast_to_block_scaled || is_block_scaled(setup.operands.outputs[0].type);
}

}  // namespace

bool is_draft_cast(const NodeSetup& setup) {
  if (setup.op.op != Op::cast) return declaration(setup.op.op).family == Family::type_conversion;
  return setup.op.attributes.input_unsigned || gives_blocks(setup) ||
         is_block_scaled(setup.operands.inputs[0].type);
}

NodePtr make_draft_cast(NodeSetup setup) {
  if (setup.op.attributes.input_unsigned) return std::make_unique<UnsignedCastNode>(std::move(setup));
  if (gives_blocks(setup)) return std::make_unique<ToBlocksNode>(std::move(setup));
  return std::make_unique<FromBlocksNode>(std::move(setup));
}

}  // namespace tosakit
