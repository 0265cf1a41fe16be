#pragma once

#include "npu/compiler/schedule.h"

// How weights get from flash to the NPU, in the room that the feature maps leave.
namespace tosakit::npu {

// Fills in the schedule's layers: each one's block, its slices, and whether they are copied to fast memory.
void choose_buffering(Schedule& schedule, CostModel& costs, ParameterEncoder& encoder, const FreeSpace& space,
                      bool has_fine_slices, bool is_final);

// Fills in the jobs and buffers. Each copy starts as early as there is room for it and the port is free.
void plan_transfers(Schedule& schedule, const CostModel& costs, const std::vector<Tenancy>& taken,
                    int64_t capacity);

}  // namespace tosakit::npu
