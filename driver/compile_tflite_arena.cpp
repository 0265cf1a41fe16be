// One timeline runs through every subgraph and every step of every partition.
#include <algorithm>

#include "driver/compile_tflite.h"
#include "driver/npu_arena.h"

namespace tosakit {
namespace {

// Puts a model on a timeline.
class Walk {
 public:
  Walk(const tflite::Model& source, CompiledModel& model, npu::Timeline& timeline)
      : source_(source), model_(model), timeline_(timeline), visited_(source.subgraphs.size()) {
    for (const tflite::Subgraph& subgraph : source.subgraphs) {
      std::vector<npu::Area*>& areas = tensors_.emplace_back();
      for (const tflite::TensorInfo& tensor : subgraph.tensors)
        areas.push_back(&timeline.add(text("tensor {} '{}'", areas.size(), tensor.name),
                                      tensor.data ? 0 : byte_size(tensor)));
    }
    for (size_t subgraph = 0; subgraph < visited_.size(); ++subgraph) {
      if (!visited_[subgraph]) run(subgraph, 0);
    }
    for (size_t subgraph = 0; subgraph < tensors_.size(); ++subgraph) {
      for (size_t tensor = 0; tensor < tensors_[subgraph].size(); ++tensor) {
        npu::Area& area = *tensors_[subgraph][tensor];
        if (area.is_used() && source.subgraphs[subgraph].tensors[tensor].is_variable)
          area.use({{0, area.bytes}, 0, timeline.now()});
      }
    }
  }

  // For each subgraph.
  std::vector<std::vector<npu::Area*>> tensors() && { return std::move(tensors_); }

 private:
  [[nodiscard]] std::vector<npu::Area*> areas_of(size_t subgraph, std::span<const int32_t> tensors) const {
    std::vector<npu::Area*> areas;
    for (const int32_t tensor : tensors) {
      if (tensor != tflite::kNoTensor) areas.push_back(tensors_[subgraph][tensor]);
    }
    return areas;
  }

  void use(size_t subgraph, std::span<const int32_t> tensors) {
    for (npu::Area* area : areas_of(subgraph, tensors)) area->use(timeline_.now());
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
    timeline_.advance();
    for (CompiledOperator& op : model_.subgraphs[subgraph].operators) {
      if (op.draft) {
        timeline_.run(op.draft->schedule, areas_of(subgraph, op.inputs), areas_of(subgraph, op.outputs));
        continue;
      }
      use(subgraph, op.inputs);
      use(subgraph, op.outputs);
      for (const int32_t callee : callees_of(source_, graph.operators[op.position])) run(callee, depth + 1);
      use(subgraph, op.inputs);
      use(subgraph, op.outputs);
      timeline_.advance();
    }
    use(subgraph, graph.outputs);
    timeline_.advance();
  }

  const tflite::Model& source_;
  CompiledModel& model_;
  npu::Timeline& timeline_;
  std::vector<bool> visited_;
  std::vector<std::vector<npu::Area*>> tensors_;
  size_t calls_ = 0;
};

void mark_kept_inputs(const tflite::Subgraph& source, CompiledSubgraph& subgraph) {
  std::set<int32_t> read_later(source.outputs.begin(), source.outputs.end());
  for (auto op = subgraph.operators.rbegin(); op != subgraph.operators.rend(); ++op) {
    for (size_t i = 0; i < op->inputs.size(); ++i) {
      if (!read_later.insert(op->inputs[i]).second && op->draft) op->draft->ports.kept_inputs[i] = true;
    }
  }
}

}  // namespace

void plan_arena(const tflite::Model& source, const CompileOptions& options, CompiledModel& model,
                Compilation& result) {
  std::vector<npu::Partition*> partitions;
  for (size_t i = 0; i < model.subgraphs.size(); ++i) {
    mark_kept_inputs(source.subgraphs[i], model.subgraphs[i]);
    for (CompiledOperator& op : model.subgraphs[i].operators) {
      if (op.draft) partitions.push_back(&*op.draft);
    }
  }
  std::vector<std::vector<npu::Area*>> tensors;
  const npu::Fit fit = fit_arena(
      partitions, options,
      [&](npu::Timeline& timeline) { tensors = Walk(source, model, timeline).tensors(); }, &result);
  model.arena_size = fit.arena_bytes;
  model.cache_size = fit.cache_bytes;
  for (size_t subgraph = 0; subgraph < tensors.size(); ++subgraph) {
    for (const npu::Area* area : tensors[subgraph])
      model.subgraphs[subgraph].offsets.push_back(area->is_used() ? static_cast<int32_t>(area->address) : -1);
  }
}

}  // namespace tosakit
