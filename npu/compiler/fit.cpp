#include "npu/compiler/fit.h"

#include <algorithm>
#include <cmath>

#include "npu/compiler/emit.h"

namespace tosakit::npu {
namespace {

// What is asked of the schedulers, and what comes of it.
struct Attempt {
  Style style;
  int64_t target = INT64_MAX;  // For the maps, and the weights that they make room for.
  int64_t enough = 0;          // For their allocation.
  int64_t capacity = 0;        // That the weights may fill, unless the maps take more.
  bool is_thrifty = false;
  bool has_fine_slices = false;
  int64_t bytes = 0;
  double cycles = 0;
  double cost = 0;  // Those cycles, and the price of the flash.
};

class Fitter {
 public:
  Fitter(std::span<Partition* const> partitions, const Hardware& hardware,
         FunctionRef<void(Timeline&)> lay_out)
      : partitions_(partitions),
        hardware_(hardware),
        lay_out_(lay_out),
        fit_{Timeline(hardware)},
        bystanders_(partitions.size()) {
    for (Partition* partition : partitions) {
      partition->scheduler = std::make_unique<Scheduler>(partition->program, hardware, partition->ports);
      if (partition->scheduler->has_styles()) styles_ = {{false}, {true}};
    }
    plain_ = attempt({});
    if (hardware.has_cache()) return;
    cpu_peak_ = fit_.timeline.cpu_peak();
    for (size_t i = 0; i < partitions.size(); ++i)
      bystanders_[i] = fit_.timeline.bystanders_of(partitions[i]->schedule);
  }

  Fit run(const Aim& aim) && {
    Attempt best = partitions_.empty() ? plain_ : aim.prefers_size ? small(aim.limit) : fast(aim.limit);
    if (aim.wants_curve && !partitions_.empty()) fit_.curve = curve(best);
    place_maps(best);
    // Real weights may be larger than their estimates.
    best.capacity =
        std::min(best.capacity > 0 ? best.capacity : placed_, std::max({aim.limit, best.bytes, int64_t{1}}));
    add_weights(best, true);
    return std::move(fit_);
  }

 private:
  // False if a partition cannot keep to the target.
  bool place_maps(const Attempt& tried) {
    bool is_kept = true;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      const int64_t target =
          tried.target == INT64_MAX ? INT64_MAX : std::max<int64_t>(tried.target - bystanders_[i], 0);
      partitions_[i]->schedule =
          partitions_[i]->scheduler->plan_maps(tried.style, {target, tried.is_thrifty});
      for (const Cascade& cascade : partitions_[i]->schedule.cascades)
        is_kept = is_kept && cascade.bytes <= target;
    }
    fit_.timeline = Timeline(hardware_);
    lay_out_(fit_.timeline);
    placed_ = allocate(fit_.timeline.areas(), hardware_.has_cache() ? INT64_MAX : tried.enough);
    fit_.timeline.pass_on_addresses();
    taken_.clear();
    if (!hardware_.has_cache()) {
      for (const Partition* partition : partitions_)
        taken_.push_back(fit_.timeline.taken_during(partition->schedule));
      return is_kept;
    }
    placed_ = 0;
    for (Partition* partition : partitions_) place_in_cache(partition->schedule, tried.enough);
    return is_kept;
  }

  void place_in_cache(Schedule& schedule, int64_t enough) {
    std::vector<Area*> cached;
    for (size_t i = 0; i < schedule.areas.size(); ++i) {
      if (schedule.areas[i].is_used() && schedule.region_of(i, hardware_) == kFastRegion)
        cached.push_back(&schedule.areas[i]);
    }
    placed_ = std::max(placed_, allocate(cached, enough));
    std::vector<Tenancy>& taken = taken_.emplace_back();
    for (const Area* area : cached) {
      for (Tenancy part : area->parts) {
        part.bytes.begin += area->address;
        if (!area->is_reserve) taken.push_back(part);
      }
    }
  }

  void add_weights(Attempt& tried, bool is_final = false) {
    fit_.arena_bytes = fit_.cache_bytes = 0;
    for (const Area* area : fit_.timeline.areas()) {
      if (!area->is_reserve) fit_.arena_bytes = std::max(fit_.arena_bytes, area->end());
    }
    int64_t& bytes = hardware_.has_cache() ? fit_.cache_bytes : fit_.arena_bytes;
    tried.cycles = tried.cost = 0;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      Partition& partition = *partitions_[i];
      partition.scheduler->plan_weights(
          partition.schedule, taken_[i],
          {tried.capacity > 0 ? std::max(tried.capacity, bytes) : placed_, tried.has_fine_slices}, is_final);
      int64_t end = 0;
      for (const std::vector<Tenancy>* parts : {&taken_[i], &partition.schedule.buffers}) {
        for (const Tenancy& part : *parts) end = std::max(end, round_up(part.bytes.end(), kAreaAlignment));
      }
      if (hardware_.has_cache()) partition.cache_bytes = end = std::max(end, cached_end(partition.schedule));
      bytes = std::max(bytes, end);
      if (is_final) continue;
      const auto cycles = static_cast<double>(time_jobs(partition.schedule, hardware_).back());
      tried.cycles += cycles;
      tried.cost += cycles + partition.scheduler->price_of_flash(partition.schedule);
    }
    tried.bytes = bytes;
  }

  void add_weights_either_way(Attempt& tried) {
    tried.has_fine_slices = false;
    Attempt fine = tried;
    fine.has_fine_slices = true;
    add_weights(tried);
    add_weights(fine);
    if (fine.cost < tried.cost) tried = fine;
  }

  [[nodiscard]] int64_t cached_end(const Schedule& schedule) const {
    int64_t end = 0;
    for (size_t i = 0; i < schedule.homes.regions.size(); ++i) {
      if (schedule.areas[i].is_used() && schedule.homes.regions[i] == kFastRegion)
        end = std::max(end, schedule.areas[i].end());
    }
    return end;
  }

  Attempt attempt(Attempt tried) {
    place_maps(tried);
    add_weights_either_way(tried);
    return tried;
  }

  int64_t least_bytes(const Style& style) {
    int64_t least = cpu_peak_;
    for (size_t i = 0; i < partitions_.size(); ++i)
      least = std::max(least, partitions_[i]->scheduler->least_bytes(style) + bystanders_[i]);
    return least;
  }

  // Attempts with targets that rise from the least possible, while `goes_on` wants the next.
  std::vector<Attempt> climb(double factor, FunctionRef<bool(int64_t, std::span<const Attempt>)> goes_on) {
    std::vector<Attempt> all;
    int64_t target = INT64_MAX;
    for (const Style& style : styles_) target = std::min(target, least_bytes(style));
    for (; all.empty() || (target < plain_.bytes && goes_on(target, all));
         target = round_up<int64_t>(std::llround(static_cast<double>(target) * factor) + 1, kAreaAlignment)) {
      for (const Style& style : styles_) {
        if (least_bytes(style) > target) continue;
        all.push_back(attempt({style, target, 0, target}));
        if (placed_ > target + target / 64) all.push_back(attempt({style, target, 0, target, true}));
      }
    }
    all.push_back(plain_);
    return all;
  }

  // The last bytes cost the most cycles. So a share of the SRAM is given up where that saves twice the share
  // of the cycles, and where it must be to keep the time within bounds.
  Attempt small(int64_t limit) {
    constexpr double kExchangeRate = 2;
    constexpr double kMostSlowdown = 1.6;
    const auto score = [](int64_t bytes, double cycles) {
      return std::log(static_cast<double>(bytes + 1)) + std::log(cycles + 1) / kExchangeRate;
    };
    const auto rank = [&](const Attempt& tried) {
      return std::tuple(std::max(tried.bytes, limit), std::max(tried.cycles, kMostSlowdown * plain_.cycles),
                        score(tried.bytes, tried.cost));
    };
    const std::vector<Attempt> all = climb(kFineStep, [&](int64_t target, std::span<const Attempt> so_far) {
      return rank({.bytes = target, .cycles = plain_.cycles, .cost = plain_.cost}) <
             rank(std::ranges::min(so_far, {}, rank));
    });
    const Attempt best = std::ranges::min(all, {}, rank);
    return best.bytes > limit && hardware_.has_cache() ? fast(limit) : best;
  }

  // Gaps take room that the schedulers do not see, so a target may have to be lowered until it fits.
  std::optional<Attempt> within(const Style& style, int64_t target, int64_t limit) {
    constexpr int kMostAttempts = 6;
    for (int count = 0; count < kMostAttempts; ++count) {
      Attempt tried{style, target, limit, limit, count > 0};
      place_maps(tried);
      if (placed_ <= limit) {
        add_weights(tried);
        return tried;
      }
      if (limit < least_bytes(style) || (count > 0 && target <= least_bytes(style))) break;
      target = std::max(target - count * std::max((placed_ - limit) / 2, limit / 100), least_bytes(style));
    }
    return {};
  }

  // The fastest of each style that fits. With a cache, large maps stay outside it until that stops paying.
  std::vector<Attempt> each_within(int64_t target, int64_t limit) {
    std::vector<Attempt> all;
    for (Style style : styles_) {
      const bool spills = hardware_.has_cache() && plain_.bytes > limit;
      for (double least = HUGE_VAL; const int64_t share : {1, 2, 4, 16}) {
        if (spills) style.largest_cached = limit / share;
        const std::optional<Attempt> found = within(style, target, limit);
        if (found) all.push_back(*found);
        if (!spills || (found && found->cost >= std::exchange(least, found->cost))) break;
      }
    }
    return all;
  }

  // With no limit, it takes what whole maps and buffered weights would, and a little more if that saves much.
  Attempt unlimited() {
    constexpr double kMuchFaster = 0.92;
    const int64_t limit =
        std::min(plain_.bytes, styles_.size() > 1 ? attempt({styles_.back()}).bytes : INT64_MAX);
    if (limit == 0) return plain_;
    const Attempt best = fast(limit);
    Attempt roomier = best;
    roomier.capacity = limit + limit / 16;
    roomier = attempt(roomier);
    return roomier.cost < kMuchFaster * best.cost ? roomier : best;
  }

  Attempt fast(int64_t limit) {
    if (limit == INT64_MAX) return unlimited();
    std::vector<Attempt> all = each_within(limit, limit);
    if (plain_.bytes <= limit) all.push_back(plain_);
    if (all.empty() && hardware_.has_cache()) return attempt({{true, 0}, 0, 0, std::max<int64_t>(limit, 1)});
    if (all.empty()) {
      all = climb(kFineStep, [&](int64_t target, std::span<const Attempt> so_far) {
        return target <= std::max(limit, std::ranges::min(so_far, {}, &Attempt::bytes).bytes);
      });
    }
    const auto rank = [&](const Attempt& tried) {
      return std::pair(std::max(tried.bytes, limit), tried.cost);
    };
    const Attempt best = std::ranges::min(all, {}, rank);
    if (best.bytes > limit) return best;
    all = {best};
    add_lower_targets(all, limit);
    add_lower_capacities(all);
    return smallest_of_fastest(all);
  }

  // Cascades that are not needed to fit may cost nothing, or pay by the room that they leave to weights.
  void add_lower_targets(std::vector<Attempt>& all, int64_t limit) {
    constexpr int kPatience = 3;
    constexpr double kSmallStep = 1.125;
    double least = all[0].cost;
    // The same targets come up whatever the limit, so a higher one seldom misses what a lower one finds.
    double power =
        std::ceil(std::log(static_cast<double>(std::min(limit, plain_.bytes))) / std::log(kSmallStep));
    for (int count = 0, misses = 0; misses < kPatience && power > 0; ++count) {
      power -= count < 2 ? 1 : 3;
      const int64_t target = std::llround(std::pow(kSmallStep, power));
      Attempt tried{all[0].style, target, target, limit};
      if (target <= cpu_peak_ || !place_maps(tried)) return;
      ++misses;
      for (const int64_t capacity : {limit, target}) {
        if (placed_ > capacity) continue;
        tried.capacity = capacity;
        add_weights_either_way(tried);
        all.push_back(tried);
        if (tried.cost <= least * kAsFast) misses = 0;
        least = std::min(least, tried.cost);
      }
    }
  }

  // Weights fill whatever room they are given, and are placed greedily, so less room may do as well.
  void add_lower_capacities(std::vector<Attempt>& all) {
    constexpr int kCapacities = 6;
    Attempt tried = smallest_of_fastest(all);
    place_maps(tried);
    const int64_t spare = tried.bytes - placed_;
    for (int i = 0; i < kCapacities && spare > placed_ / 128; ++i) {
      tried.capacity = placed_ + spare * i / kCapacities;
      add_weights(tried);
      all.push_back(tried);
    }
  }

  static Attempt smallest_of_fastest(std::span<const Attempt> all) {
    const double allowed = std::ranges::min(all, {}, &Attempt::cost).cost * kAsFast;
    return std::ranges::min(all, {}, [&](const Attempt& tried) {
      return std::tuple(tried.cost > allowed, tried.bytes, tried.cost);
    });
  }

  std::vector<Tradeoff> curve(const Attempt& chosen) {
    constexpr double kCoarseStep = 1.1;
    std::vector<Attempt> all = climb(kCoarseStep, [](int64_t, std::span<const Attempt>) { return true; });
    all.push_back(chosen);
    for (const int64_t quarters : {4, 5, 6, 8}) all.push_back(fast(plain_.bytes / 4 * quarters));
    if (hardware_.has_cache()) {
      for (const int64_t eighths : {1, 2, 4, 6}) all.push_back(fast(all.front().bytes / 8 * eighths));
    }
    std::ranges::sort(all, {}, [](const Attempt& tried) { return std::pair(tried.bytes, tried.cycles); });
    std::vector<Tradeoff> points;
    for (const Attempt& tried : all) {
      const int64_t cycles = std::llround(tried.cycles);
      if (points.empty() || cycles < points.back().cycles) points.push_back({tried.bytes, cycles});
    }
    return points;
  }

  static constexpr double kFineStep = 1.04;
  // So little more time is not worth more memory.
  static constexpr double kAsFast = 1.002;

  std::span<Partition* const> partitions_;
  const Hardware& hardware_;
  FunctionRef<void(Timeline&)> lay_out_;
  Fit fit_;
  std::vector<Style> styles_{{}};
  Shape bystanders_;
  int64_t cpu_peak_ = 0;
  Attempt plain_;  // With no stripes, and the room that each layer wants for its own weights.
  // Of the latest attempt:
  int64_t placed_ = 0;
  std::vector<std::vector<Tenancy>> taken_;
};

}  // namespace

Fit fit(std::span<Partition* const> partitions, const Hardware& hardware, const Aim& aim,
        FunctionRef<void(Timeline&)> lay_out) {
  return Fitter(partitions, hardware, lay_out).run(aim);
}

}  // namespace tosakit::npu
