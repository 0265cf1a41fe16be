// An operator's checks say what shape its outputs must have, so they also serve to infer it.
#include "graph/shape_inference.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "graph/graph_index.h"
#include "graph/shape_operators.h"

namespace tosakit {
namespace {

bool is_dynamic(const TensorDef& def) {
  return def.unranked || std::ranges::count(def.tensor.shape(), kUnknownSize) != 0;
}

void give_shape(TensorDef& def, const Shape& shape) {
  const auto fits = [](int64_t declared, int64_t size) {
    return declared == size || (declared == kUnknownSize && size >= 1 && size <= INT32_MAX);
  };
  const Shape declared = def.unranked ? Shape(shape.size(), kUnknownSize) : def.tensor.shape();
  if (!std::ranges::equal(declared, shape, fits)) {
    violate(Rule::input_mismatch, "'{}' is declared with shape {}, and was given {}", def.name,
            to_string(declared), to_string(shape));
  }
  if (is_dynamic(def)) def.tensor = {def.tensor.type(), shape};
  def.unranked = false;
}

struct Progress {
  std::set<const Block*> begun;
  std::unordered_set<const Operator*>
      folded;  // Shape operators whose results are known, and assertions that hold.
};

// Works through one block, each operator after those that it reads from.
class BlockInference {
 public:
  BlockInference(Graph& graph, GraphIndex& blocks, Progress& progress, std::string_view name,
                 const BlockInference* parent)
      : graph_(graph),
        blocks_(blocks),
        progress_(progress),
        index_(blocks.block(name)),
        block_(graph.blocks[&index_.block() - graph.blocks.data()]),
        parent_(parent),
        depth_(parent != nullptr ? parent->depth_ + 1 : 0) {}

  [[nodiscard]] const Block& block() const { return block_; }

  [[nodiscard]] TensorDef& tensor(std::string_view name) const {
    if (const std::optional<size_t> position = index_.find(name)) {
      TensorDef& def = block_.tensors[*position];
      if (def.defect) def.defect->throw_unless_ok();
      return def;
    }
    if (parent_ == nullptr) violate(Rule::unknown_name, "no tensor is named '{}'", name);
    return parent_->tensor(name);
  }

  void run() {
    if (!progress_.begun.insert(&block_).second) return;
    std::unordered_map<std::string_view, size_t> pending;
    for (size_t position = 0; position < block_.operators.size(); ++position) {
      for (const std::string& name : block_.operators[position].outputs) pending.emplace(name, position);
    }
    // A cycle is left for the interpreter to report.
    std::vector<bool> opened(block_.operators.size());
    std::vector<bool> done(opened.size());
    for (size_t root = 0; root < opened.size(); ++root) {
      for (std::vector<size_t> stack = {root}; !stack.empty();) {
        const size_t position = stack.back();
        if (opened[position]) {
          if (!done[position]) infer_at(position);
          done[position] = true;
          stack.pop_back();
          continue;
        }
        opened[position] = true;
        for (const std::string_view name : reads_of(block_.operators[position])) {
          const auto producer = pending.find(name);
          if (producer != pending.end() && !opened[producer->second]) stack.push_back(producer->second);
        }
      }
    }
  }

 private:
  [[nodiscard]] std::vector<std::string_view> reads_of(const Operator& op) const {
    std::vector<std::string_view> names(op.inputs.begin(), op.inputs.end());
    for (const std::string_view callee : called_blocks(op))
      std::ranges::copy(blocks_.reach(callee).outer_names, std::back_inserter(names));
    return names;
  }

  void infer_at(size_t position) {
    const Operator& op = block_.operators[position];
    try {
      for (const std::string& name : op.inputs) {
        if (is_dynamic(tensor(name))) fail("the shape of '{}' is not known", name);
      }
      called_blocks(op).empty() ? infer_plain(op) : infer_control_flow(op);
      for (const std::string& name : op.outputs) {
        if (is_dynamic(tensor(name)))
          fail("the shape of '{}' does not follow from the constants and the inputs' shapes", name);
      }
    } catch (VerdictError& error) {
      locate(error.verdict, block_, position);
      throw;
    }
  }

  void infer_control_flow(const Operator& op) {
    if (depth_ >= kLevelNone.max_nesting) violate(Rule::nesting_too_deep, "no level allows {}", depth_ + 1);
    const size_t first = op.op == Op::cond_if ? 1 : 0;
    for (const std::string_view callee : called_blocks(op)) {
      BlockInference inner(graph_, blocks_, progress_, callee, this);
      for (size_t i = 0; i < inner.block().inputs.size() && first + i < op.inputs.size(); ++i)
        give_shape(inner.tensor(inner.block().inputs[i]), tensor(op.inputs[first + i]).tensor.shape());
      inner.run();
      if (callee == op.attributes.cond_graph) continue;
      for (size_t i = 0; i < std::min(op.outputs.size(), inner.block().outputs.size()); ++i)
        give_shape(tensor(op.outputs[i]), inner.tensor(inner.block().outputs[i]).tensor.shape());
    }
  }

  void infer_plain(const Operator& op) {
    if (op.op == Op::variable_read && op.inputs.size() == 1 && op.outputs.size() == 1)
      give_shape(tensor(op.outputs[0]), tensor(op.inputs[0]).tensor.shape());
    if (op.inputs.empty() || op.op == Op::custom) return;
    // The checks take a rank as given, so each is tried in turn.
    const bool is_unranked =
        std::ranges::any_of(op.outputs, [&](const auto& name) { return tensor(name).unranked; });
    std::optional<Verdict> objection;
    for (int64_t rank = 0; rank <= (is_unranked ? kLevelNone.max_rank : 0); ++rank) {
      Verdict verdict = verdict_of([&] { check_and_fill(op, rank); });
      if (verdict.ok()) return;
      const bool is_about_rank = verdict.rule == Rule::operand_rank || verdict.rule == Rule::output_rank;
      if (!objection || (!is_about_rank && objection->rule != verdict.rule)) objection = std::move(verdict);
    }
    objection->throw_unless_ok();
  }

  void check_and_fill(const Operator& op, size_t unknown_rank) {
    Signature signature;
    std::vector<Tensor> fixed;  // Without the values that a run could replace.
    fixed.reserve(op.inputs.size());
    for (const std::string& name : op.inputs) {
      const TensorDef& def = tensor(name);
      const Tensor& known =
          fixed.emplace_back(def.variable ? Tensor(def.tensor.type(), def.tensor.shape()) : def.tensor);
      signature.inputs.push_back({known.type(), &known, false, def.variable});
    }
    std::vector<Tensor> results;
    results.reserve(op.outputs.size());
    for (const std::string& name : op.outputs) {
      const TensorDef& def = tensor(name);
      Tensor& result = results.emplace_back(
          def.tensor.type(), def.unranked ? Shape(unknown_rank, kUnknownSize) : def.tensor.shape());
      signature.outputs.push_back(
          {result.type(), &result, false, def.variable, false, is_dynamic(def) ? &result : nullptr});
    }
    check_operator(op, signature, {.version = graph_.version});
    for (size_t i = 0; i < results.size(); ++i) {
      TensorDef& def = tensor(op.outputs[i]);
      if (is_dynamic(def)) def.tensor = results[i];
      def.unranked = false;
    }
    const bool is_known = op.op == Op::dim || std::ranges::all_of(signature.inputs, &Operand::known);
    if (op.op == Op::assert_equal_shape && is_known) progress_.folded.insert(&op);
    if (!computes_shape(op.op) || tensor(op.outputs[0]).variable) return;
    tensor(op.outputs[0]).tensor =
        is_known ? computed_shape(op.op, op.attributes, signature.inputs, kLevelNone) : results[0];
    if (is_known) progress_.folded.insert(&op);
  }

  Graph& graph_;
  GraphIndex& blocks_;
  Progress& progress_;
  const BlockIndex& index_;
  Block& block_;
  const BlockInference* parent_;
  int64_t depth_;
};

// Constants that only the folded operators read go too.
void fold(Graph& graph, const std::unordered_set<const Operator*>& folded) {
  std::unordered_set<std::string> unread;
  for (Block& block : graph.blocks) {
    for (Operator& op : block.operators) {
      if (!folded.contains(&op)) continue;
      unread.insert(op.inputs.begin(), op.inputs.end());
      op = {.op = op.outputs.empty() ? Op::unknown : Op::const_shape,
            .outputs = op.outputs,
            .location = op.location};
    }
  }
  for (const Block& block : graph.blocks) {
    for (const auto* names : {&block.inputs, &block.outputs}) {
      for (const std::string& name : *names) unread.erase(name);
    }
    for (const Operator& op : block.operators) {
      for (const std::string& name : op.inputs) unread.erase(name);
    }
  }
  for (Block& block : graph.blocks) {
    std::unordered_set<std::string> dropped;
    for (Operator& op : block.operators) {
      const bool is_constant = op.op == Op::constant || op.op == Op::const_shape;
      if (!is_constant || op.outputs.size() != 1 || !unread.contains(op.outputs[0])) continue;
      dropped.insert(op.outputs[0]);
      op.op = Op::unknown;
    }
    std::erase_if(block.operators, [](const Operator& op) { return op.op == Op::unknown; });
    std::erase_if(block.tensors, [&](const TensorDef& def) { return dropped.contains(def.name); });
  }
}

}  // namespace

bool has_dynamic_shapes(const Graph& graph) {
  return graph.version.edition() == Edition::v1_1 &&
         std::ranges::any_of(
             graph.blocks, [](const Block& block) { return std::ranges::any_of(block.tensors, is_dynamic); });
}

Result<Graph> infer_shapes(Graph graph, const std::map<std::string, Shape>& input_shapes) {
  return capture([&] {
    GraphIndex blocks(graph);
    Progress progress;
    BlockInference main(graph, blocks, progress, kMainBlock, nullptr);
    const std::vector<std::string>& inputs = main.block().inputs;
    for (const auto& [name, shape] : input_shapes) {
      if (std::ranges::count(inputs, name) == 0)
        fail("the graph has no input '{}'; its inputs are [{}]", name, join(inputs));
      give_shape(main.tensor(name), shape);
    }
    for (const std::string& name : inputs) {
      if (is_dynamic(main.tensor(name)))
        fail("the input '{}' has a dynamic shape, and none was given for it", name);
    }
    main.run();
    fold(graph, progress.folded);
    return std::move(graph);
  });
}

}  // namespace tosakit
