#include "npu/compiler/allocate.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <unordered_map>

#include "core/shape.h"

namespace tosakit::npu {
namespace {

// An area with all that lie inside it.
struct Item {
  // Its address, less the other's, must not be between these two.
  struct Conflict {
    size_t other;
    int64_t below;
    int64_t above;
  };

  Area whole;
  std::vector<std::pair<Area*, int64_t>> members;  // With their offsets.
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  std::vector<Conflict> conflicts;
};

std::vector<Item> gather_items(std::span<Area* const> areas) {
  std::vector<Item> items;
  std::unordered_map<const Area*, size_t> positions;
  for (Area* area : areas) {
    const Area* root = area;
    int64_t offset = 0;
    for (; root->host != nullptr; root = root->host) offset += root->offset;
    const auto [entry, is_new] = positions.try_emplace(root, items.size());
    if (is_new) items.push_back({.whole = {.bytes = root->bytes, .prefers_low = root->prefers_low}});
    Item& item = items[entry->second];
    item.members.emplace_back(area, offset);
    for (Tenancy part : area->parts) {
      part.bytes.begin += offset;
      item.first = std::min(item.first, part.first);
      item.last = std::max(item.last, part.last);
      item.whole.parts.push_back(part);
    }
  }
  std::ranges::stable_sort(items, {}, &Item::first);
  return items;
}

void find_conflicts(std::vector<Item>& items) {
  for (size_t i = 0; i < items.size(); ++i) {
    for (size_t j = i + 1; j < items.size() && items[j].first <= items[i].last; ++j) {
      int64_t below = INT64_MAX;
      int64_t above = INT64_MIN;
      for (const Tenancy& mine : items[i].whole.parts) {
        if (!mine.meets(items[j].first, items[j].last)) continue;
        for (const Tenancy& theirs : items[j].whole.parts) {
          if (!mine.meets(theirs.first, theirs.last)) continue;
          below = std::min(below, theirs.bytes.begin - mine.bytes.end());
          above = std::max(above, theirs.bytes.end() - mine.bytes.begin);
        }
      }
      if (below > above) continue;
      items[i].conflicts.push_back({j, below, above});
      items[j].conflicts.push_back({i, -above, -below});
    }
  }
}

// Changes in the bytes that are live. What shares a place, as an input and the output that replaces it do,
// counts once.
std::map<int64_t, int64_t> changes_of(std::span<const Item> items) {
  std::map<int64_t, int64_t> changes;
  for (const Item& item : items) {
    Area merged;
    if (item.members.size() > 1) {
      for (const Tenancy& part : item.whole.parts) merged.use(part);
    }
    for (const Tenancy& part : (item.members.size() > 1 ? merged : item.whole).parts) {
      changes[part.first] += part.bytes.size;
      changes[part.last + 1] -= part.bytes.size;
    }
  }
  return changes;
}

// Items take turns, each at the lowest address that is left to it. The search is for their order.
class Packer {
 public:
  explicit Packer(std::span<const Item> items) : items_(items) {
    for (int64_t live = 0; const auto& [step, change] : changes_of(items))
      bound_ = std::max(bound_, round_up(live += change, kAreaAlignment));
  }

  struct Packing {
    std::vector<size_t> order;
    Shape addresses;
    int64_t size = 0;
    double excess = 0;  // Shows progress while the size stays the same.
  };

  Packing search(int64_t enough) {
    constexpr size_t kMostWork = 600'000;
    constexpr size_t kMostAttempts = 1500;
    const int64_t goal = std::clamp(enough, bound_, bound_ + bound_ / 50);
    Packing current = first_packing();
    Packing best = current;
    size_t work = items_.size();
    for (const Item& item : items_) work += item.conflicts.size();
    const size_t attempts = std::min({kMostWork / work, kMostAttempts, 8 * items_.size() * items_.size()});
    for (size_t attempt = 0; attempt < attempts && best.size > goal; ++attempt) {
      Packing tried = pack(changed_order(current));
      if (tried.size < best.size) best = tried;
      if (tried.excess <= current.excess) current = std::move(tried);
    }
    return best;
  }

 private:
  [[nodiscard]] int64_t end_of(const Packing& packing, size_t item) const {
    return packing.addresses[item] + round_up(items_[item].whole.bytes, kAreaAlignment);
  }

  Packing pack(std::vector<size_t> order) {
    Packing packing{std::move(order), Shape(items_.size(), -1)};
    for (const size_t item : packing.order) {
      barred_.clear();
      for (const auto& [other, below, above] : items_[item].conflicts) {
        if (const int64_t at = packing.addresses[other]; at >= 0)
          barred_.emplace_back(at + below, at + above);
      }
      std::ranges::sort(barred_);
      int64_t& address = packing.addresses[item] = 0;
      for (const auto& [below, above] : barred_) {
        if (below >= address) break;
        if (above > address) address = round_up(above, kAreaAlignment);
      }
      packing.size = std::max(packing.size, end_of(packing, item));
      const auto excess = static_cast<double>(std::max<int64_t>(end_of(packing, item) - bound_, 0));
      packing.excess += excess * excess;
    }
    return packing;
  }

  Packing first_packing() {
    std::vector<size_t> by_time(items_.size());
    std::iota(by_time.begin(), by_time.end(), 0);
    std::vector<size_t> by_size = by_time;
    std::ranges::stable_sort(by_size, std::greater(), [&](size_t item) { return items_[item].whole.bytes; });
    std::vector<size_t> by_side = by_size;
    std::ranges::stable_partition(by_side, [&](size_t item) { return items_[item].whole.prefers_low; });
    std::vector<size_t> by_life = by_size;
    std::ranges::stable_sort(by_life, std::greater(), [&](size_t item) { return items_[item].last; });
    return std::min({pack(by_size), pack(by_side), pack(by_life), pack(by_time)},
                    [](const Packing& a, const Packing& b) { return a.excess < b.excess; });
  }

  // Near an item that ends too high, one item takes the turn of a neighbour.
  std::vector<size_t> changed_order(const Packing& packing) {
    std::vector<size_t> high;
    std::ranges::copy_if(packing.order, std::back_inserter(high),
                         [&](size_t item) { return end_of(packing, item) > bound_; });
    std::vector<size_t> order = packing.order;
    if (high.empty()) return order;
    const auto neighbour = [&](size_t item) {
      const std::vector<Item::Conflict>& conflicts = items_[item].conflicts;
      return conflicts.empty() ? item : conflicts[random_() % conflicts.size()].other;
    };
    size_t moved = high[random_() % high.size()];
    for (size_t moves = 1 + random_() % 3; moves > 0; --moves) {
      if (random_() % 2 == 0) moved = neighbour(moved);
      const auto from = std::ranges::find(order, moved);
      const auto to = std::ranges::find(order, neighbour(moved));
      to < from ? std::rotate(to, from, from + 1) : std::rotate(from, from + 1, to + 1);
    }
    return order;
  }

  std::span<const Item> items_;
  int64_t bound_ = 0;  // The most bytes that are live together.
  std::vector<std::pair<int64_t, int64_t>> barred_;
  std::minstd_rand random_;  // NOLINT(cert-msc51-cpp): the result must be the same each time.
};

}  // namespace

void Area::use(const Tenancy& added) {
  std::vector<Tenancy> changed;
  const auto append = [&](int64_t begin, int64_t end, int64_t first, int64_t last) {
    if (begin >= end) return;
    if (!changed.empty() && changed.back().bytes.end() == begin && changed.back().first == first &&
        changed.back().last == last) {
      changed.back().bytes.size += end - begin;
    } else {
      changed.push_back({{begin, end - begin}, first, last});
    }
  };
  int64_t done = added.bytes.begin;
  const int64_t end = added.bytes.end();
  const auto from = std::ranges::upper_bound(parts, done, {}, [](const Tenancy& t) { return t.bytes.end(); });
  auto to = from;
  for (; to != parts.end() && to->bytes.begin < end; ++to) {
    const int64_t shared_end = std::min(to->bytes.end(), end);
    append(to->bytes.begin, done, to->first, to->last);
    append(done, to->bytes.begin, added.first, added.last);
    append(std::max(done, to->bytes.begin), shared_end, std::min(to->first, added.first),
           std::max(to->last, added.last));
    append(shared_end, to->bytes.end(), to->first, to->last);
    done = shared_end;
  }
  append(done, end, added.first, added.last);
  parts.insert(parts.erase(from, to), changed.begin(), changed.end());
}

int64_t Area::end() const { return address + round_up(bytes, kAreaAlignment); }

int64_t allocate(std::span<Area* const> areas, int64_t enough) {
  if (areas.empty()) return 0;
  std::vector<Item> items = gather_items(areas);
  find_conflicts(items);
  const Packer::Packing packing = Packer(items).search(enough);
  for (size_t i = 0; i < items.size(); ++i) {
    for (const auto& [area, offset] : items[i].members) area->address = packing.addresses[i] + offset;
  }
  return packing.size;
}

int64_t peak_outside(std::span<Area* const> areas, const std::vector<bool>& is_excluded) {
  std::map<int64_t, int64_t> changes = changes_of(gather_items(areas));
  int64_t peak = 0;
  for (int64_t step = 0, live = 0; step < std::ssize(is_excluded); ++step) {
    live += changes[step];
    if (!is_excluded[step]) peak = std::max(peak, live);
  }
  return peak;
}

int64_t peak_outside(std::vector<Area>& areas, const std::vector<bool>& is_excluded) {
  std::vector<Area*> all;
  all.reserve(areas.size());
  for (Area& area : areas) all.push_back(&area);
  return peak_outside(all, is_excluded);
}

std::vector<std::pair<const Area*, int64_t>> live_at_peak(std::span<Area* const> areas) {
  int64_t peak = 0;
  for (int64_t total = 0, most = 0; const auto& [step, change] : changes_of(gather_items(areas))) {
    total += change;
    if (total > most) peak = step;
    most = std::max(most, total);
  }
  std::vector<std::pair<const Area*, int64_t>> live;
  for (const Area* area : areas) {
    int64_t bytes = 0;
    for (const Tenancy& part : area->parts) bytes += part.meets(peak, peak) ? part.bytes.size : 0;
    if (bytes > 0) live.emplace_back(area, bytes);
  }
  std::ranges::stable_sort(live, std::greater(), &std::pair<const Area*, int64_t>::second);
  return live;
}

FreeSpace::FreeSpace(std::vector<Tenancy> taken, int64_t capacity)
    : taken_(std::move(taken)), capacity_(capacity / kAreaAlignment * kAreaAlignment) {
  std::ranges::sort(taken_, {}, [](const Tenancy& part) { return part.bytes.begin; });
}

template <class Visit>
void FreeSpace::for_each_gap(int64_t first, int64_t last, Visit is_done) const {
  int64_t address = 0;
  for (const Tenancy& part : taken_) {
    if (!part.meets(first, last)) continue;
    const int64_t end = std::min(part.bytes.begin, capacity_) / kAreaAlignment * kAreaAlignment;
    if (end > address && is_done(ByteRange{address, end - address})) return;
    address = std::max(address, round_up(part.bytes.end(), kAreaAlignment));
  }
  if (capacity_ > address) is_done(ByteRange{address, capacity_ - address});
}

int64_t FreeSpace::largest_gap(int64_t first, int64_t last) const {
  int64_t largest = 0;
  for_each_gap(first, last, [&](const ByteRange& gap) {
    largest = std::max(largest, gap.size);
    return false;
  });
  return largest;
}

std::optional<int64_t> FreeSpace::take(int64_t bytes, int64_t first, int64_t last) {
  std::optional<int64_t> address;
  for_each_gap(first, last, [&](const ByteRange& gap) {
    if (gap.size >= bytes) address = gap.begin;
    return address.has_value();
  });
  if (!address) return {};
  taken_.insert(
      std::ranges::upper_bound(taken_, *address, {}, [](const Tenancy& part) { return part.bytes.begin; }),
      {{*address, bytes}, first, last});
  return address;
}

}  // namespace tosakit::npu
