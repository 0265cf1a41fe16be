#pragma once

#include "npu/isa/operation.h"
#include "npu/isa/system_config.h"

namespace tosakit::npu {

// What crosses one port.
struct Traffic {
  int64_t read = 0;
  int64_t written = 0;
  double cycles = 0;  // For which it keeps the port busy. A short burst takes as long as a whole one.
};

// An estimate of one kernel operation, running alone.
struct KernelCost {
  double fill = 0;    // Until the first block is in SHRAM.
  double steady = 0;  // At the pace of the slowest unit, if memory keeps up.
  double drain = 0;   // From the last block's sums until it is stored.
  std::array<Traffic, 2> traffic{};
};

KernelCost estimate_kernel(const KernelOp& op, const Accelerator& accelerator, const SystemConfig& system);

}  // namespace tosakit::npu
