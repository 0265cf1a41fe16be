#include <algorithm>

#include "core/text.h"
#include "npu/compiler/emit.h"
#include "npu/compiler/fit.h"
#include "npu/isa/stream.h"

namespace tosakit::npu {
namespace {

void add_operators(Profile& profile, const Schedule& schedule, const Shape& times) {
  const std::vector<Layer>& layers = schedule.program->layers;
  std::vector<OperatorProfile> parts(layers.size());
  for (size_t i = 0; i < schedule.jobs.size(); ++i) {
    OperatorProfile& part = parts[schedule.steps[schedule.jobs[i].step].layer];
    part.cycles += times[i + 1] - times[i];
    part.stripes += schedule.jobs[i].slice == 0 ? 1 : 0;
    part.is_buffered = part.is_buffered || schedule.jobs[i].buffer;
    ++part.jobs;
  }
  int64_t slowest = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (i == 0 || layers[i].origin != layers[i - 1].origin) {
      profile.operators.push_back({layers[i].origin});
      slowest = -1;
    }
    OperatorProfile& whole = profile.operators.back();
    if (parts[i].cycles > slowest) {
      slowest = parts[i].cycles;
      whole.function = name_of(layers[i].op);
      whole.size = layers[i].op.size;
    }
    whole.cycles += parts[i].cycles;
    whole.macs += layers[i].op.macs();
    whole.jobs += parts[i].jobs;
    whole.stripes = std::max(whole.stripes, parts[i].stripes);
    whole.is_buffered = whole.is_buffered || parts[i].is_buffered;
    for (const Parameters& slice : schedule.layers[i].slices) whole.weight_bytes += slice.size;
  }
}

// `clock` has the time at which each step starts.
void add_area(Profile& profile, const Area& area, std::span<const int64_t> clock) {
  if (!area.is_used() || area.is_reserve) return;
  Occupant& occupant = profile.occupants.emplace_back(
      Occupant{area.name, area.is_rolling ? Occupant::Kind::rolling_buffer : Occupant::Kind::map});
  for (const Tenancy& part : area.parts)
    occupant.stays.push_back(
        {{area.address + part.bytes.begin, part.bytes.size}, clock[part.first], clock[part.last + 1]});
}

void add_buffers(Profile& profile, const Schedule& schedule, const Shape& times) {
  for (const Tenancy& buffer : schedule.buffers) {
    const Layer& layer = schedule.program->layers[schedule.steps[schedule.jobs[buffer.last].step].layer];
    profile.occupants.push_back({text("weights, until {}", layer.origin),
                                 Occupant::Kind::weights,
                                 {{buffer.bytes, times[buffer.first], times[buffer.last + 1]}}});
  }
}

}  // namespace

Profile profile(std::span<Partition* const> partitions, const Hardware& hardware, Fit& fit) {
  Profile found{{hardware.has_cache() ? fit.cache_bytes : fit.arena_bytes}, fit.curve};
  std::vector<Partition*> in_order(partitions.begin(), partitions.end());
  const auto start_of = [&](const Partition* partition) {
    return fit.timeline.starts_of(partition->schedule).front();
  };
  std::ranges::sort(in_order, {}, start_of);
  Shape clock;
  int64_t& now = found.chosen.cycles;
  for (const Partition* partition : in_order) {
    const Schedule& schedule = partition->schedule;
    Shape times = time_jobs(schedule, hardware);
    for (int64_t& time : times) time += now;
    clock.resize(start_of(partition), now);
    for (size_t i = 0; i < schedule.jobs.size(); ++i) {
      if (schedule.jobs[i].slice == 0) clock.push_back(times[i]);
    }
    now = times.back();
    add_operators(found, schedule, times);
    add_buffers(found, schedule, times);
    if (!hardware.has_cache()) continue;
    Shape own(clock.begin() + start_of(partition), clock.end());
    own.push_back(now);
    for (size_t i = 0; i < schedule.areas.size(); ++i) {
      if (schedule.region_of(i, hardware) == kFastRegion) add_area(found, schedule.areas[i], own);
    }
  }
  if (hardware.has_cache()) return found;
  clock.resize(fit.timeline.now() + 2, now);
  for (const Area* area : fit.timeline.areas()) add_area(found, *area, clock);
  return found;
}

}  // namespace tosakit::npu
