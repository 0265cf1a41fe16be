#pragma once

#include "core/function_ref.h"
#include "npu/compiler/storage_layout.h"

namespace tosakit::npu {

// Layers that take turns, a stripe of rows at a time, passing their results through rolling buffers. A layer
// that runs alone is a cascade of one.
struct Cascade {
  size_t first = 0;
  Shape stripes;      // For each layer, the rows that it makes at a time.
  int64_t bytes = 0;  // That are live while it runs.

  [[nodiscard]] size_t last() const { return first + stripes.size() - 1; }
};

// What the choice of cascades needs to know of memory.
struct MemoryProfile {
  Shape storage_bytes;  // Of each storage, when it is whole.
  // For each layer:
  Shape live;   // The bytes that are live while it runs,
  Shape dying;  // those of them that no later layer needs,
  Shape saved;  // and those that it saves, if it runs alone, by writing over an input.
};

// The rows that the rolling buffer before a layer must hold.
int64_t rolling_rows(const Layer& reader, int64_t stripe, const Extent& image);

// The fastest cascades that keep to `target` bytes or, if none do, that need the fewest. `cycles` estimates a
// layer in stripes of a given height.
std::vector<Cascade> choose_cascades(const Program& program, std::span<const StorageUse> uses,
                                     const MemoryProfile& memory, int64_t target,
                                     FunctionRef<double(size_t, int64_t)> cycles);

}  // namespace tosakit::npu
