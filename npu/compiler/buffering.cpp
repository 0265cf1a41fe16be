// Flash is idle while a layer computes, and a later layer's weights can be copied then. So what is best for a
// layer depends on how far ahead the copying is, and the search keeps the plans that are either the quickest
// so far or the furthest ahead.
#include "npu/compiler/buffering.h"

#include <algorithm>
#include <cmath>

namespace tosakit::npu {
namespace {

struct Setting {
  const BlockChoice* choice = nullptr;
  int64_t slice_depth = 0;  // 0 if the weights are read in place.
};

// One way to run a cascade.
struct Option {
  std::vector<Setting> settings;  // For each layer.
  double cycles = 0;              // If no weights are waited for.
  double flash_cycles = 0;        // Of reading in place.
  double copy_cycles = 0;
  int64_t slices = 1;
  int64_t buffer = 0;  // The bytes of the largest slice.
  double price = 0;    // Of its flash, in cycles.
};

struct Plan {
  double cycles = 0;
  double lead = 0;      // The cycles of copying that later layers may find done.
  int64_t holding = 0;  // The bytes of weights that its last job needs.
  size_t parent = 0;
  size_t option = 0;
};

// The steps of a cascade, and the largest gaps that stay free during them.
struct Window {
  int64_t gap = 0;
  int64_t early_gap = 0;  // From the step before, too.
};

class Chooser {
 public:
  Chooser(Schedule& schedule, CostModel& costs, const FreeSpace& space, bool has_fine_slices)
      : schedule_(schedule),
        has_fine_slices_(has_fine_slices),
        layers_(schedule.program->layers),
        costs_(costs),
        latency_(static_cast<double>(costs.hardware().memory_of(kConstantRegion).read_latency)),
        counts_(layers_.size()) {
    for (const Stripe& step : schedule.steps) ++counts_[step.layer];
    for (int64_t first = 0; const Cascade& cascade : schedule.cascades) {
      int64_t last = first - 1;
      bool has_weights = false;
      for (size_t index = cascade.first; index <= cascade.last(); ++index) {
        last += counts_[index];
        has_weights = has_weights || layers_[index].weights;
      }
      Window& window = windows_.emplace_back();
      if (costs.buffering_can_pay()) window.gap = space.largest_gap(first, last);
      if (has_weights && window.gap > 0) window.early_gap = space.largest_gap(first - 1, last);
      first = last + 1;
    }
  }

  // For each layer.
  std::vector<Setting> choose() {
    std::vector<std::vector<Option>> options;
    std::vector<std::vector<Plan>> plans{{Plan()}};
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Cascade& cascade = schedule_.cascades[i];
      const bool is_one_step = cascade.stripes.size() == 1 && counts_[cascade.first] == 1;
      options.push_back(is_one_step ? options_alone(cascade.first, windows_[i].gap)
                                    : options_together(cascade, windows_[i].gap));
      std::vector<Plan> extended;
      for (size_t parent = 0; parent < plans.back().size(); ++parent) {
        for (size_t option = 0; option < options.back().size(); ++option) {
          Plan& plan =
              extended.emplace_back(extend(plans.back()[parent], options.back()[option], windows_[i]));
          plan.parent = parent;
          plan.option = option;
        }
      }
      plans.push_back(best_of(std::move(extended)));
    }
    std::vector<Setting> settings(layers_.size());
    for (size_t i = windows_.size(), chosen = 0; i-- > 0; chosen = plans[i + 1][chosen].parent)
      std::ranges::copy(options[i][plans[i + 1][chosen].option].settings,
                        settings.begin() + static_cast<ptrdiff_t>(schedule_.cascades[i].first));
    return settings;
  }

  // Tells the size of a layer's largest slice, once it has been compressed. True if that was underrated.
  bool learn(size_t index, const Setting& setting, int64_t bytes) {
    const int64_t assumed = slice_bytes(index, setting);
    if (bytes > assumed) real_bytes_[{index, setting.choice, setting.slice_depth}] = bytes;
    return bytes > assumed;
  }

 private:
  [[nodiscard]] int64_t slice_bytes(size_t index, const Setting& setting) {
    const auto known = real_bytes_.find({index, setting.choice, setting.slice_depth});
    return known != real_bytes_.end()
               ? known->second
               : costs_.of(layers_[index]).slice_bytes(setting.choice->part_kernel, setting.slice_depth);
  }

  // One layer, with all its stripes.
  Option rate(size_t index, const Setting& setting) {
    const Layer& layer = layers_[index];
    const int64_t depth = layer.op.size.depth;
    const int64_t bytes = costs_.of(layer).weight_bytes(setting.choice->part_kernel, {0, depth});
    const auto count = static_cast<double>(counts_[index]);
    Option option{{setting}, setting.choice->cycles * count, setting.choice->flash_cycles * count};
    option.price = costs_.price_of(bytes);
    if (setting.slice_depth == 0) return option;
    option.slices = divide_up(depth, setting.slice_depth);
    const double starts = static_cast<double>(option.slices) /
                          static_cast<double>(costs_.hardware().accelerator->dmas_in_flight());
    option.copy_cycles = costs_.copy_cycles(bytes + depth * ScaleRecord::kSize) + latency_ * starts;
    option.buffer = slice_bytes(index, setting);
    option.price += costs_.price_of(kDmaBytes + (option.slices - 1) * kSliceBytes);
    return option;
  }

  const std::vector<BlockChoice>& blocks(size_t index, int64_t stripe, bool buffered) {
    return costs_.of(layers_[index]).blocks(stripe, schedule_.homes.of(layers_[index]), buffered);
  }

  std::vector<Option> options_alone(size_t index, int64_t gap) {
    const Extent& size = layers_[index].op.size;
    std::vector<Option> options;
    for (const BlockChoice& choice : blocks(index, size.height, false)) {
      if (options.empty() || choice.flash_cycles < options.back().flash_cycles)
        options.push_back(rate(index, {&choice}));
    }
    if (!layers_[index].weights || gap == 0) return options;
    // A slower block is of use only for the smaller slices that it allows.
    int64_t shallowest = INT64_MAX;
    for (const BlockChoice& choice : blocks(index, size.height, true)) {
      if (choice.block.depth >= shallowest) continue;
      shallowest = choice.block.depth;
      for (int64_t count = divide_up(size.depth, shallowest); count > 0; count = count * 2 / 3) {
        Option option = rate(index, {&choice, std::min(count * shallowest, size.depth)});
        if (option.buffer <=
            (has_fine_slices_ && std::min(count * shallowest, size.depth) > 2 * kBrickDepth ? gap / 6 : gap))
          options.push_back(std::move(option));
      }
    }
    return options;
  }

  // The weights of a striped layer stay for the whole cascade. Those that save most for their size come
  // first.
  std::vector<Option> options_together(const Cascade& cascade, int64_t gap) {
    struct Swap {
      size_t position;
      Option direct;
      Option buffered;

      [[nodiscard]] double worth() const {
        return (direct.cycles - buffered.cycles + (direct.flash_cycles - buffered.flash_cycles) / 16) /
               static_cast<double>(buffered.buffer);
      }
    };
    std::vector<Swap> swaps;
    Option option;
    const auto add = [&](const Option& part, double sign) {
      option.cycles += sign * part.cycles;
      option.flash_cycles += sign * part.flash_cycles;
      option.copy_cycles += sign * part.copy_cycles;
      option.price += sign * part.price;
      option.buffer += part.buffer;
    };
    for (size_t index = cascade.first; index <= cascade.last(); ++index) {
      const int64_t stripe = cascade.stripes[index - cascade.first];
      const Option direct = rate(index, {blocks(index, stripe, false).data()});
      add(direct, 1);
      option.settings.push_back(direct.settings[0]);
      if (layers_[index].weights && gap > 0 && counts_[index] > 0)
        swaps.push_back({index - cascade.first, direct,
                         rate(index, {blocks(index, stripe, true).data(), layers_[index].op.size.depth})});
    }
    std::ranges::stable_sort(swaps, std::greater(), &Swap::worth);
    std::vector options{option};
    for (const Swap& swap : swaps) {
      if (option.buffer + swap.buffered.buffer > gap) continue;
      add(swap.direct, -1);
      add(swap.buffered, 1);
      option.settings[swap.position] = swap.buffered.settings[0];
      options.push_back(option);
    }
    return options;
  }

  [[nodiscard]] Plan extend(const Plan& before, const Option& option, const Window& window) const {
    double lead = before.lead;
    double taken = option.cycles;
    if (option.buffer > 0) {
      if (option.buffer + before.holding > window.early_gap) lead = 0;
      const auto slices = static_cast<double>(option.slices);
      const double first_copy = option.copy_cycles / slices;
      taken += std::max(first_copy - lead, 0.0);
      taken = 2 * option.buffer <= window.gap
                  ? std::max(taken, option.copy_cycles + option.flash_cycles - lead +
                                        (option.cycles - option.flash_cycles) / slices)
                  : taken + option.copy_cycles - first_copy;
    }
    lead = std::clamp(lead + taken - option.copy_cycles - option.flash_cycles, 0.0,
                      costs_.copy_cycles(window.gap - option.buffer));
    return {before.cycles + taken + option.price, lead, option.buffer};
  }

  // Quickest first. A slower plan is kept if its lead could more than make up for that.
  [[nodiscard]] std::vector<Plan> best_of(std::vector<Plan> plans) const {
    constexpr size_t kMostKept = 24;
    std::ranges::stable_sort(plans, {}, &Plan::cycles);
    const auto promise = [](const Plan& plan) { return plan.cycles - plan.lead; };
    const double range = promise(plans[0]) - promise(std::ranges::min(plans, {}, promise));
    std::vector<Plan> kept{plans[0]};
    for (const Plan& plan : plans) {
      if (promise(plan) < promise(kept.back()) - range / kMostKept) kept.push_back(plan);
    }
    return kept;
  }

  Schedule& schedule_;
  bool has_fine_slices_;
  const std::vector<Layer>& layers_;
  CostModel& costs_;
  double latency_;
  Shape counts_;  // Of each layer's stripes.
  std::vector<Window> windows_;
  std::map<std::tuple<size_t, const BlockChoice*, int64_t>, int64_t> real_bytes_;
};

}  // namespace

void choose_buffering(Schedule& schedule, CostModel& costs, ParameterEncoder& encoder, const FreeSpace& space,
                      bool has_fine_slices, bool is_final) {
  constexpr int kMostRounds = 4;
  Chooser chooser(schedule, costs, space, has_fine_slices);
  for (int round = 1;; ++round) {
    bool was_wrong = false;
    schedule.layers.clear();
    for (const Setting& setting : chooser.choose()) {
      const size_t index = schedule.layers.size();
      const Layer& layer = schedule.program->layers[index];
      KernelOp op = layer.op;

      setting.choice->apply(op);
      const bool is_buffered = setting.slice_depth > 0;
      std::vector<Parameters> slices =
          encoder.encode(layer, op, is_buffered ? setting.slice_depth : op.size.depth,
                         is_final ? nullptr : &costs.of(layer));
      if (is_buffered &&
          chooser.learn(index, setting, std::ranges::max_element(slices, {}, &Parameters::size)->size))
        was_wrong = true;
      schedule.layers.push_back({*setting.choice, std::move(slices), is_buffered});
    }
    if (!is_final || !was_wrong || round == kMostRounds) return;
  }
}

}  // namespace tosakit::npu
