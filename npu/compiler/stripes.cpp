#include "npu/compiler/stripes.h"

#include <algorithm>

namespace tosakit::npu {
namespace {

Interval mirrored(Interval rows, int64_t height) { return {height - rows.end(), rows.count}; }

// The most rows that have been touched and will be again.
int64_t rows_in_flight(std::span<const Touch> touches) {
  std::vector<Interval> future(touches.size());
  for (size_t i = touches.size(); i-- > 0;)
    future[i] = i + 1 < touches.size() ? hull(touches[i].rows, future[i + 1]) : touches[i].rows;
  int64_t most = 0;
  Interval past = touches[0].rows;
  // Two operands of one step are needed together.
  for (size_t i = 0, begun = 0; i < touches.size(); ++i) {
    if (touches[i].step != touches[begun].step) begun = i;
    past = hull(past, touches[i].rows);
    most =
        std::max(most, std::min(past.end(), future[begun].end()) - std::max(past.first, future[begun].first));
  }
  return most;
}

// NHWC has no second tile, so no touch may pass the end of the buffer.
bool fit_without_wrapping(StorageLayout& ring, std::span<const Touch> touches) {
  const Interval middle = touches[touches.size() / 2].rows;
  for (const int64_t most = std::min(2 * ring.rows, ring.rows + 16); ring.rows <= most; ++ring.rows) {
    for (const int64_t start :
         {int64_t{0}, middle.first, middle.end(), touches[0].rows.end(), touches[0].rows.first}) {
      ring.phase = (ring.rows - start % ring.rows) % ring.rows;
      if (std::ranges::all_of(touches, [&](const Touch& touch) {
            return (touch.rows.first + ring.phase) % ring.rows + touch.rows.count <= ring.rows;
          })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Interval hull(Interval a, Interval b) {
  const int64_t first = std::min(a.first, b.first);
  return {first, std::max(a.end(), b.end()) - first};
}

// Rows are counted from the end at which the cascade starts.
class Dataflow::Interleaver {
 public:
  Interleaver(const Dataflow& flow, const Cascade& cascade)
      : flow_(flow), cascade_(cascade), done_(cascade.stripes.size()) {}

  // The layers whose results leave the cascade keep pace with each other.
  std::vector<Stripe> run() && {
    std::vector<size_t> sinks;
    for (size_t layer = cascade_.last() + 1; layer-- > cascade_.first;) {
      if (!flow_.lives_[flow_.accesses_[layer][0].storage].is_inside(cascade_)) sinks.push_back(layer);
    }
    const auto goal = [&](size_t layer) { return std::min(done(layer) + stripe(layer), height(layer)); };
    while (!sinks.empty()) {
      const size_t layer = *std::ranges::min_element(
          sinks, [&](size_t a, size_t b) { return done(a) * height(b) < done(b) * height(a); });
      advance(layer, goal(layer));
      std::erase_if(sinks, [&](size_t sink) { return done(sink) == height(sink); });
    }
    return std::move(steps_);
  }

 private:
  int64_t& done(size_t layer) { return done_[layer - cascade_.first]; }
  [[nodiscard]] int64_t stripe(size_t layer) const { return cascade_.stripes[layer - cascade_.first]; }
  [[nodiscard]] int64_t height(size_t layer) const { return flow_.program_.layers[layer].op.size.height; }

  [[nodiscard]] Interval real(size_t layer, Interval rows) const {
    return cascade_.upward ? mirrored(rows, height(layer)) : rows;
  }

  [[nodiscard]] Interval touched(size_t layer, const Access& access, Interval rows) const {
    const Interval found = Dataflow::touched(access, real(layer, rows));
    return cascade_.upward ? mirrored(found, flow_.lives_[access.storage].rows.height) : found;
  }

  // Runs a layer until it has nothing more to write to the first `rows` of its storage.
  void supply(size_t layer, int64_t rows) {
    const auto is_enough = [&](int64_t made) {
      return touched(layer, flow_.accesses_[layer][0], {made, height(layer) - made}).first >= rows;
    };
    int64_t low = done(layer);
    if (low == height(layer) || is_enough(low)) return;
    if (low > 0) {
      while (done(layer) < height(layer) && !is_enough(done(layer))) advance(layer, done(layer) + 1);
      return;
    }
    for (int64_t high = height(layer); low < high;) {
      const int64_t middle = (low + high) / 2;
      is_enough(middle) ? high = middle : low = middle + 1;
    }
    advance(layer, low);
  }

  // A short first stripe makes the later ones end where their readers' needs do.
  void advance(size_t layer, int64_t until) {
    while (done(layer) < until) {
      const bool is_short = done(layer) == 0 && flow_.can_stripe(layer);
      const int64_t count = is_short ? (until - 1) % stripe(layer) + 1 : stripe(layer);
      const Interval rows{done(layer), std::min(count, height(layer) - done(layer))};
      for (const Access& input : std::span(flow_.accesses_[layer]).subspan(1)) {
        const std::vector<size_t>& writers = flow_.uses_[input.storage].writers;
        if (writers.empty() || writers.back() < cascade_.first) continue;
        const int64_t needed = touched(layer, input, rows).end();
        for (auto writer = std::ranges::lower_bound(writers, cascade_.first);
             writer != writers.end() && *writer < layer; ++writer)
          supply(*writer, needed);
      }
      steps_.push_back({layer, real(layer, rows)});
      done(layer) = rows.end();
    }
  }

  const Dataflow& flow_;
  const Cascade& cascade_;
  Shape done_;
  std::vector<Stripe> steps_;
};

Dataflow::Dataflow(const Program& program, const Accelerator& accelerator, const Ports& ports)
    : program_(program), uses_(find_uses(program, accelerator)), lives_(uses_.size()) {
  const int64_t end = std::ssize(program.layers);
  Shape pitches;
  for (size_t i = 0; i < uses_.size(); ++i) {
    const StorageUse& use = uses_[i];
    if (!use.writers.empty())
      lives_[i] = {.first = static_cast<int64_t>(use.writers[0]),
                   .last = static_cast<int64_t>(use.writers.back())};
    if (!use.readers.empty()) lives_[i].last = std::max<int64_t>(lives_[i].last, use.readers.back());
    if (program.storages[i].role == Storage::Role::output) lives_[i].last = end;
    pitches.push_back(std::max<int64_t>(element_count(program.storages[i].shape), 1));
  }
  for (size_t i = 0; i < ports.kept_inputs.size(); ++i) {
    if (ports.kept_inputs[i]) lives_[program.inputs[i]].last = end;
  }

  for (const Layer& layer : program.layers) {
    std::vector<Access>& accesses = accesses_.emplace_back();
    std::vector<const View*> views = layer.inputs();
    views.insert(views.begin(), &layer.ofm);
    for (const View* view : views) {
      const Storage& storage = program.storages[view->storage];
      if (storage.role == Storage::Role::constant) continue;
      Access access{view->storage,
                    view->offset,
                    view->offset,
                    view->shape[0] > 1 ? view->strides[0] : 0,
                    view == &layer.ifm ? layer.op.y : KernelAxis(),
                    view->shape[0]};
      for (const size_t axis : {1, 2})
        (view->strides[axis] < 0 ? access.low : access.high) += (view->shape[axis] - 1) * view->strides[axis];
      // The halves of an int48 count in other units than their storage does.
      if (view->type.size != storage.element_size)
        access = {view->storage, 0, element_count(storage.shape) - 1, 0};
      if (access.stride != 0)
        pitches[view->storage] = std::min(pitches[view->storage], std::abs(access.stride));
      accesses.push_back(access);
    }
    std::ranges::stable_sort(accesses.begin() + 1, accesses.end(), std::greater(),
                             [&](const Access& access) { return lives_[access.storage].first; });
  }
  for (size_t i = 0; i < uses_.size(); ++i) {
    const int64_t rows = divide_up(element_count(program.storages[i].shape), pitches[i]);
    lives_[i].rows = uses_[i].image.value_or(Extent{rows, 1, pitches[i]});
  }
  for (std::vector<Access>& accesses : accesses_) {
    for (Access& access : accesses) {
      const Extent& rows = lives_[access.storage].rows;
      access.pitch = rows.width * rows.depth;
      if (access.stride % access.pitch != 0) continue;
      for (int64_t* count : {&access.low, &access.high, &access.stride}) *count /= access.pitch;
      access.pitch = 1;
    }
  }
}

// An average divides only while it has padding, which a stripe from the middle may lack.
bool Dataflow::can_stripe(size_t layer) const {
  const KernelOp& op = program_.layers[layer].op;
  return op.size.height > 1 && op.upscale == Upscale::none &&
         (!op.divides() || op.x.pad_before + op.x.pad_after > 0);
}

Interval Dataflow::touched(const Access& access, Interval rows) {
  const KernelAxis& window = access.window;
  const int64_t start = rows.first * window.stride - window.pad_before;
  const int64_t end = std::min(start + (rows.count - 1) * window.stride + window.span, access.height);
  const int64_t top = std::max<int64_t>(start, 0) * access.stride;
  const int64_t bottom = (end - 1) * access.stride;
  int64_t first = access.low + std::min(top, bottom);
  int64_t last = access.high + std::max(top, bottom);
  if (access.pitch > 1) {
    first /= access.pitch;
    last /= access.pitch;
  }
  return {first, last + 1 - first};
}

int64_t Dataflow::least_rolling_bytes(const Cascade& cascade) const {
  int64_t bytes = 0;
  for (size_t layer = cascade.first; layer <= cascade.last(); ++layer) {
    const int64_t stripe = cascade.stripes[layer - cascade.first];
    const int64_t height = program_.layers[layer].op.size.height;
    for (const Access& input : std::span(accesses_[layer]).subspan(1)) {
      const Life& life = lives_[input.storage];
      // With fewer stripes, the buffers are not all needed at once.
      if (!life.is_inside(cascade) || life.last != static_cast<int64_t>(layer) || height < 3 * stripe)
        continue;
      bytes += touched(input, {stripe, stripe}).count * life.rows.width * life.rows.depth *
               program_.storages[input.storage].element_size;
      break;
    }
  }
  return bytes;
}

std::vector<Stripe> Dataflow::interleave(const Cascade& cascade) const {
  return Interleaver(*this, cascade).run();
}

std::vector<std::pair<size_t, std::vector<Touch>>> Dataflow::touches(std::span<const Stripe> steps) const {
  std::vector<std::pair<size_t, std::vector<Touch>>> all;
  for (int64_t step = 0; const auto& [layer, rows] : steps) {
    for (const Access& access : accesses_[layer]) {
      auto found = std::ranges::find(all, access.storage, &decltype(all)::value_type::first);
      if (found == all.end()) found = all.insert(found, {access.storage, {}});
      found->second.push_back({step, touched(access, rows)});
    }
    ++step;
  }
  return all;
}

StorageLayout Dataflow::roll(size_t storage, const StorageLayout& whole,
                             std::span<const Touch> touches) const {
  const Storage& stored = program_.storages[storage];
  const int64_t rows = rows_in_flight(touches);
  if (rows >= whole.size.height) return whole;
  StorageLayout best = whole;
  const auto consider = [&](const StorageLayout& ring) {
    if (ring.bytes(stored) < best.bytes(stored)) best = ring;
  };
  if (uses_[storage].image) consider({Layout::nhcwb16, whole.size, rows});
  if (StorageLayout ring{Layout::nhwc, whole.size, rows};
      whole.layout == Layout::nhwc && fit_without_wrapping(ring, touches))
    consider(ring);
  return best;
}

}  // namespace tosakit::npu
