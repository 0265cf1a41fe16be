#include "reference_model/ops/nodes.h"
#include "reference_model/subgraph_traverser.h"

namespace tosakit {
namespace {

bool is_true(const Tensor& condition) { return *condition.data<uint8_t>() != 0; }

class ControlFlowNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    std::vector<Tensor> values;
    for (size_t i = op() == Op::cond_if ? 1 : 0; i < operands().inputs.size(); ++i)
      values.push_back(input(i));
    values = op() == Op::cond_if ? branch(std::move(values)) : loop(std::move(values));
    for (size_t i = 0; i < values.size(); ++i) output(i).share(values[i]);
  }

 private:
  [[nodiscard]] std::vector<Tensor> branch(std::vector<Tensor> values) const {
    return setup()
        .scope.nested(is_true(input()) ? attributes().then_graph : attributes().else_graph)
        .run(std::move(values));
  }

  [[nodiscard]] std::vector<Tensor> loop(std::vector<Tensor> values) const {
    SubgraphTraverser& condition = setup().scope.nested(attributes().cond_graph);
    SubgraphTraverser* body = nullptr;
    while (true) {
      if (options().on_iteration) options().on_iteration();
      if (!is_true(condition.run(values)[0])) return values;
      if (setup().context.loop_iterations++ == options().max_loop_iterations) {
        fail("the loops need more than the {} iterations that were allowed", options().max_loop_iterations);
      }
      if (body == nullptr) body = &setup().scope.nested(attributes().body_graph);
      values = body->run(std::move(values));
    }
  }
};

}  // namespace

NodePtr make_control_flow(NodeSetup setup) { return std::make_unique<ControlFlowNode>(std::move(setup)); }

}  // namespace tosakit
