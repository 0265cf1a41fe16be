// The operators that compute shapes, and the pools that take their windows from them.
#include "graph/shape_operators.h"
#include "graph/window_axes.h"
#include "reference_model/ops/draft_nodes.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

class ShapeNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    output().share(computed_shape(op(), attributes(), operands().inputs, options().level));
  }
};

// Runs the pool that has the same window as attributes.
class AdaptivePoolNode : public GraphNode {
 public:
  explicit AdaptivePoolNode(NodeSetup adaptive)
      : GraphNode(std::move(adaptive)),
        fixed_{.op = op() == Op::avg_pool2d_adaptive ? Op::avg_pool2d : Op::max_pool2d,
               .attributes = window_from_operands(op(), attributes(), operands().inputs)} {
    Signature signature = operands();
    signature.inputs.resize(declaration(fixed_.op).inputs.size());
    pool_ = make_pool(
        {fixed_, setup().row, std::move(signature), setup().results, setup().context, setup().scope});
  }

  void eval() override { pool_->eval(); }

 private:
  Operator fixed_;
  NodePtr pool_;
};

}  // namespace

NodePtr make_shape_operator(NodeSetup setup) { return std::make_unique<ShapeNode>(std::move(setup)); }
NodePtr make_adaptive_pool(NodeSetup setup) { return std::make_unique<AdaptivePoolNode>(std::move(setup)); }

}  // namespace tosakit
