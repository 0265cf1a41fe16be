#include "npu/compiler/schedule.h"

#include <algorithm>

#include "core/text.h"
#include "npu/compiler/buffering.h"
#include "npu/compiler/tune.h"

namespace tosakit::npu {
namespace {

// Turns cascades into steps, rolling buffers and the lives of areas.
class MapPlanner {
 public:
  MapPlanner(const Dataflow& flow, CascadeSearch& search, const Hardware& hardware)
      : flow_(flow), program_(flow.program()), search_(search), hardware_(hardware) {
    plan_.program = &program_;
    plan_.homes = search.homes();
    for (size_t i = 0; i < program_.storages.size(); ++i) {
      const Storage& storage = program_.storages[i];
      plan_.areas.push_back({storage.name, plan_.homes.layouts[i].bytes(storage)});
    }
    for (const size_t input : program_.inputs) plan_.areas[input].use(0);
  }

  Schedule run(const Allowance& target) && {
    plan_.cascades = search_.fastest(target);
    int64_t limit = target.bytes;
    for (const Cascade& cascade : plan_.cascades) limit = std::max(limit, cascade.bytes + cascade.reserve);
    for (Cascade& cascade : plan_.cascades) add(cascade, limit);
    const int64_t end = std::max<int64_t>(std::ssize(plan_.steps) - 1, 0);
    for (size_t i = 0; i < program_.storages.size(); ++i) {
      if (const auto& host = program_.storages[i].host) {
        plan_.areas[i].host = &plan_.areas[host->first];
        plan_.areas[i].offset = host->second;
        // It is live from when its part of the host is, and the other parts need not last.
        for (Tenancy part : std::vector(plan_.areas[host->first].parts)) {
          const int64_t begin = std::max<int64_t>(part.bytes.begin - host->second, 0);
          const int64_t stop = std::min(part.bytes.end() - host->second, plan_.areas[i].bytes);
          if (begin < stop) plan_.areas[i].use({{begin, stop - begin}, part.first, part.last});
        }
      }
    }
    for (const std::vector<size_t>* ports : {&program_.inputs, &program_.outputs}) {
      for (const size_t port : *ports) {
        if (flow_.life(port).last == std::ssize(program_.layers)) plan_.areas[port].use(end);
      }
    }
    return std::move(plan_);
  }

 private:
  // The largest of the storages that the cascade finishes with.
  [[nodiscard]] std::optional<size_t> main_input(const Cascade& cascade) const {
    std::optional<size_t> found;
    for (size_t index = cascade.first; index <= cascade.last(); ++index) {
      for (const View* input : program_.layers[index].inputs()) {
        const Dataflow::Life& life = flow_.life(input->storage);
        if (program_.storages[input->storage].data || life.first >= static_cast<int64_t>(cascade.first) ||
            life.last > static_cast<int64_t>(cascade.last()))
          continue;
        if (!found || plan_.areas[input->storage].bytes > plan_.areas[*found].bytes) found = input->storage;
      }
    }
    return found;
  }

  // Maps take turns at the two ends of memory. A cascade starts with the rows of its input that face the
  // middle, so that its output can follow it in.
  void choose_direction(Cascade& cascade, int64_t limit) {
    const std::optional<size_t> input = main_input(cascade);
    const bool is_low = input && plan_.areas[*input].prefers_low;
    const bool is_striped =
        cascade.stripes.size() > 1 || cascade.stripes[0] < program_.layers[cascade.first].op.size.height;
    Area& output = plan_.areas[program_.layers[cascade.last()].ofm.storage];
    if (is_striped && cascade.upward != is_low) {
      Cascade turned = cascade;
      turned.upward = is_low;
      turned.bytes = search_.measure(turned);
      if (turned.bytes + turned.reserve - limit <= limit / 16) cascade = turned;
    }
    const std::optional<size_t> replaced =
        is_striped ? std::nullopt : search_.overwritable_input(cascade.first);
    if (replaced) output.host = &plan_.areas[*replaced];
    output.prefers_low = replaced ? output.host->prefers_low : is_striped ? !cascade.upward : !is_low;
  }

  void add(Cascade& cascade, int64_t limit) {
    choose_direction(cascade, limit);
    const std::vector<Stripe> steps = flow_.interleave(cascade);
    const int64_t start = std::ssize(plan_.steps);
    plan_.steps.insert(plan_.steps.end(), steps.begin(), steps.end());
    for (const auto& [storage, touches] : flow_.touches(steps)) {
      StorageLayout& layout = plan_.homes.layouts[storage];
      Area& area = plan_.areas[storage];
      if (flow_.life(storage).is_inside(cascade)) {
        layout = flow_.roll(storage, layout, touches);
        area.bytes = layout.bytes(program_.storages[storage]);
        area.is_rolling = layout.rows > 0;
        plan_.homes.regions[storage] = hardware_.fastest_region();
      }
      // More parts than this would slow the allocation for nothing.
      constexpr size_t kMostParts = 1024;
      if (layout.rows > 0 || area.parts.size() > kMostParts) {
        area.use({{0, area.bytes}, start + touches.front().step, start + touches.back().step});
        continue;
      }
      const int64_t row_bytes = layout.row_bytes(program_.storages[storage]);
      for (const auto& [step, rows] : touches) {
        const int64_t begin = rows.first * row_bytes;
        area.use({{begin, std::min(rows.end() * row_bytes, area.bytes) - begin}, start + step, start + step});
      }
    }
    if (cascade.reserve == 0) return;
    plan_.areas.push_back({.name = text("weights of {}", program_.layers[cascade.first].origin),
                           .bytes = cascade.reserve,
                           .parts = {{{0, cascade.reserve}, start, std::ssize(plan_.steps) - 1}},
                           .is_reserve = true});
  }

  const Dataflow& flow_;
  const Program& program_;
  CascadeSearch& search_;
  const Hardware& hardware_;
  Schedule plan_;
};

}  // namespace

Scheduler::Scheduler(const Program& program, const Hardware& hardware, Ports ports)
    : hardware_(hardware),
      ports_(std::move(ports)),
      costs_(program, hardware),
      encoder_(*hardware.accelerator) {
  for (Program& tuned : tune(program, costs_, ports_)) {
    Form& form = forms_.emplace_back(std::move(tuned), *hardware.accelerator, ports_);
    choose_layouts(form, forms_.size() > 1);
  }
  const auto is_same = [&](const Form& a, const Form& b) {
    return std::ranges::equal(a.layouts, b.layouts, {}, &StorageLayout::layout, &StorageLayout::layout) &&
           std::ranges::equal(a.program.layers, b.program.layers, {}, &Layer::op, &Layer::op);
  };
  if (is_same(forms_.front(), forms_.back())) forms_.pop_back();
}

std::vector<int> Scheduler::regions_of(const Form& form, int64_t largest_cached) const {
  std::vector<int> regions;
  for (const Storage& storage : form.program.storages) {
    using enum Storage::Role;
    const bool is_cached = form.layouts[regions.size()].bytes(storage) <= largest_cached;
    regions.push_back(storage.role == constant                 ? kConstantRegion
                      : storage.role == temporary && is_cached ? hardware_.fastest_region()
                                                               : kScratchRegion);
  }
  const auto separate = [&](std::span<const size_t> ports, int region) {
    for (const size_t port : ports.first(ports_.are_separate ? ports.size() - ports_.states : 0))
      regions[port] = region;
  };
  separate(form.program.inputs, kInputRegion);
  separate(form.program.outputs, kOutputRegion);
  return regions;
}

// Bricks pad the channels to 16, so where that adds bytes they must save cycles.
void Scheduler::choose_layouts(Form& form, bool is_compact) {
  const Program& program = form.program;
  int64_t largest = 0;
  for (size_t i = 0; i < program.storages.size(); ++i) {
    const std::optional<Extent>& image = form.flow.use(i).image;
    form.layouts.push_back(
        {image && image->depth % kBrickDepth == 0 ? Layout::nhcwb16 : Layout::nhwc, form.flow.life(i).rows});
    if (!program.storages[i].data) largest = std::max(largest, program.storages[i].bytes());
  }
  Homes homes{form.layouts, regions_of(form, INT64_MAX)};
  for (size_t i = 0; i < program.storages.size(); ++i) {
    StorageLayout& layout = homes.layouts[i];
    if (!form.flow.use(i).image || layout.layout == Layout::nhcwb16) continue;
    const auto cycles = [&] {
      double total = 0;
      for (const std::vector<size_t>* users : {&form.flow.use(i).writers, &form.flow.use(i).readers}) {
        for (const size_t index : *users) {
          const Layer& layer = program.layers[index];
          total += costs_.of(layer).blocks(layer.op.size.height, homes.of(layer), true)[0].cycles;
        }
      }
      return total;
    };
    const double before = cycles();
    layout.layout = Layout::nhcwb16;
    const int64_t added = layout.bytes(program.storages[i]) - program.storages[i].bytes();
    if (added > largest / (is_compact ? 256 : 2) || cycles() > 0.98 * before) layout.layout = Layout::nhwc;
  }
  form.layouts = std::move(homes.layouts);
}

CascadeSearch& Scheduler::search_of(const Style& style) {
  const Form& form = form_of(style);
  const std::vector<int> regions = regions_of(form, style.largest_cached);
  return searches_.try_emplace({&form, regions}, form.flow, costs_, Homes{form.layouts, regions})
      .first->second;
}

int64_t Scheduler::least_bytes(const Style& style) { return search_of(style).least_bytes(); }

Schedule Scheduler::plan_maps(const Style& style, const Allowance& target) {
  return MapPlanner(form_of(style).flow, search_of(style), hardware_).run(target);
}

void Scheduler::plan_weights(Schedule& schedule, const std::vector<Tenancy>& taken, const WeightRoom& room,
                             bool is_final) {
  choose_buffering(schedule, costs_, encoder_, FreeSpace(taken, room.capacity), room.has_fine_slices,
                   is_final);
  plan_transfers(schedule, costs_, taken, room.capacity);
}

double Scheduler::price_of_flash(const Schedule& schedule) const {
  int64_t bytes = 0;
  for (const Job& job : schedule.jobs) bytes += kStripeBytes + kDmaBytes * std::ssize(job.transfers);
  return costs_.price_of(bytes);
}

}  // namespace tosakit::npu
