#pragma once

#include "core/buffer.h"
#include "core/thread_pool.h"
#include "npu/simulator/findings.h"
#include "npu/simulator/loops.h"

namespace tosakit::npu {

// What operations run on. The stream has been checked, so they stay inside their regions.
struct Machine {
  const Accelerator& accelerator;
  const std::array<Buffer, kRegions + 1>& regions;  // SHRAM is last.
  Target target;
  const Loops& loops;
  ThreadPool& pool;
  Notes& notes;

  [[nodiscard]] std::byte* at(int region, int64_t address) const { return regions[region].data() + address; }

  // A copy of the map's first `size` elements, dense and with channels innermost.
  [[nodiscard]] Buffer gather(const FeatureMap& map, const Extent& size) const;
  // Writes whole pixels of a map of `size`, counted row by row, from dense elements.
  void scatter(const FeatureMap& map, const Extent& size, int64_t first_pixel, int64_t pixels,
               const std::byte* elements) const;
};

// The operation's IFM as its kernel sees it, from a dense one whose elements have any size. `zero` is the
// byte that the gaps are filled with.
Buffer upscale(const KernelOp& op, Buffer ifm, int64_t element_size, int zero);

// Throws the hazard unless the operation's accumulators can hold each sum.
void check_accumulators(const KernelOp& op, std::span<const int64_t> sums);
// Whether they can hold all sums up to this magnitude.
bool accumulators_hold(const KernelOp& op, int64_t bound);
// The greatest magnitude of an element less its zero point.
int64_t reach_of(const FeatureMap& map);

}  // namespace tosakit::npu
