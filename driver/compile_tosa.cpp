// Partitions the blocks of a TOSA graph, and puts a CUSTOM operator in the place of each partition.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "driver/compile_custom_op.h"
#include "driver/compile_partition.h"
#include "driver/compile_state.h"
#include "graph/declaration.h"
#include "graph/graph_index.h"
#include "npu/compiler/partition.h"
#include "reference_model/model_runner.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit {
namespace {

using Names = std::vector<std::string>;

bool is_constant(const Operator& op) { return op.op == Op::constant || op.op == Op::const_shape; }

class BlockCompiler {
 public:
  BlockCompiler(GraphIndex& graph, const Block& block, const CompileOptions& options)
      : block_(block),
        index_(block),
        options_(options),
        outputs_(block.outputs.begin(), block.outputs.end()) {
    for (const TensorDef& tensor : block.tensors) {
      if (tensor.variable) ++names_of_variable_[tensor.variable_key()];
    }
    list_in_order(graph);
    for (size_t i = 0; i < entries_.size(); ++i) classify(i);
  }

  void report(std::vector<PlacedOperator>& operators) const {
    for (const Entry& entry : entries_) {
      if (entry.is_static || is_constant(*entry.op) || entry.op->op == Op::variable) continue;

      const std::string name(name_of(entry.op->op));
      operators.push_back({name, entry.op->op == Op::custom ? entry.op->attributes.operator_name : name,
                           describe(*entry.op), entry.reason, entry.op - block_.operators.data()});
    }
  }

  // With the block's own inputs and outputs, in their order.
  [[nodiscard]] Block whole() const {
    std::vector<size_t> all;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (!entries_[i].is_static) all.push_back(i);
    }
    return extract(all, block_.inputs, block_.outputs);
  }

  Block compile(Compilation& result) const {
    if (!is_ordered_) return block_;
    std::vector<npu::Task> tasks;
    tasks.reserve(entries_.size());
    for (const Entry& entry : entries_)
      tasks.push_back({!entry.is_static && entry.reason.empty(), entry.after});
    Block compiled{
        .name = block_.name, .region = block_.region, .inputs = block_.inputs, .outputs = block_.outputs};
    std::unordered_set<std::string_view> needed = needed_on_cpu(tasks);
    for (const npu::Group& group : npu::partition(tasks)) {
      if (group.on_npu) compiled.operators.push_back(compile_group(group.tasks, result));
      for (const size_t i : group.tasks) {
        const Operator& op = *entries_[i].op;
        if (!group.on_npu && (!entries_[i].is_static || needed.contains(op.outputs[0])))
          compiled.operators.push_back(op);
      }
    }
    needed.insert(block_.inputs.begin(), block_.inputs.end());
    for (const Operator& op : compiled.operators) needed.insert(op.outputs.begin(), op.outputs.end());
    std::ranges::copy_if(block_.tensors, std::back_inserter(compiled.tensors), [&](const TensorDef& tensor) {
      return tensor.variable || needed.contains(tensor.name);
    });
    return compiled;
  }

 private:
  struct Entry {
    const Operator* op;
    std::vector<std::string_view> reads;  // Those of the blocks that it runs too.
    bool has_effects = false;
    std::vector<size_t> after;
    bool is_static = false;  // A constant, or another arrangement of one. Each user has its own copy.
    std::string reason;
  };

  [[nodiscard]] std::string describe(const Operator& op) const {
    Verdict place;
    locate(place, block_, &op - block_.operators.data());
    return text("{}{}{}{}", block_.name == kMainBlock ? "" : text("block '{}', ", block_.name), place.op,
                op.location.empty() ? "" : " at ", op.location);
  }

  [[nodiscard]] const TensorDef* find(std::string_view name) const {
    const auto position = index_.find(name);
    return position ? &block_.tensors[*position] : nullptr;
  }

  [[nodiscard]] bool is_variable_or_outer(std::string_view name) const {
    return find(name) == nullptr || find(name)->variable;
  }

  // A partition follows a variable by its name, so it must have only one.
  [[nodiscard]] bool is_out_of_reach(const std::string& name) const {
    return find(name) == nullptr ||
           (find(name)->variable && names_of_variable_.at(find(name)->variable_key()) > 1);
  }

  [[nodiscard]] Entry entry_of(GraphIndex& graph, const Operator& op) const {
    Entry entry{&op, {op.inputs.begin(), op.inputs.end()}};
    for (const std::string_view called : called_blocks(op))
      std::ranges::copy(graph.reach(called).outer_names, std::back_inserter(entry.reads));
    const auto is_shared = [&](const std::string& name) { return is_variable_or_outer(name); };
    entry.has_effects = op.op == Op::custom || !called_blocks(op).empty() ||
                        std::ranges::any_of(op.inputs, is_shared) ||
                        std::ranges::any_of(op.outputs, is_shared);
    return entry;
  }

  // A file may list operators in any order, except that those with effects keep theirs.
  void list_in_order(GraphIndex& graph) {
    std::unordered_set<std::string_view> pending;
    for (const Operator& op : block_.operators) {
      for (const std::string& name : op.outputs) {
        if (!is_variable_or_outer(name)) pending.insert(name);
      }
    }
    std::vector<Entry> listed;
    std::vector<std::vector<size_t>> waiting_for_effect(block_.operators.size());
    std::multimap<std::string_view, size_t> waiting;
    std::vector<size_t> missing;
    std::set<size_t> ready;
    std::optional<size_t> last_effect;
    for (const Operator& op : block_.operators) {
      const size_t position = listed.size();
      const Entry& entry = listed.emplace_back(entry_of(graph, op));
      size_t& count = missing.emplace_back();
      for (const std::string_view name : entry.reads) {
        if (pending.contains(name)) waiting.emplace(name, position), ++count;
      }
      if (entry.has_effects && last_effect) waiting_for_effect[*last_effect].push_back(position), ++count;
      if (entry.has_effects) last_effect = position;
      if (count == 0) ready.insert(position);
    }
    while (!ready.empty()) {
      const size_t position = ready.extract(ready.begin()).value();
      std::vector<size_t> released = waiting_for_effect[position];
      for (const std::string& name : listed[position].op->outputs) {
        producers_[name] = entries_.size();
        for (auto [entry, end] = waiting.equal_range(name); entry != end; ++entry)
          released.push_back(entry->second);
      }
      for (const size_t next : released) {
        listed[next].after.push_back(entries_.size());
        if (--missing[next] == 0) ready.insert(next);
      }
      entries_.push_back(listed[position]);
    }
    is_ordered_ = entries_.size() == listed.size();
    if (!is_ordered_) entries_ = listed;
    for (size_t i = 0; i < entries_.size(); ++i) {
      for (const std::string_view name : entries_[i].reads) readers_[name].push_back(i);
    }
  }

  [[nodiscard]] bool is_static(std::string_view name) const {
    const auto producer = producers_.find(name);
    return producer != producers_.end() && entries_[producer->second].is_static;
  }

  [[nodiscard]] std::span<const size_t> readers_of(std::string_view name) const {
    const auto found = readers_.find(name);
    return found == readers_.end() ? std::span<const size_t>() : found->second;
  }

  // A 48-bit sum cannot be stored, so it goes with the RESCALE that alone reads it.
  [[nodiscard]] std::vector<size_t> unit_of(size_t position) const {
    const Operator& op = *entries_[position].op;
    const auto is_fused = [&](const std::string& name) {
      const auto readers = readers_of(name);
      return find(name)->tensor.type() == DType::int48 && !find(name)->variable && !outputs_.contains(name) &&
             producers_.contains(name) && !is_static(name) && readers.size() == 1 &&
             entries_[readers[0]].op->op == Op::rescale && !entries_[readers[0]].has_effects;
    };
    if (op.op == Op::rescale && is_fused(op.inputs[0])) return {producers_.at(op.inputs[0]), position};
    if (is_fused(op.outputs[0])) return {position, readers_of(op.outputs[0])[0]};
    return {position};
  }

  [[nodiscard]] std::string reason_for(size_t position) const {
    if (!is_ordered_)
      return "its block's operators with effects are not listed in an order in which they can run";
    const Operator& op = *entries_[position].op;
    if (op.op == Op::custom) return "it is a custom operator";
    if (edition_of(op.op) != Edition::v1_0) return "the NPU has nothing for the TOSA 1.1 draft's operators";
    if (!called_blocks(op).empty()) return "the NPU has no control flow";
    const auto is_foreign = [&](const std::string& name) { return is_out_of_reach(name); };
    if (std::ranges::any_of(op.inputs, is_foreign) || std::ranges::any_of(op.outputs, is_foreign))
      return "it uses a tensor of an enclosing block, or a variable that has two names";
    if (op.op == Op::variable) return "it only declares a variable";
    if (is_constant(op)) return "its value comes with the inputs";
    const std::vector<size_t> unit = unit_of(position);
    for (const size_t member : unit) {
      if (std::string reason = options_.reason_to_ignore(std::string(name_of(entries_[member].op->op)));
          !reason.empty())
        return reason;
      if (unit.size() > 1 && entries_[member].has_effects) return "the NPU cannot load or store int48";
    }
    Block part = extract(unit, inputs_of(unit), entries_[unit.back()].op->outputs);
    expose_variables(part);
    return reason_against(part);
  }

  void classify(size_t position) {
    Entry& entry = entries_[position];
    const Operator& op = *entry.op;
    const bool rearranges =
        op.op == Op::reshape || op.op == Op::transpose || op.op == Op::identity || op.op == Op::slice;
    if (is_ordered_ && !entry.has_effects) {
      entry.is_static =
          is_constant(op)
              ? find(op.outputs[0])->tensor.has_value() &&
                    std::ranges::count(block_.inputs, op.outputs[0]) == 0
              : rearranges && !outputs_.contains(op.outputs[0]) &&
                    std::ranges::all_of(op.inputs, [&](const std::string& name) { return is_static(name); });
    }
    if (!entry.is_static) entry.reason = reason_for(position);
  }

  // `members` is in order.
  [[nodiscard]] Names inputs_of(std::span<const size_t> members) const {
    Names inputs;
    for (const size_t member : members) {
      for (const std::string& name : entries_[member].op->inputs) {
        const bool is_inside =
            producers_.contains(name) && std::ranges::binary_search(members, producers_.at(name));
        if (!is_inside && !is_known(name) && !find(name)->variable && std::ranges::count(inputs, name) == 0)
          inputs.push_back(name);
      }
    }
    return inputs;
  }

  // The second half of a unit may have constants that are not classified yet.
  [[nodiscard]] bool is_known(const std::string& name) const {
    return is_static(name) || (producers_.contains(name) && is_constant(*entries_[producers_.at(name)].op) &&
                               find(name)->tensor.has_value() && !find(name)->variable);
  }

  [[nodiscard]] Block extract(std::span<const size_t> members, const Names& inputs,
                              const Names& outputs) const {
    std::set<size_t> included(members.begin(), members.end());
    std::set<std::string> names(inputs.begin(), inputs.end());
    for (Names wanted = outputs; !wanted.empty() || !members.empty();) {
      if (wanted.empty()) {
        const Operator& op = *entries_[members.front()].op;
        members = members.subspan(1);
        wanted = op.inputs;
        names.insert(op.outputs.begin(), op.outputs.end());
        continue;
      }
      const std::string name = std::move(wanted.back());
      wanted.pop_back();
      if (!names.insert(name).second || !is_known(name)) continue;
      included.insert(producers_.at(name));
      std::ranges::copy(entries_[producers_.at(name)].op->inputs, std::back_inserter(wanted));
    }
    Block part{.name = std::string(kMainBlock), .inputs = inputs, .outputs = outputs};
    for (const size_t member : included)
      part.operators.emplace_back(*entries_[member].op).location = describe(*entries_[member].op);
    for (const std::string& name : names) part.tensors.push_back(*find(name));
    return part;
  }

  [[nodiscard]] std::unordered_set<std::string_view> needed_on_cpu(std::span<const npu::Task> tasks) const {
    std::unordered_set<std::string_view> needed = outputs_;
    for (size_t i = entries_.size(); i-- > 0;) {
      const Entry& entry = entries_[i];
      if (entry.is_static ? needed.contains(entry.op->outputs[0]) : !tasks[i].on_npu)
        needed.insert(entry.reads.begin(), entry.reads.end());
    }
    return needed;
  }

  Operator compile_group(std::span<const size_t> members, Compilation& result) const {
    Names outputs;
    for (const size_t member : members) {
      const std::string& name = entries_[member].op->outputs[0];
      const auto is_outside = [&](size_t reader) { return !std::ranges::binary_search(members, reader); };
      const bool leaves = find(name)->variable || outputs_.contains(name) || readers_of(name).empty() ||
                          std::ranges::any_of(readers_of(name), is_outside);
      if (leaves && (!find(name)->variable || std::ranges::count(outputs, name) == 0))
        outputs.push_back(name);
    }
    Block part = extract(members, inputs_of(members), outputs);
    expose_variables(part);
    NpuPartition partition = compile_alone(part, options_, 0, &result);
    partition.name = text("NPU partition {}", result.program.partitions.size());
    check_partition(part, partition, options_, result.notes);
    Operator op{Op::custom, part.inputs, outputs, npu_attributes(partition), partition.name};
    add_partition(result.program, std::move(partition));
    return op;
  }

  const Block& block_;
  BlockIndex index_;
  const CompileOptions& options_;
  std::unordered_set<std::string_view> outputs_;
  std::unordered_map<std::string_view, size_t> names_of_variable_;  // How many, by key.
  std::vector<Entry> entries_;  // In an order in which they can run, if `is_ordered_`.
  bool is_ordered_ = true;
  std::unordered_map<std::string_view, size_t> producers_;
  std::unordered_map<std::string_view, std::vector<size_t>> readers_;
};

// The blocks that can run. Only those have been checked.
std::set<const Block*> reachable_blocks(const Graph& graph, GraphIndex& index) {
  std::set<const Block*> reached{&graph.main()};
  for (std::vector pending{&graph.main()}; !pending.empty();) {
    const Block* block = pending.back();
    pending.pop_back();
    for (const Operator& op : block->operators) {
      for (const std::string_view name : called_blocks(op)) {
        if (const Block* called = &index.block(name).block(); reached.insert(called).second)
          pending.push_back(called);
      }
    }
  }
  return reached;
}

}  // namespace

Result<Compilation> compile_graph(const Graph& graph, const CompileOptions& options) {
  return capture([&] {
    Compilation result{.format = options.format.value_or(OutputFormat::tosa)};
    if (result.format == OutputFormat::tflite)
      fail("a TOSA graph cannot be written as .tflite; the formats for it are tosa and raw");
    if (options.separate_io && result.format != OutputFormat::raw)
      fail("only the raw format can have separate I/O regions");
    if (!find_npu_program(graph).partitions.empty()) fail("it is already compiled");
    RunOptions checking{.level = options.level};
    for (const Block& block : graph.blocks) {
      for (const Operator& op : block.operators) {
        if (op.op == Op::custom)
          checking.custom_ops.add(op.attributes.domain_name, op.attributes.operator_name,
                                  [](const CustomCall&) { return Verdict(); });
      }
    }
    ModelRunner::load(graph, std::move(checking)).value().validate_all_blocks().throw_unless_ok();

    GraphIndex index(graph);
    result.graph = graph;
    for (const Block* block : reachable_blocks(graph, index)) {
      const BlockCompiler compiler(index, *block, options);
      compiler.report(result.operators);
      if (options.check_only) continue;
      if (result.format == OutputFormat::tosa) {
        result.graph.blocks[block - graph.blocks.data()] = compiler.compile(result);
      } else {
        expect_all_on_npu(result);
        Block whole = compiler.whole();
        const size_t states = expose_as_state(whole);
        compile_raw(whole, states, {}, options, result);
      }
    }
    if (!options.check_only && result.format == OutputFormat::tosa)
      result.file = TosaSerializationHandler::to_binary(result.graph).value();
    return result;
  });
}

}  // namespace tosakit
