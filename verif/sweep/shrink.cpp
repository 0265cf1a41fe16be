#include "verif/sweep/shrink.h"

#include <algorithm>
#include <set>

#include "graph/graph_index.h"
#include "graph/versions.h"

namespace tosakit::verif {
namespace {

constexpr int kMostRuns = 300;

using Operators = std::vector<const Operator*>;

// A case, and the value that each tensor of its main block takes.
class Trace {
 public:
  explicit Trace(Case traced) : test(std::move(traced)), index(*test.graph) {
    for (const CaseInput& input : test.inputs) values[input.name] = input.value;
    RunOptions options;
    options.on_evaluated = [&](const Block& block, size_t position, std::span<Tensor* const> outputs) {
      for (size_t i = 0; i < outputs.size() && &block == &main; ++i) {
        if (outputs[i]->has_value()) values[block.operators[position].outputs[i]] = *outputs[i];
      }
    };
    is_complete = interpret(test, options, {}).ok();
  }

  // With the names that its blocks take from the main one.
  std::vector<std::string> reads_of(const Operator& op) {
    std::vector<std::string> names = op.inputs;
    for (const std::string_view callee : called_blocks(op)) {
      for (const std::string_view name : index.reach(callee).outer_names) names.emplace_back(name);
    }
    return names;
  }

  const Case test;
  const Block& main = test.graph->main();
  GraphIndex index;
  std::map<std::string, Tensor> values;
  bool is_complete = false;
};

// Puts a smaller case together from the pieces of a traced one.
class Extract {
 public:
  explicit Extract(Trace& trace) : trace_(trace) {}

  // Those operators of the main block. Results that they leave unread become outputs.
  Case from_operators(const Operators& kept) {
    std::set<std::string> read;
    for (const Operator* op : kept) {
      for (const std::string& name : op->outputs) declare(name);
    }
    for (const Operator* op : kept) {
      for (const std::string& name : trace_.reads_of(*op)) supply(*read.insert(name).first);
    }
    for (const Operator* op : kept) {
      block_.operators.push_back(*op);
      for (const std::string& name : op->outputs) {
        const bool is_result = !read.contains(name) || std::ranges::count(trace_.main.outputs, name) > 0;
        if (is_result && !block_.find_tensor(name)->variable) block_.outputs.push_back(name);
      }
    }
    return finish();
  }

  // A block that `op` runs, with the values that it gets first.
  Case from_block(const Operator& op, std::string_view callee) {
    block_ = trace_.index.block(callee).block();
    const std::vector<std::string> parameters = std::exchange(block_.inputs, {});
    const size_t first = op.inputs.size() - parameters.size();
    for (size_t i = 0; i < parameters.size(); ++i) add_input(parameters[i], value_of(op.inputs[first + i]));
    for (const std::string_view name : trace_.index.reach(callee).outer_names) supply(std::string(name));
    return finish();
  }

 private:
  [[nodiscard]] const TensorDef& definition(const std::string& name) const {
    const std::optional<size_t> position = trace_.index.block(kMainBlock).find(name);
    if (!position) fail("no tensor is named '{}'", name);
    return trace_.main.tensors[*position];
  }

  [[nodiscard]] Tensor value_of(const std::string& name) const {
    Tensor tensor = definition(name).tensor;
    if (!tensor.has_value()) tensor.share(trace_.values.at(name));
    return tensor;
  }

  bool declare(const std::string& name) {
    const bool is_new = declared_.insert(name).second;
    if (is_new) block_.tensors.push_back(definition(name));
    return is_new;
  }

  void add_input(const std::string& name, Tensor value) {
    block_.inputs.push_back(name);
    inputs_.push_back({name, text("input-{}.npy", inputs_.size()), std::move(value)});
  }

  // A constant stays one, and any other value from outside becomes an input.
  void supply(const std::string& name) {
    if (!declare(name) || definition(name).variable) return;
    const auto constant = std::ranges::find_if(trace_.main.operators, [&](const Operator& op) {
      return (op.op == Op::constant || op.op == Op::const_shape) && op.outputs[0] == name;
    });
    if (constant == trace_.main.operators.end()) return add_input(name, value_of(name));
    block_.tensors.back().tensor = value_of(name);
    block_.operators.insert(block_.operators.begin(), *constant);
  }

  Case finish() {
    const Case& whole = trace_.test;
    Case part{.name = whole.name, .tags = {"shrunk"}, .needs = whole.needs, .inputs = std::move(inputs_)};
    // Where the whole was exact, so are its floats on the way. Otherwise the oracle works the rule out.
    const bool is_exact = std::ranges::all_of(whole.outputs, [](const CaseOutput& output) {
      return output.criterion && output.criterion->mode == Mode::exact;
    });
    for (const std::string& name : block_.outputs) {
      const Tensor& tensor = block_.find_tensor(name)->tensor;
      part.outputs.push_back({.name = name, .file = text("result-{}.npy", part.outputs.size())});
      if (is_exact) part.outputs.back().criterion = {.type = tensor.type(), .shape = tensor.shape()};
    }
    if (part.outputs.empty()) fail("nothing is left to compare");

    block_.name = block_.region = kMainBlock;
    Graph graph{kDraftVersion, {std::move(block_)}};
    std::set<const Block*> reached;
    for (size_t i = 0; i < graph.blocks.size(); ++i) {
      for (const Operator& op : std::vector(graph.blocks[i].operators)) {
        for (const std::string_view callee : called_blocks(op)) {
          const Block& block = trace_.index.block(callee).block();
          if (reached.insert(&block).second) graph.blocks.push_back(block);
        }
      }
    }
    graph.version = lowest_version(graph);
    part.op = subject_of(graph);
    part.graph = std::make_shared<const Graph>(std::move(graph));
    return part;
  }

  Trace& trace_;
  Block block_;
  std::set<std::string> declared_;
  std::vector<CaseInput> inputs_;
};

class Shrinker {
 public:
  Shrinker(FunctionRef<bool(const Case&)> still_fails, const std::atomic<bool>* stop)
      : still_fails_(still_fails), deadline_{.stop = stop} {}

  // Takes out runs of operators, from half of them down to one, then looks inside what control flow is left.
  void reduce(const Case& test) {
    Trace trace(test);
    if (!trace.is_complete) return;
    Operators kept = working_operators(*trace.test.graph);
    for (size_t run = kept.size() / 2; run > 0;) {
      const size_t before = kept.size();
      for (size_t end = kept.size(); end > 0 && kept.size() > run; end -= std::min(run, end)) {
        Operators fewer = kept;
        fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(end - std::min(run, end)),
                    fewer.begin() + static_cast<ptrdiff_t>(end));
        if (attempt([&] { return Extract(trace).from_operators(fewer); })) kept = std::move(fewer);
      }
      if (run > 1 || kept.size() == before) run /= 2;
    }
    for (const Operator* op : kept) {
      for (const std::string_view callee : called_blocks(*op)) {
        if (attempt([&] { return Extract(trace).from_block(*op, callee); })) return reduce(*best);
      }
    }
  }

  std::optional<Case> best;

 private:
  bool attempt(FunctionRef<Case()> extract) {
    if (runs_ == kMostRuns || deadline_.stopped()) return false;
    Result<Case> part = capture(extract);
    runs_ += part.ok() ? 1 : 0;
    if (!part.ok() || !still_fails_(part.value())) return false;
    best = std::move(part).value();
    return true;
  }

  FunctionRef<bool(const Case&)> still_fails_;
  Deadline deadline_;
  int runs_ = 0;
};

}  // namespace

std::optional<Case> shrink(const Case& test, FunctionRef<bool(const Case&)> still_fails,
                           const std::atomic<bool>* stop) {
  Shrinker shrinker(still_fails, stop);
  if (!test.expects_error) shrinker.reduce(test);
  return std::move(shrinker.best);
}

}  // namespace tosakit::verif
