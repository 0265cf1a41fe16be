// One timeline runs through every subgraph and every job of every partition.
#include <algorithm>
#include <deque>

#include "driver/compile_tflite.h"
#include "driver/npu_arena.h"

namespace tosakit {
namespace {

class Timeline {
 public:
  Timeline(const tflite::Model& source, CompiledModel& model)
      : source_(source), model_(model), visited_(source.subgraphs.size()) {
    for (const tflite::Subgraph& subgraph : source.subgraphs) {
      std::vector<npu::Area>& areas = tensors_.emplace_back();
      for (const tflite::TensorInfo& tensor : subgraph.tensors)
        areas.push_back(
            {text("tensor {} '{}'", areas.size(), tensor.name), tensor.data ? 0 : byte_size(tensor)});
    }
    for (size_t subgraph = 0; subgraph < visited_.size(); ++subgraph) {
      if (!visited_[subgraph]) run(subgraph, 0);
    }
    for (size_t subgraph = 0; subgraph < tensors_.size(); ++subgraph) {
      for (size_t tensor = 0; tensor < tensors_[subgraph].size(); ++tensor) {
        npu::Area& area = tensors_[subgraph][tensor];
        if (!area.is_used() || !source.subgraphs[subgraph].tensors[tensor].is_variable) continue;
        area.use(0);
        area.use(now_);
      }
    }
  }

  std::vector<npu::Area*> areas() {
    std::vector<npu::Area*> all;
    for (std::vector<npu::Area>& subgraph : tensors_) {
      for (npu::Area& area : subgraph) {
        if (area.is_used() && area.bytes > 0) all.push_back(&area);
      }
    }
    for (npu::Area& area : inner_) all.push_back(&area);
    return all;
  }

  void give_addresses() {
    for (const auto& [own, shared] : counterparts_) own->address = shared->address;
    for (size_t subgraph = 0; subgraph < tensors_.size(); ++subgraph) {
      for (const npu::Area& area : tensors_[subgraph])
        model_.subgraphs[subgraph].offsets.push_back(
            area.is_used() && area.bytes > 0 ? static_cast<int32_t>(area.address) : -1);
    }
  }

 private:
  void use(size_t subgraph, std::span<const int32_t> tensors) {
    for (const int32_t tensor : tensors) {
      if (tensor != tflite::kNoTensor) tensors_[subgraph][tensor].use(now_);
    }
  }

  void run_partition(size_t subgraph, CompiledOperator& op) {
    npu::Schedule& schedule = op.draft->schedule;
    const npu::Program& program = op.draft->program;
    for (size_t i = 0; i < op.inputs.size(); ++i)
      counterparts_[&schedule.areas[program.inputs[i]]] = &tensors_[subgraph][op.inputs[i]];
    for (size_t i = 0; i < op.outputs.size(); ++i)
      counterparts_[&schedule.areas[program.outputs[i]]] = &tensors_[subgraph][op.outputs[i]];
    for (size_t i = 0; i < schedule.areas.size(); ++i) {
      npu::Area& own = schedule.areas[i];
      if (!own.is_used() || schedule.regions[i] != npu::kScratchRegion) continue;
      npu::Area*& shared = counterparts_[&own];
      if (shared == nullptr) shared = &inner_.emplace_back(npu::Area{own.name, own.bytes});
      shared->use(now_ + own.first);
      shared->use(now_ + own.last);
    }
    now_ += std::ssize(schedule.jobs);
  }

  // A subgraph that is called again keeps its addresses, so its tensors are live from one call to the next.
  void run(size_t subgraph, size_t depth) {
    constexpr size_t kDeepestNesting = 64;
    constexpr size_t kMostCalls = 4096;
    if (depth > kDeepestNesting || ++calls_ > kMostCalls + visited_.size())
      fail("subgraphs are called from over {} places, or over {} deep", kMostCalls, kDeepestNesting);
    visited_[subgraph] = true;
    const tflite::Subgraph& graph = source_.subgraphs[subgraph];
    use(subgraph, graph.inputs);
    ++now_;
    for (CompiledOperator& op : model_.subgraphs[subgraph].operators) {
      if (op.draft) {
        run_partition(subgraph, op);
        continue;
      }
      use(subgraph, op.inputs);
      use(subgraph, op.outputs);
      for (const int32_t callee : callees_of(source_, graph.operators[op.position])) run(callee, depth + 1);
      use(subgraph, op.inputs);
      use(subgraph, op.outputs);
      ++now_;
    }
    use(subgraph, graph.outputs);
    ++now_;
  }

  const tflite::Model& source_;
  CompiledModel& model_;
  std::vector<bool> visited_;
  std::vector<std::vector<npu::Area>> tensors_;
  std::deque<npu::Area> inner_;                              // What partitions need besides their operands.
  std::unordered_map<npu::Area*, npu::Area*> counterparts_;  // From a schedule's areas to ours.
  int64_t now_ = 0;
  size_t calls_ = 0;
};

void schedule_subgraph(const tflite::Subgraph& source, CompiledSubgraph& subgraph,
                       const CompileOptions& options, int64_t target) {
  std::set<int32_t> read_later(source.outputs.begin(), source.outputs.end());
  for (auto op = subgraph.operators.rbegin(); op != subgraph.operators.rend(); ++op) {
    std::vector<bool> kept;
    for (const int32_t tensor : op->inputs) kept.push_back(!read_later.insert(tensor).second);
    if (op->draft) op->draft->make_schedule(options, target, std::move(kept));
  }
}

}  // namespace

void plan_arena(const tflite::Model& source, const CompileOptions& options, CompiledModel& model) {
  std::optional<Timeline> timeline;
  model.arena_size = fit_arena(options, [&](int64_t target) {
    for (size_t i = 0; i < model.subgraphs.size(); ++i)
      schedule_subgraph(source.subgraphs[i], model.subgraphs[i], options, target);
    return timeline.emplace(source, model).areas();
  });
  timeline->give_addresses();
  for (const CompiledSubgraph& subgraph : model.subgraphs) {
    for (const CompiledOperator& op : subgraph.operators) {
      if (op.draft) model.cache_size = std::max(model.cache_size, op.draft->schedule.cache_bytes);
    }
  }
}

}  // namespace tosakit
