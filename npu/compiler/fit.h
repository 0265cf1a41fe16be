#pragma once

#include "core/function_ref.h"
#include "npu/compiler/profile.h"
#include "npu/compiler/timeline.h"

// The search for the schedules of all partitions that share an arena. Each attempt is allocated and timed.
namespace tosakit::npu {

struct Partition {
  Program program;
  Ports ports;
  // The results.
  std::unique_ptr<Scheduler> scheduler;
  Schedule schedule;
  int64_t cache_bytes = 0;
};

// The limits are on the fastest region: the cache if there is one, and otherwise the arena.
struct Aim {
  bool prefers_size = false;
  int64_t limit = INT64_MAX;  // The result passes it only if nothing smaller is found.
  bool wants_curve = false;
};

struct Fit {
  Timeline timeline;
  int64_t arena_bytes = 0;
  int64_t cache_bytes = 0;
  // Estimates for other limits, if they are wanted, smallest first. Each is faster than the one before.
  std::vector<Tradeoff> curve;
};

// `lay_out` puts everything that happens in the arena on a new timeline, with the partitions' schedules as
// they then are. Its last call is for the result. The hardware must outlive the partitions.
Fit fit(std::span<Partition* const> partitions, const Hardware& hardware, const Aim& aim,
        FunctionRef<void(Timeline&)> lay_out);

Profile profile(std::span<Partition* const> partitions, const Hardware& hardware, Fit& fit);

}  // namespace tosakit::npu
