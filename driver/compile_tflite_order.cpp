// An operator can often take an earlier or a later turn, and the arena holds what waits between turns.
#include <algorithm>

#include "driver/compile_tflite.h"
#include "driver/npu_arena.h"

namespace tosakit {
namespace {

// Each task takes the latest turn that it can.
std::vector<npu::Group> partition_late(std::span<const npu::Task> tasks) {
  const auto mirrored = [&](size_t position) { return tasks.size() - 1 - position; };
  std::vector<npu::Task> reversed(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) {
    reversed[mirrored(i)].on_npu = tasks[i].on_npu;
    for (const size_t before : tasks[i].after) reversed[mirrored(before)].after.push_back(mirrored(i));
  }
  std::vector<npu::Group> groups = npu::partition(reversed);
  std::ranges::reverse(groups);
  for (npu::Group& group : groups) {
    std::ranges::reverse(group.tasks);
    std::ranges::transform(group.tasks, group.tasks.begin(), mirrored);
  }
  return groups;
}

// The most bytes of tensors that are live outside the NPU's partitions.
int64_t peak_between_partitions(const tflite::Subgraph& graph, std::span<const npu::Group> groups) {
  std::vector<npu::Area> tensors(graph.tensors.size());
  const auto use = [&](std::span<const int32_t> used, int64_t step) {
    for (const int32_t tensor : used) {
      if (tensor == tflite::kNoTensor || graph.tensors[tensor].data) continue;
      tensors[tensor].bytes = byte_size(graph.tensors[tensor]);
      tensors[tensor].use(step);
    }
  };
  int64_t now = 0;
  use(graph.inputs, now++);
  std::vector<bool> on_npu{false};
  for (const npu::Group& group : groups) {
    for (const size_t position : group.tasks) {
      use(graph.operators[position].inputs, now);
      use(graph.operators[position].outputs, now++);
      on_npu.push_back(group.on_npu);
    }
  }
  use(graph.outputs, now);
  on_npu.push_back(false);
  return npu::peak_outside(tensors, on_npu);
}

}  // namespace

std::vector<npu::Group> choose_turns(const tflite::Subgraph& graph, std::span<const npu::Task> tasks) {
  std::vector<npu::Group> early = npu::partition(tasks);
  if (early.size() < 3) return early;
  std::vector<npu::Group> late = partition_late(tasks);
  return peak_between_partitions(graph, late) < peak_between_partitions(graph, early) ? late : early;
}

}  // namespace tosakit
