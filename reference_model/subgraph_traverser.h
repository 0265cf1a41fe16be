#pragma once

#include <deque>
#include <map>
#include <set>

#include "reference_model/stream.h"

namespace tosakit {

// Links, orders, checks and prepares one block when it is constructed, and replays that order in each
// run(). Everything here throws VerdictError.
class SubgraphTraverser {
 public:
  // `parent` is the traverser of the block that runs this one; names that this block lacks are found there.
  SubgraphTraverser(RunContext& context, std::string_view block_name, SubgraphTraverser* parent);
  SubgraphTraverser(const SubgraphTraverser&) = delete;
  SubgraphTraverser& operator=(const SubgraphTraverser&) = delete;

  // The inputs must have the block's input types, as stored, and sizes.
  std::vector<Tensor> run(std::vector<Tensor> inputs);

  // The traverser of a block that this one runs. It is built on first use: an illegal operator in a branch
  // that is never taken does not make the graph illegal.
  SubgraphTraverser& nested(std::string_view block_name);
  // Builds every block that could be run.
  void prepare_nested(std::set<std::pair<const Block*, int64_t>>& visited);

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // Where a tensor's value lives while the block runs.
  struct Slot {
    const TensorDef* def = nullptr;
    const SubgraphTraverser* owner = nullptr;
    Tensor value;
    Variable* variable = nullptr;  // If so, `value` only passes a value to or from it.
    bool constant = false;
    bool is_input = false;
    size_t producer = kNone;  // An operator's position.
    size_t readers = 0;       // Operators and block outputs; plan_lifetimes() counts them off.

    [[nodiscard]] Operand operand() const {
      return {def->tensor.type(), &value, constant, variable != nullptr, is_input && producer != kNone};
    }
  };

  struct Step {
    size_t position;  // Of its operator.
    std::vector<Slot*> inputs;
    std::vector<Slot*> outputs;
    std::vector<Slot*> captured;  // What nested blocks read from this one.
    std::vector<Slot*> dying;     // Not needed after this step.
    NodePtr node;
    std::unique_ptr<Stream> stream;
    size_t absorbed = 0;  // How many of the next steps its stream, or else its node, can fuse.
    // A normally constant operand is not, so the operator is checked and prepared in each run.
    bool dynamic = false;
    bool uses_variables = false;
  };

  // linking.cpp
  Slot* find_slot(std::string_view name);
  Slot& slot(std::string_view name);
  Slot& readable_slot(std::string_view name);
  void open_slot(Slot& opened, const TensorDef& def);
  void link_inputs();
  void link_results(Step& step);
  void link_arguments(Step& step);
  std::vector<Step> link();
  void order(std::vector<Step> linked);
  std::vector<std::vector<size_t>> find_successors(const std::vector<Step>& linked);

  // subgraph_traverser.cpp
  Signature nested_signature(std::string_view block_name);
  void prepare(Step& step);
  void plan_lifetimes();
  void fuse();
  void evaluate(Step& step);

  RunContext& context_;
  const BlockIndex& index_;
  const Block& block_;
  SubgraphTraverser* parent_;
  CheckContext checks_;
  std::vector<Slot> slots_;           // Parallel to Block::tensors; opened when first used.
  std::deque<Slot> variable_writes_;  // One for each, so that an operator can read and write one variable.
  std::vector<Slot*> inputs_;
  std::vector<Slot*> outputs_;
  std::vector<Step> steps_;
  std::map<std::string_view, std::unique_ptr<SubgraphTraverser>> nested_;
};

// Runs `work`, and gives the place to any verdict that it throws.
template <class Work>
void at_operator(const Block& block, std::optional<size_t> position, const Work& work) {
  try {
    work();
  } catch (VerdictError& error) {
    locate(error.verdict, block, position);
    throw;
  }
}

}  // namespace tosakit
