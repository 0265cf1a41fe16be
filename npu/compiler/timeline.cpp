#include "npu/compiler/timeline.h"

#include <algorithm>
#include <set>

namespace tosakit::npu {
namespace {

int64_t length_of(const Schedule& schedule) { return std::max<int64_t>(std::ssize(schedule.steps), 1); }

}  // namespace

Area& Timeline::add(std::string name, int64_t bytes) {
  return areas_.emplace_back(Area{std::move(name), bytes});
}

void Timeline::run(Schedule& schedule, std::span<Area* const> inputs, std::span<Area* const> outputs) {
  starts_[&schedule].push_back(now_);
  for (size_t i = 0; i < inputs.size(); ++i)
    counterparts_[&schedule.areas[schedule.program->inputs[i]]] = inputs[i];
  for (size_t i = 0; i < outputs.size(); ++i)
    counterparts_[&schedule.areas[schedule.program->outputs[i]]] = outputs[i];
  const auto counterpart = [&](Area& own) {
    Area*& shared = counterparts_[&own];
    if (shared == nullptr) shared = &add(own.name, own.bytes);
    return shared;
  };
  for (size_t i = 0; i < schedule.areas.size(); ++i) {
    Area& own = schedule.areas[i];
    if (!own.is_used() || schedule.region_of(i, *hardware_) != kScratchRegion) continue;
    Area* shared = counterpart(own);
    for (const Tenancy& part : own.parts) shared->use({part.bytes, now_ + part.first, now_ + part.last});
    shared->prefers_low = shared->prefers_low || own.prefers_low;
    shared->is_reserve = own.is_reserve;
    shared->is_rolling = own.is_rolling;
    if (own.host == nullptr) continue;
    shared->host = counterpart(*own.host);
    shared->offset = own.offset;
  }
  now_ += length_of(schedule);
}

std::vector<Area*> Timeline::areas() {
  std::vector<Area*> used;
  for (Area& area : areas_) {
    if (area.is_used()) used.push_back(&area);
  }
  return used;
}

void Timeline::pass_on_addresses() {
  for (const auto& [schedule, starts] : starts_) {
    for (Area& own : schedule->areas) {
      if (const auto found = counterparts_.find(&own); found != counterparts_.end())
        own.address = found->second->address;
    }
  }
}

std::vector<Tenancy> Timeline::taken_during(const Schedule& schedule) const {
  std::vector<Tenancy> taken;
  const int64_t last = length_of(schedule) - 1;
  for (const int64_t start : starts_of(schedule)) {
    for (const Area& area : areas_) {
      for (const Tenancy& part : area.parts) {
        if (area.is_reserve || !part.meets(start, start + last)) continue;
        taken.push_back({{area.address + part.bytes.begin, part.bytes.size},
                         std::max<int64_t>(part.first - start, 0),
                         std::min(part.last - start, last)});
      }
    }
  }
  return taken;
}

int64_t Timeline::bystanders_of(const Schedule& schedule) const {
  std::set<const Area*> own;
  for (const Area& area : schedule.areas) {
    if (const auto found = counterparts_.find(&area); found != counterparts_.end()) own.insert(found->second);
  }
  const int64_t start = starts_of(schedule).front();
  int64_t bytes = 0;
  for (const Area& area : areas_) {
    if (std::ranges::any_of(area.parts, [&](const Tenancy& part) { return part.meets(start, start); }) &&
        !own.contains(&area))
      bytes += round_up(area.bytes, kAreaAlignment);
  }
  return bytes;
}

int64_t Timeline::cpu_peak() {
  std::vector<bool> on_npu(now_ + 1);
  for (const auto& [schedule, starts] : starts_) {
    for (const int64_t start : starts) std::fill_n(on_npu.begin() + start, length_of(*schedule), true);
  }
  return peak_outside(areas(), on_npu);
}

}  // namespace tosakit::npu
