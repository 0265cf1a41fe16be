#pragma once

#include <span>

#include "npu/simulator/findings.h"
#include "npu/simulator/regions.h"

namespace tosakit::npu {

// Proves a stream free of every hazard that does not depend on the data, which is all but the overflow of an
// accumulator. Throws VerdictError for the first that it finds.
Notes check_stream(std::span<const Step> steps, const Accelerator& accelerator, const MemoryPlan& plan,
                   Regions& regions);

}  // namespace tosakit::npu
