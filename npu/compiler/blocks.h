#pragma once

#include <vector>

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

// A way to run an operation. It also suits any part of it that has fewer rows or channels.
struct BlockChoice {
  Extent block;
  bool part_kernel = false;
  ShramLayout shram;
  double cycles = 0;
  double flash_cycles = 0;  // For which it keeps the constants' port busy.

  void apply(KernelOp& op) const {
    op.block = block;
    op.part_kernel = part_kernel;
    op.shram = shram;
  }
};

// For each depth of block that fits, the block that the cycle model finds fastest with the operation's order
// of weights.
std::vector<BlockChoice> choose_blocks(KernelOp op, const Hardware& hardware);

}  // namespace tosakit::npu
