#include "npu/compiler/partition.h"

#include <algorithm>

namespace tosakit::npu {

// The CPU and the NPU take turns, the CPU first, and each task takes the earliest turn that it can.
std::vector<Group> partition(std::span<const Task> tasks) {
  std::vector<Group> groups;
  std::vector<size_t> turns;
  for (const Task& task : tasks) {
    size_t turn = 0;
    for (const size_t before : task.after) turn = std::max(turn, turns[before]);
    if ((turn % 2 == 1) != task.on_npu) ++turn;
    groups.resize(std::max(groups.size(), turn + 1));
    groups[turn].on_npu = task.on_npu;
    groups[turn].tasks.push_back(turns.size());
    turns.push_back(turn);
  }
  std::erase_if(groups, [](const Group& group) { return group.tasks.empty(); });
  return groups;
}

}  // namespace tosakit::npu
