#pragma once

#include "npu/compiler/allocate.h"
#include "npu/compiler/blocks.h"
#include "npu/compiler/parameters.h"
#include "npu/compiler/storage_layout.h"

namespace tosakit::npu {

struct ScheduleOptions {
  // The bytes of fast memory to keep to, if that is possible. With 0 the schedule is the smallest.
  int64_t target = INT64_MAX;
  int64_t cache_size = INT64_MAX;  // A hard limit, if the hardware has a cache.
  // For each input, whether something else reads it later.
  std::vector<bool> kept_inputs;
};

struct LayerPlan {
  KernelOp op;  // With its block.
  std::vector<Parameters> slices;
};

// One kernel operation.
struct Job {
  size_t layer = 0;
  Interval rows;
  size_t slice = 0;
  std::optional<size_t> buffer;  // The area that has a copy of the slice, unless it is read in place.
  bool fills_buffer = false;
};

struct Schedule {
  std::vector<LayerPlan> layers;
  std::vector<Job> jobs;
  // For each storage:
  std::vector<StorageLayout> layouts;
  std::vector<size_t> area_of;
  // Steps are positions in `jobs`. Those in the fast region have their addresses; the caller places the rest,
  // if they are used.
  std::vector<Area> areas;
  std::vector<int> regions;  // Of each area.
  int64_t cache_bytes = 0;
};

Schedule schedule(const Program& program, const Hardware& hardware, const ScheduleOptions& options);

}  // namespace tosakit::npu
