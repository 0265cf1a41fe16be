#pragma once

#include "kernels/elementwise.h"
#include "reference_model/graph_node.h"

namespace tosakit {

// A node that can compute any piece of its output from the same piece of its first few inputs.
class StreamingNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  // 0 if it cannot after all. Each of these inputs has the output's size, or one element.
  [[nodiscard]] virtual size_t streamed_inputs() const = 0;
  // Called once before the first piece.
  virtual void prepare_pieces() {}
  // False if some element breaks a rule. Called on any thread.
  [[nodiscard]] virtual bool eval_piece(const ElementInputs& inputs, void* output, size_t offset,
                                        size_t count) const = 0;
};

// Runs neighbouring nodes of one size together, piece by piece, so that what only they read stays in the
// cache: a residual addition with its RESCALEs, for one.
class Stream {
 public:
  // False if the node cannot join. `readers` counts all the uses of its output.
  bool append(GraphNode& node, size_t readers);
  [[nodiscard]] size_t size() const { return stages_.size(); }

  // Gives a value to each output that is read elsewhere. False if the nodes must run one by one after all.
  bool eval(ThreadPool& pool);

 private:
  struct Stage {
    StreamingNode* node;
    size_t outside_readers;
    std::vector<size_t> producers;  // For each input: a stage, or else kOutside.
  };

  static constexpr size_t kOutside = SIZE_MAX;

  [[nodiscard]] bool eval_range(size_t begin, size_t end) const;

  std::vector<Stage> stages_;
};

}  // namespace tosakit
