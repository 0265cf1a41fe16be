#pragma once

#include <span>
#include <vector>

#include "npu/isa/kernel_cost.h"
#include "npu/isa/stream.h"

namespace tosakit::npu {

struct StepTiming {
  int64_t start = 0;
  int64_t end = 0;
  int64_t cycles = 0;  // By how much it makes the stream longer. These add up to the total.
  int64_t macs = 0;
  std::array<Traffic, 2> traffic{};  // For each port.
};

struct CycleEstimate {
  int64_t cycles = 0;
  std::vector<StepTiming> steps;  // One for each step, waits included.
};

// An estimate, from nothing but a stream and the system: kernel operations and DMAs overlap as far as the
// stream's waits and BLOCKDEP let them, and share the ports.
CycleEstimate estimate_cycles(std::span<const Step> steps, const Accelerator& accelerator,
                              const SystemConfig& system);

}  // namespace tosakit::npu
