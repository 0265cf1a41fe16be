#pragma once

#include <deque>

#include "npu/compiler/allocate.h"
#include "npu/compiler/cascades.h"
#include "npu/compiler/parameters.h"

namespace tosakit::npu {

struct LayerPlan {
  BlockChoice choice;
  std::vector<Parameters> slices;
  bool is_buffered = false;
};

// A DMA of some of a slice to the fastest region.
struct Transfer {
  size_t layer = 0;
  size_t slice = 0;
  ByteRange part;
  int64_t address = 0;  // Of the whole slice.
};

// One kernel operation.
struct Job {
  size_t step = 0;
  size_t slice = 0;
  std::optional<int64_t> buffer;    // The address of a copy of the slice, unless it is read in place.
  std::vector<Transfer> transfers;  // That start before it does.
};

// First the feature maps are planned, then the caller gives the areas their addresses, and then the weights
// are planned in what room is left.
struct Schedule {
  const Program* program = nullptr;
  std::vector<Cascade> cascades;
  std::vector<Stripe> steps;
  Homes homes;
  std::deque<Area> areas;  // One for each storage, then the reserves. Their lives count in `steps`.

  std::vector<LayerPlan> layers;
  std::vector<Job> jobs;
  std::vector<Tenancy> buffers;  // Of weights. Their lives count in `jobs`.

  [[nodiscard]] int region_of(size_t area, const Hardware& hardware) const {
    return area < homes.regions.size() ? homes.regions[area] : hardware.fastest_region();
  }
};

// The choices that the search for cascades takes as given.
struct Style {
  bool is_compact = false;             // Nothing is padded or reshaped that would cost much memory.
  int64_t largest_cached = INT64_MAX;  // With a cache, a larger map that is whole stays in the arena.

  friend auto operator<=>(const Style&, const Style&) = default;
};

// What the weights may use of the fastest region.
struct WeightRoom {
  int64_t capacity = 0;
  // A large slice saves commands, but cannot be copied early unless all of it finds a gap.
  bool has_fine_slices = false;
};

// Makes any number of schedules for one program, which must not outlive it.
class Scheduler {
 public:
  Scheduler(const Program& program, const Hardware& hardware, Ports ports);

  // Whether the compact style is any different.
  [[nodiscard]] bool has_styles() const { return forms_.size() > 1; }
  int64_t least_bytes(const Style& style);

  // The fastest that is expected to keep to the target in the fastest region, or else the smallest.
  Schedule plan_maps(const Style& style, const Allowance& target);
  // `taken` is what the placed areas need of the fastest region. Unless `is_final`, the weights are not
  // compressed, so the schedule can be timed but not emitted.
  void plan_weights(Schedule& schedule, const std::vector<Tenancy>& taken, const WeightRoom& room,
                    bool is_final);
  // The cycles that a schedule's commands are worth.
  [[nodiscard]] double price_of_flash(const Schedule& schedule) const;

 private:
  // One of the equivalent programs.
  struct Form {
    Form(Program tuned, const Accelerator& accelerator, const Ports& ports)
        : program(std::move(tuned)), flow(program, accelerator, ports) {}

    Program program;
    Dataflow flow;
    std::vector<StorageLayout> layouts;
  };

  [[nodiscard]] Form& form_of(const Style& style) {
    return style.is_compact ? forms_.back() : forms_.front();
  }
  [[nodiscard]] std::vector<int> regions_of(const Form& form, int64_t largest_cached) const;
  void choose_layouts(Form& form, bool is_compact);
  CascadeSearch& search_of(const Style& style);

  const Hardware& hardware_;
  Ports ports_;
  CostModel costs_;
  ParameterEncoder encoder_;
  std::deque<Form> forms_;
  std::map<std::pair<const Form*, std::vector<int>>, CascadeSearch> searches_;
};

}  // namespace tosakit::npu
