#pragma once

#include <memory>
#include <vector>

#include "graph/checker.h"
#include "reference_model/run_context.h"

namespace tosakit {

class SubgraphTraverser;

// A checked operator, linked to its tensors. Its constant operands have their values.
struct NodeSetup {
  const Operator& op;
  const TypeRow& row;
  Signature operands;
  std::vector<Tensor*> results;  // The outputs again, to be written.
  RunContext& context;
  SubgraphTraverser& scope;
};

// Runs one operator. The constructor prepares, and eval() gives the outputs their values. Both throw
// VerdictError.
class GraphNode {
 public:
  explicit GraphNode(NodeSetup setup) : setup_(std::move(setup)) {}
  virtual ~GraphNode() = default;
  GraphNode(const GraphNode&) = delete;
  GraphNode& operator=(const GraphNode&) = delete;

  virtual void eval() = 0;

  // Offers the node that runs next and is the only reader of this node's result, or of the last absorbed
  // node's. True if eval_fused() will do its work too.
  virtual bool absorb(GraphNode& /*follower*/) { return false; }
  // Gives only the last absorbed node's output a value. False if the nodes must run one by one after all,
  // which is how a broken rule gets the same verdict as without fusion.
  virtual bool eval_fused() { return false; }

  [[nodiscard]] Op op() const { return setup_.op.op; }
  [[nodiscard]] const Attributes& attributes() const { return setup_.op.attributes; }
  [[nodiscard]] const Signature& operands() const { return setup_.operands; }
  [[nodiscard]] const Tensor& input(size_t index = 0) const { return *setup_.operands.inputs[index].tensor; }
  [[nodiscard]] Tensor& output(size_t index = 0) const { return *setup_.results[index]; }
  [[nodiscard]] const RunOptions& options() const { return setup_.context.options; }

 protected:
  [[nodiscard]] const NodeSetup& setup() const { return setup_; }
  [[nodiscard]] Target target() const { return options().target; }
  [[nodiscard]] ThreadPool& pool() const { return setup_.context.pool; }
  [[nodiscard]] bool gives_bounds() const { return options().precision == Precision::bounds; }
  // What a sum adds up: the input itself, or its magnitudes where the node gives bounds.
  [[nodiscard]] Tensor summand(size_t index, bool local_bound = true) const;
  // 0 for floats.
  [[nodiscard]] int32_t zero_point(size_t index) const {
    return is_float(input(index).type()) ? 0 : static_cast<int32_t>(input(index).integer_at(0));
  }
  // The input in a type that kernels compute in: fp32 for the narrower floats.
  [[nodiscard]] Tensor widened_input(size_t index = 0) const {
    return converted(input(index), computed_type(input(index).type()), target());
  }
  static DType computed_type(DType stored) { return is_narrow_float(stored) ? DType::fp32 : stored; }

  // Less work than this many simple steps is not worth another thread.
  static constexpr size_t kThreadGrain = 1 << 16;

 private:
  NodeSetup setup_;
};

using NodePtr = std::unique_ptr<GraphNode>;

// Throws the verdict of a rule that failed at an element of `tensor`.
[[noreturn]] inline void violate_at(Rule rule, const Tensor& tensor, int64_t offset,
                                    std::string_view values) {
  violate(rule, "at element {}, {}", to_string(index_at(tensor.shape(), offset)), values);
}

}  // namespace tosakit
