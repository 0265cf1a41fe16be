#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tosakit::npu {

// An operator of any kind of model. Those that it must follow come before it in the list.
struct Task {
  bool on_npu = false;
  std::vector<size_t> after;
};

// Operators that run together on the NPU, or one after another on the CPU.
struct Group {
  bool on_npu = false;
  std::vector<size_t> tasks;
};

// An order of the tasks with the fewest NPU groups. Inside a group they keep the order of the list.
std::vector<Group> partition(std::span<const Task> tasks);

}  // namespace tosakit::npu
