#include "npu/compiler/allocate.h"

#include <algorithm>
#include <map>
#include <random>

#include "core/shape.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kAlignment = 16;

int64_t padded_size(const Area& area) { return round_up(area.bytes, kAlignment); }

bool are_live_together(const Area& a, const Area& b) { return a.first <= b.last && b.first <= a.last; }

// Puts the area in the lowest gap that holds it. `placed` is ordered by address.
bool place(Area& area, std::vector<Area*>& placed, int64_t capacity) {
  area.address = 0;
  for (const Area* other : placed) {
    if (other->address >= area.end()) break;
    if (are_live_together(area, *other)) area.address = std::max(area.address, other->end());
  }
  if (area.end() > capacity) return false;
  placed.insert(std::ranges::upper_bound(placed, area.address, {}, &Area::address), &area);
  return true;
}

// Returns the position of the area that ends highest.
size_t place_in_order(std::span<Area* const> order) {
  std::vector<Area*> placed;
  for (Area* area : order) place(*area, placed, INT64_MAX);
  return std::ranges::max_element(order, {}, &Area::end) - order.begin();
}

}  // namespace

void Area::use(int64_t step) {
  first = std::min(first, step);
  last = std::max(last, step);
}

int64_t Area::end() const { return address + padded_size(*this); }

// Largest first is usually best. Where it leaves gaps, the area on top and its neighbours try earlier turns.
int64_t allocate(std::span<Area* const> areas) {
  if (areas.empty()) return 0;
  int64_t least_possible = 0;
  for (const Area* area : live_at_peak(areas)) least_possible += padded_size(*area);
  std::vector<Area*> best(areas.begin(), areas.end());
  std::ranges::stable_sort(best, std::greater(), &Area::bytes);
  int64_t least = INT64_MAX;

  constexpr size_t kMostComparisons = 20'000'000;
  const size_t attempts = std::clamp<size_t>(kMostComparisons / (areas.size() * areas.size()), 1, 400);
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp): the result must be the same each time.
  std::vector<Area*> order = best;
  for (size_t attempt = 0; attempt < attempts && least > least_possible; ++attempt) {
    const Area& top = *order[place_in_order(order)];
    if (top.end() <= least) {
      least = top.end();
      best = order;
    }
    order = best;
    std::vector<ptrdiff_t> neighbours;
    for (ptrdiff_t i = 0; i < std::ssize(order); ++i) {
      if (are_live_together(top, *order[i])) neighbours.push_back(i);
    }
    const ptrdiff_t moved = neighbours[random() % neighbours.size()];
    std::rotate(order.begin() + static_cast<ptrdiff_t>(random() % (moved + 1)), order.begin() + moved,
                order.begin() + moved + 1);
  }
  return best[place_in_order(best)]->end();
}

std::vector<Area*> allocate_within(std::span<Area* const> areas, int64_t capacity) {
  if (allocate(areas) <= capacity) return {areas.begin(), areas.end()};
  std::vector<Area*> placed;
  for (Area* area : areas) place(*area, placed, capacity);
  return placed;
}

std::vector<const Area*> live_at_peak(std::span<Area* const> areas) {
  std::map<int64_t, int64_t> changes;
  for (const Area* area : areas) {
    changes[area->first] += padded_size(*area);
    changes[area->last + 1] -= padded_size(*area);
  }
  Area peak;
  for (int64_t live = 0; const auto& [step, change] : changes) {
    live += change;
    if (live > peak.bytes) peak = {.bytes = live, .first = step, .last = step};
  }
  std::vector<const Area*> live;
  std::ranges::copy_if(areas, std::back_inserter(live),
                       [&](const Area* area) { return are_live_together(*area, peak); });
  std::ranges::stable_sort(live, std::greater(), &Area::bytes);
  return live;
}

}  // namespace tosakit::npu
