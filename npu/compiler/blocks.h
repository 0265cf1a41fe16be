#pragma once

#include "npu/isa/operation.h"
#include "npu/isa/system_config.h"

namespace tosakit::npu {

// The NPU, and the memories around it.
struct Hardware {
  const Accelerator* accelerator = nullptr;
  SystemConfig system;

  // Whether there is a fast memory apart from the arena, as with Dedicated_Sram.
  [[nodiscard]] bool has_cache() const { return system.cache_port != system.arena_port; }
  [[nodiscard]] int fastest_region() const { return has_cache() ? kFastRegion : kScratchRegion; }
  [[nodiscard]] const Memory& memory_of(int region) const { return system.ports[system.port_of(region)]; }
};

// Sets the block, the order of the weights and the layout of SHRAM that the cycle model finds fastest, and
// returns its estimate. They also suit any part of the operation that has fewer rows or channels.
double choose_block(KernelOp& op, const Hardware& hardware, int64_t largest_depth = kLargestBlock.depth);

}  // namespace tosakit::npu
