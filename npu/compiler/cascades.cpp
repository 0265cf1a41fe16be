#include "npu/compiler/cascades.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tosakit::npu {
namespace {

constexpr int64_t kMostStripes = 256;
// Past this many simulated stripes, only the cascades that are already known are weighed.
constexpr int64_t kMostWork = 4'000'000;
// The share of a DMA that is not expected to hide behind earlier layers.
constexpr double kExposed = 0.5;

// Heights of stripe, tallest first, each of which cuts the rows evenly.
Shape stripe_heights(int64_t height) {
  Shape heights;
  for (int64_t count = 2; count < std::min(height, kMostStripes); count += divide_up<int64_t>(count, 3)) {
    const int64_t rows = divide_up(height, count);
    // Micro-blocks may be two rows high.
    heights.push_back(rows > 8 ? round_up<int64_t>(rows, 2) : rows);
  }
  for (const int64_t rows : {4, 2, 1}) {
    if (rows < height && height <= rows * kMostStripes) heights.push_back(rows);
  }
  std::ranges::sort(heights, std::greater());
  heights.erase(std::ranges::unique(heights).begin(), heights.end());
  return heights;
}

}  // namespace

OperandHomes Homes::of(const Layer& layer) const {
  const auto home = [&](const View& view) {
    return Home{layouts[view.storage].layout, regions[view.storage]};
  };
  return {home(layer.ifm), layer.ifm2 ? home(*layer.ifm2) : Home(), home(layer.ofm)};
}

CascadeSearch::CascadeSearch(const Dataflow& flow, CostModel& costs, Homes homes)
    : flow_(flow),
      program_(flow.program()),
      costs_(costs),
      homes_(std::move(homes)),
      cuts_(program_.layers.size() + 2) {
  for (size_t i = 0; i < program_.storages.size(); ++i) {
    if (program_.storages[i].host) continue;
    cuts_[flow.life(i).first + 1] += counted_bytes(i);
    cuts_[flow.life(i).last + 1] -= counted_bytes(i);
  }
  for (size_t i = 1; i < cuts_.size(); ++i) cuts_[i] += cuts_[i - 1];
  for (size_t i = 0; i < program_.layers.size(); ++i) {
    layer_costs_.push_back(&costs.of(program_.layers[i]));
    Alone& alone = alone_.emplace_back(rate_alone(i));
    alone.least_cycles = alone.cycles - best_saving(i, INT64_MAX).cycles;
    if (!alone.spills) continue;
    OperandHomes cached = homes_.of(program_.layers[i]);
    for (Home& home : cached) home.region = costs.hardware().fastest_region();
    alone.least_cycles = layer_costs_[i]->blocks(program_.layers[i].op.size.height, cached, true)[0].cycles;
  }
}

int64_t CascadeSearch::counted_bytes(size_t storage) const {
  if (homes_.regions[storage] != costs_.hardware().fastest_region()) return 0;
  return round_up<int64_t>(homes_.layouts[storage].bytes(program_.storages[storage]), 16);
}

std::optional<size_t> CascadeSearch::overwritable_input(size_t index) const {
  const Layer& layer = program_.layers[index];
  const auto is_whole = [&](const View& view) {
    const Storage& storage = program_.storages[view.storage];
    return view.is_dense() && view.size() == element_count(storage.shape) &&
           view.type.size == storage.element_size;
  };
  const auto places_of = [&](View view) {
    view.zero_point = 0;
    view.type.is_signed = true;
    return homes_.layouts[view.storage].map(view, homes_.regions[view.storage], 0);
  };
  if (!layer.is_pointwise() || !is_whole(layer.ofm) || program_.keeps_ports_apart(layer)) return {};
  for (const View* input : {&layer.ifm, layer.ifm2 ? &*layer.ifm2 : &layer.ifm}) {
    if (flow_.life(input->storage).last == static_cast<int64_t>(index) && is_whole(*input) &&
        input->shape == layer.ofm.shape &&
        std::ranges::count(flow_.use(input->storage).readers, index) == 1 &&
        places_of(*input) == places_of(layer.ofm)) {
      return input->storage;
    }
  }
  return {};
}

CascadeSearch::Alone CascadeSearch::rate_alone(size_t index) {
  // Room for weights costs SRAM, so it must save this share of the layer's cycles.
  constexpr double kWorthwhile = 0.03;
  const Layer& layer = program_.layers[index];
  const size_t output = layer.ofm.storage;
  const bool is_new = flow_.life(output).first == static_cast<int64_t>(index) && !overwritable_input(index);
  LayerCost& cost = *layer_costs_[index];
  const OperandHomes homes = homes_.of(layer);
  Alone alone{cuts_[index] + (is_new ? counted_bytes(output) : 0),
              cost.blocks(layer.op.size.height, homes, false)[0].cycles};
  std::vector<const View*> views = layer.inputs();
  views.push_back(&layer.ofm);
  alone.spills = std::ranges::any_of(views, [&](const View* view) {
    return program_.storages[view->storage].role == Storage::Role::temporary &&
           counted_bytes(view->storage) == 0;
  });
  if (!layer.weights || !costs_.buffering_can_pay()) return alone;

  std::vector<Saving> all;
  for (const BlockChoice& choice : cost.blocks(layer.op.size.height, homes, true)) {
    const int64_t slice = cost.slice_bytes(choice.part_kernel, choice.block.depth);
    const double copying = costs_.copy_cycles(cost.parameter_bytes(choice.part_kernel));
    const double saved = alone.cycles - costs_.price_of(kDmaBytes);
    if (choice.block.depth >= layer.op.size.depth) {
      all.push_back({slice, saved - std::max(choice.cycles + kExposed * copying, copying)});
      continue;
    }
    all.push_back({slice, saved - choice.cycles - copying});
    all.push_back(
        {2 * slice, saved - std::max(choice.cycles + kExposed * costs_.copy_cycles(slice), copying)});
  }
  std::ranges::stable_sort(all, {}, &Saving::bytes);
  for (const Saving& saving : all) {
    if (saving.cycles >
        (alone.savings.empty() ? 0 : alone.savings.back().cycles) + kWorthwhile * alone.cycles)
      alone.savings.push_back(saving);
  }
  return alone;
}

CascadeSearch::Saving CascadeSearch::best_saving(size_t index, int64_t room) const {
  Saving best{0, 0};
  for (const Saving& saving : alone_[index].savings) {
    if (saving.bytes <= room) best = saving;
  }
  return best;
}

int64_t CascadeSearch::measure(const Cascade& cascade) {
  const std::vector<Stripe> steps = flow_.interleave(cascade);
  work_ += std::ssize(steps);
  Shape changes(steps.size() + 1);
  for (const auto& [storage, touches] : flow_.touches(steps)) {
    const Dataflow::Life& life = flow_.life(storage);
    const Storage& stored = program_.storages[storage];
    const StorageLayout& layout = homes_.layouts[storage];
    if (life.is_inside(cascade)) {
      const int64_t bytes = round_up<int64_t>(flow_.roll(storage, layout, touches).bytes(stored), 16);
      changes[touches.front().step] += bytes;
      changes[touches.back().step + 1] -= bytes;
      continue;
    }
    if (counted_bytes(storage) == 0) continue;
    const int64_t row_bytes = layout.row_bytes(stored);
    if (life.first >= static_cast<int64_t>(cascade.first)) {
      Interval written{touches.front().rows.first, 0};
      for (const Touch& touch : touches) {
        const int64_t before = std::exchange(written, hull(written, touch.rows)).count;
        changes[touch.step] += (written.count - before) * row_bytes;
      }
    } else if (life.last <= static_cast<int64_t>(cascade.last())) {
      Interval needed{touches.back().rows.first, 0};
      for (auto touch = touches.rbegin(); touch != touches.rend(); ++touch) {
        const int64_t after = std::exchange(needed, hull(needed, touch->rows)).count;
        changes[touch->step + 1] -= (needed.count - after) * row_bytes;
      }
      changes[1] -= std::max<int64_t>(layout.size.height - needed.count, 0) * row_bytes;
    }
  }
  int64_t peak = cuts_[cascade.last() + 1];
  for (int64_t live = cuts_[cascade.first]; const int64_t change : changes)
    peak = std::max(peak, live += change);
  return peak;
}

// The pieces of one operator count as one layer.
size_t CascadeSearch::earliest_start(size_t last) const {
  constexpr size_t kMostLayers = 96;
  constexpr int kMostStorages = 20;
  const auto output = [&](size_t index) { return program_.layers[index].ofm.storage; };
  size_t first = last + 1;
  for (int storages = 0; first > 0 && last + 1 - first < kMostLayers; --first) {
    if (first > last || output(first - 1) != output(first)) ++storages;
    if (storages > kMostStorages) break;
  }
  return first;
}

// The first layer must have a storage in common with a later one, and many pieces stay together.
bool CascadeSearch::can_cascade(size_t first, size_t last) const {
  const auto is_shared = [&](const std::vector<size_t>& users) {
    const auto next = std::ranges::upper_bound(users, first);
    return next != users.end() && *next <= last;
  };
  const auto parts_pieces = [&](size_t next) {
    constexpr size_t kFewPieces = 2;
    if (next == 0 || next == program_.layers.size()) return false;
    const Layer& before = program_.layers[next - 1];
    const Layer& after = program_.layers[next];
    return before.ofm.storage == after.ofm.storage && before.ifm.storage == after.ifm.storage &&
           flow_.use(after.ofm.storage).writers.size() > kFewPieces;
  };
  if (parts_pieces(first) || parts_pieces(last + 1)) return false;
  const Layer& layer = program_.layers[first];
  const StorageUse& output = flow_.use(layer.ofm.storage);
  return first == last || is_shared(output.readers) || is_shared(output.writers) ||
         is_shared(flow_.use(layer.ifm.storage).readers);
}

// What is live from before the first layer until after the last.
int64_t CascadeSearch::bystanding_bytes(size_t first, size_t last) const {
  std::set<size_t> dying;
  for (size_t index = first; index <= last; ++index) {
    for (const View* input : program_.layers[index].inputs()) {
      const Dataflow::Life& life = flow_.life(input->storage);
      if (life.first < static_cast<int64_t>(first) && life.last <= static_cast<int64_t>(last))
        dying.insert(input->storage);
    }
  }
  int64_t bytes = cuts_[first];
  for (const size_t storage : dying) bytes -= counted_bytes(storage);
  return bytes;
}

// The last layer sets the pace. The others have as many stripes as it has, or stripes that are no taller.
std::vector<CascadeSearch::Candidate>& CascadeSearch::candidates(size_t first, size_t last) {
  const auto [entry, is_new] = candidates_.try_emplace({first, last});
  std::vector<Candidate>& all = entry->second;
  if (!is_new || work_ > kMostWork) return all;
  size_t pacer = last;
  while (pacer > first && !flow_.can_stripe(pacer)) --pacer;
  if (!flow_.can_stripe(pacer)) return all;
  const int64_t pacer_height = program_.layers[pacer].op.size.height;
  // An input or an output is at least half there when the buffers are all in use.
  const int64_t besides = (bystanding_bytes(first, last) + std::max(cuts_[first], cuts_[last + 1])) / 2;
  for (const int64_t rows : stripe_heights(pacer_height)) {
    for (const int64_t tallest : {kLongestAxis, 2 * rows, rows}) {
      Cascade cascade{first};
      for (size_t index = first; index <= last; ++index) {
        const int64_t height = program_.layers[index].op.size.height;
        const int64_t in_step = (2 * rows * height + pacer_height) / (2 * pacer_height);
        cascade.stripes.push_back(
            flow_.can_stripe(index)
                ? std::clamp(std::min(in_step, tallest), divide_up(height, kMostStripes), height)
                : height);
      }
      if (!all.empty() && all.back().cascade.stripes == cascade.stripes) continue;
      cascade.bytes = besides + flow_.least_rolling_bytes(cascade);
      all.push_back({std::move(cascade)});
    }
  }
  return all;
}

// The direction matters only where the parts of a storage are written out of order.
bool CascadeSearch::fits(Candidate& candidate, int64_t limit) {
  Cascade& cascade = candidate.cascade;
  if (!candidate.is_measured && cascade.bytes <= limit) {
    if (work_ > kMostWork) return false;
    candidate.is_measured = true;
    cascade.bytes = measure(cascade);
    const size_t output = program_.layers[cascade.last()].ofm.storage;
    if (flow_.use(output).writers.size() > 1) {
      Cascade other = cascade;
      other.upward = true;
      other.bytes = measure(other);
      if (other.bytes < cascade.bytes) cascade = other;
    }
  }
  return cascade.bytes <= limit;
}

void CascadeSearch::rate(Candidate& candidate) {
  if (candidate.cycles > 0) return;
  const Cascade& cascade = candidate.cascade;
  for (size_t index = cascade.first; index <= cascade.last(); ++index) {
    const Layer& layer = program_.layers[index];
    OperandHomes homes = homes_.of(layer);
    for (size_t i = 0; const View* view : {&layer.ifm, layer.ifm2 ? &*layer.ifm2 : nullptr, &layer.ofm}) {
      if (view != nullptr && flow_.life(view->storage).is_inside(cascade))
        homes[i].region = costs_.hardware().fastest_region();
      ++i;
    }
    const int64_t stripe = cascade.stripes[index - cascade.first];
    const int64_t count = divide_up(layer.op.size.height, stripe);
    // A short stripe takes less time to compute, but reads the same weights.
    const auto total = [&](const BlockChoice& choice) {
      const double share = static_cast<double>(layer.op.size.height) / static_cast<double>(stripe);
      return std::max(choice.cycles * (share + static_cast<double>(count)) / 2,
                      choice.flash_cycles * static_cast<double>(count));
    };
    LayerCost& cost = *layer_costs_[index];
    const double direct = total(cost.blocks(stripe, homes, false)[0]);
    candidate.cycles += direct + costs_.price_of((count - 1) * kStripeBytes);
    if (!layer.weights || !costs_.buffering_can_pay()) continue;
    const BlockChoice& buffered = cost.blocks(stripe, homes, true)[0];
    const int64_t bytes = cost.parameter_bytes(buffered.part_kernel);
    const double saved =
        direct - total(buffered) - kExposed * costs_.copy_cycles(bytes) - costs_.price_of(kDmaBytes);
    if (saved > 0) candidate.savings.push_back({bytes, saved});
  }
  std::ranges::stable_sort(candidate.savings, std::greater(), [](const Saving& saving) {
    return saving.cycles / static_cast<double>(saving.bytes);
  });
}

// Replaces `best` if some stripes for these layers take fewer than `cycles`.
void CascadeSearch::improve(size_t first, size_t last, const Room& room, Cascade& best, double& cycles) {
  constexpr int kPatience = 4;
  for (int hopeless = 0; Candidate & candidate : candidates(first, last)) {
    if (candidate.cascade.bytes > room.limit) continue;
    rate(candidate);
    double found = candidate.cycles;
    double ideal = found;
    for (const Saving& saving : candidate.savings) ideal -= saving.cycles;
    // Shorter stripes are slower, but for the room that they leave to weights.
    if (ideal >= cycles && ++hopeless == kPatience) return;
    if (ideal >= cycles || !fits(candidate, room.limit)) continue;
    int64_t bytes = candidate.cascade.bytes;
    for (const Saving& saving : candidate.savings) {
      const int64_t more = bytes + saving.bytes;
      if (more > room.limit || room.charge(more) - room.charge(bytes) >= saving.cycles) continue;
      bytes = more;
      found -= saving.cycles;
    }
    found += room.charge(bytes);
    if (found >= cycles) continue;
    cycles = found;
    best = candidate.cascade;
    best.reserve = bytes - best.bytes;
  }
}

int64_t CascadeSearch::least_bytes() {
  if (least_bytes_) return *least_bytes_;
  // Entry i is about the first i layers. No peak is lower than the inputs or the outputs.
  const size_t count = program_.layers.size();
  Shape least(count + 1, std::max(cuts_[0], cuts_[count]));
  for (size_t last = 0; last < count; ++last) {
    int64_t& peak = least[last + 1] = std::max(least[last], alone_[last].bytes);
    for (size_t first = last + 1, earliest = earliest_start(last); first-- > earliest;) {
      if (std::max({least[first], cuts_[first], cuts_[last + 1]}) >= peak || !can_cascade(first, last))
        continue;
      std::vector<Candidate>& all = candidates(first, last);
      if (!all.empty() && fits(all.back(), peak)) peak = std::max(least[first], all.back().cascade.bytes);
    }
  }
  return *(least_bytes_ = least[count]);
}

std::vector<Cascade> CascadeSearch::search(const Allowance& target) {
  // The last third of the room costs a cascade this share of the whole time.
  constexpr double kThrift = 0.03;
  const int64_t limit = target.bytes;
  Room room{limit, target.is_thrifty ? limit / 3 * 2 : limit, 0};
  for (const Alone& alone : alone_)
    room.price += kThrift * alone.least_cycles / static_cast<double>(limit - room.free + 1);
  const size_t count = program_.layers.size();
  std::vector<double> cycles(count + 1, HUGE_VAL);
  std::vector<Cascade> best(count + 1);
  cycles[0] = 0;
  // Stripes cost cycles and commands, so they are tried only around a layer that lacks room.
  std::optional<size_t> cramped;
  for (size_t last = 0; last < count; ++last) {
    const Alone& alone = alone_[last];
    if (alone.spills || alone.bytes + best_saving(last, INT64_MAX).bytes > room.free) cramped = last;
    if (alone.bytes <= limit) {
      const Saving saving = best_saving(last, limit - alone.bytes);
      cycles[last + 1] =
          cycles[last] + alone.cycles - saving.cycles + room.charge(alone.bytes + saving.bytes);
      best[last + 1] = {last, {program_.layers[last].op.size.height}, false, alone.bytes, saving.bytes};
    }
    if (!cramped || cuts_[last + 1] > limit) continue;
    double unstriped = 0;
    for (size_t first = last + 1, earliest = earliest_start(last); first-- > earliest;) {
      unstriped += alone_[first].least_cycles;
      if (first > *cramped || cycles[first] == HUGE_VAL || !can_cascade(first, last)) continue;
      double own = cycles[last + 1] - cycles[first];
      if (unstriped >= own) continue;
      improve(first, last, room, best[last + 1], own);
      cycles[last + 1] = cycles[first] + own;
    }
  }
  std::vector<Cascade> chosen;
  if (cycles[count] == HUGE_VAL) return chosen;
  for (size_t end = count; end > 0; end = chosen.back().first) chosen.push_back(best[end]);
  std::ranges::reverse(chosen);
  return chosen;
}

std::vector<Cascade> CascadeSearch::fastest(Allowance target) {
  target.bytes = std::max(target.bytes, least_bytes_.value_or(0));
  std::vector<Cascade> chosen = search(target);
  return chosen.empty() ? search({least_bytes(), target.is_thrifty}) : chosen;
}

}  // namespace tosakit::npu
