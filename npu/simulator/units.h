#pragma once

#include "npu/simulator/machine.h"

// Each reads all of its inputs before it writes.
namespace tosakit::npu {

void run_pooling(const Machine& machine, const Step& step);
void run_elementwise(const Machine& machine, const Step& step);

// Elements that go through all the loops together, so that they stay in the first-level cache.
inline constexpr int64_t kBatch = 1024;
// Work of fewer elements than this is not worth another thread.
inline constexpr int64_t kThreadGrain = 1 << 16;

}  // namespace tosakit::npu
