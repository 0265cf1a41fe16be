#include "npu/compiler/schedule.h"

#include <algorithm>

#include "core/text.h"
#include "npu/compiler/cascades.h"

namespace tosakit::npu {
namespace {

// Smaller slices would spend their time starting and stopping.
constexpr int64_t kSliceBytes = 6144;
// A buffer costs SRAM, so it must bring the cycles below this share.
constexpr double kWorthwhile = 0.97;

class Scheduler {
 public:
  Scheduler(const Program& program, const Hardware& hardware, const ScheduleOptions& options)
      : program_(program),
        hardware_(hardware),
        options_(options),
        uses_(find_uses(program, *hardware.accelerator)),
        encoder_(*hardware.accelerator) {
    plan_.layers.resize(program.layers.size());
    for (const Layer& layer : program.layers) weight_bytes_.push_back(estimate_weight_bytes(layer));
    for (size_t i = 0; i < uses_.size(); ++i) {
      // Bricks are faster, but they pad the channels to 16.
      const std::optional<Extent>& image = uses_[i].image;
      const bool pays = image && (image->depth % kBrickDepth == 0 ||
                                  (options.target == INT64_MAX && image->depth > 2 * kBrickDepth));
      plan_.layouts.push_back({pays ? Layout::nhcwb16 : Layout::nhwc, image.value_or(Extent())});
      plan_.areas.push_back({program.storages[i].name});
      plan_.area_of.push_back(i);
    }
  }

  Schedule run() && {
    std::map<std::pair<size_t, int64_t>, double> known;
    const auto cycles = [&](size_t layer, int64_t stripe) {
      const auto [entry, is_new] = known.try_emplace({layer, stripe});
      if (is_new) entry->second = plan_op(layer, stripe, kConstantRegion).second;
      return entry->second;
    };
    for (const Cascade& cascade : choose_cascades(program_, uses_, profile_memory(), options_.target, cycles))
      add(cascade);
    find_lives();
    fill_cache();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_whole(const View& view) const {
    return view.is_dense() && view.size() == element_count(program_.storages[view.storage].shape);
  }

  // An input that dies with a pointwise layer, and is laid out as its output is.
  [[nodiscard]] std::optional<size_t> overwritable_input(size_t index) const {
    const Layer& layer = program_.layers[index];
    const auto is_temporary = [&](const View& view) {
      return program_.storages[view.storage].role == Storage::Role::temporary;
    };
    if (!layer.is_pointwise() || !is_temporary(layer.ofm) || !is_whole(layer.ofm)) return {};
    const auto places_of = [&](View view) {
      view.zero_point = 0;
      view.type.is_signed = true;
      return plan_.layouts[view.storage].map(view, 0, 0);
    };
    for (const View* input : layer.inputs()) {
      const std::vector<size_t>& readers = uses_[input->storage].readers;
      if (is_temporary(*input) && is_whole(*input) && input->shape == layer.ofm.shape &&
          readers.back() == index && std::ranges::count(readers, index) == 1 &&
          places_of(*input) == places_of(layer.ofm)) {
        return input->storage;
      }
    }
    return {};
  }

  // With a cache, inputs and outputs stay in the arena, and take none of the memory that is scarce.
  [[nodiscard]] MemoryProfile profile_memory() const {
    const size_t count = program_.layers.size();
    MemoryProfile memory{{}, Shape(count), Shape(count), Shape(count)};
    std::vector<bool> kept(uses_.size());
    for (size_t i = 0; i < options_.kept_inputs.size(); ++i)
      kept[program_.inputs[i]] = options_.kept_inputs[i];
    for (size_t i = 0; i < uses_.size(); ++i) {
      const Storage& storage = program_.storages[i];
      const StorageUse& use = uses_[i];
      const bool counts = storage.role == Storage::Role::temporary ||
                          (storage.role != Storage::Role::constant && !hardware_.has_cache());
      const int64_t bytes = memory.storage_bytes.emplace_back(counts ? plan_.layouts[i].bytes(storage) : 0);
      if (use.readers.empty() && use.writers.empty()) continue;
      memory.live[use.writers.empty() ? 0 : use.writers[0]] += bytes;
      memory.dying[kept[i] || storage.role == Storage::Role::output ? count - 1 : last_use(use)] += bytes;
    }
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) memory.live[i] += memory.live[i - 1] - memory.dying[i - 1];
      if (const auto input = overwritable_input(i)) memory.saved[i] = memory.storage_bytes[*input];
    }
    return memory;
  }

  static size_t last_use(const StorageUse& use) {
    return std::max(use.readers.empty() ? 0 : use.readers.back(),
                    use.writers.empty() ? 0 : use.writers.back());
  }

  // The operation for one stripe, with its best block, and the cycles for all the stripes.
  [[nodiscard]] std::pair<KernelOp, double> plan_op(size_t index, int64_t stripe, int weight_region,
                                                    int64_t largest_depth = kLargestBlock.depth) const {
    const Layer& layer = program_.layers[index];
    const auto map = [&](const View& view) {
      const Storage::Role role = program_.storages[view.storage].role;
      const int region = role == Storage::Role::constant    ? kConstantRegion
                         : role == Storage::Role::temporary ? hardware_.fastest_region()
                                                            : kScratchRegion;
      return plan_.layouts[view.storage].map(view, region, 0);
    };
    KernelOp op = layer.op;
    op.cores = hardware_.accelerator->cores;
    op.ifm = map(layer.ifm);
    op.ofm = map(layer.ofm);
    if (layer.ifm2) op.ifm2 = map(*layer.ifm2);
    if (stripe < op.size.height) op.y.pad_before = op.y.pad_after = 0;
    op.size.height = stripe;
    op.weights = {weight_region, {{{0, weight_bytes_[index]}}}};
    op.scales = {weight_region, {{{0, std::ssize(layer.records) * ScaleRecord::kSize}}}};
    const double cycles = choose_block(op, hardware_, largest_depth);
    return {op, cycles * static_cast<double>(divide_up(layer.op.size.height, stripe))};
  }

  static int64_t worst_slice(const LayerPlan& plan) {
    return std::ssize(std::ranges::max_element(plan.slices, {}, [](const Parameters& slice) {
                        return slice.bytes.size();
                      })->bytes);
  }

  // Plans a layer, and returns whether its slices, the largest of which then fits in `room`, are to be copied
  // to fast memory. Only a layer that runs in one stripe has more than one slice.
  bool plan_layer(size_t index, int64_t stripe, int64_t room) {
    const Layer& layer = program_.layers[index];
    LayerPlan& plan = plan_.layers[index];
    const int64_t depth = layer.op.size.depth;
    const auto [direct, direct_cycles] = plan_op(index, stripe, kConstantRegion);
    const Memory& flash = hardware_.memory_of(kConstantRegion);
    const int64_t bytes = weight_bytes_[index] + depth * ScaleRecord::kSize;
    const double copying = static_cast<double>(bytes) / flash.bytes_per_cycle;
    const bool may_pay =
        layer.weights && room > 0 &&
        hardware_.memory_of(hardware_.fastest_region()).bytes_per_cycle > flash.bytes_per_cycle;
    for (int64_t largest = kLargestBlock.depth; may_pay && largest >= kBrickDepth; largest /= 2) {
      const auto [op, cycles] = plan_op(index, stripe, hardware_.fastest_region(), largest);
      if (std::max(cycles, copying) >= direct_cycles) break;
      const int64_t blocks =
          std::max<int64_t>(std::min(kSliceBytes, room / 2) * depth / (bytes * op.block.depth), 1);
      const int64_t slice = stripe < layer.op.size.height ? depth : std::min(blocks * op.block.depth, depth);
      // The first copy can hide only behind the job before, and each other behind the slice before it.
      const double share = static_cast<double>(slice) / static_cast<double>(depth);
      const int64_t slice_bytes = bytes * slice / depth;
      const double wait =
          std::max(copying * share + flash.read_latency - (slice_bytes <= spare_ ? idle_ : 0), 0.0);
      const double rest = copying * (1 - share);
      const double total =
          wait + (2 * slice_bytes <= room ? std::max(cycles, rest + cycles * share) : cycles + rest);
      // The estimate of the size only spares encodings that stand no chance.
      if (total >= kWorthwhile * direct_cycles || slice_bytes > 2 * room) continue;
      plan = {op, encoder_.encode(layer, op, slice)};
      if (worst_slice(plan) > room) continue;
      idle_ = cycles * share;
      return true;
    }
    plan = {direct, encoder_.encode(layer, direct, depth)};
    idle_ = std::max(
        direct_cycles - (layer.weights ? copying * static_cast<double>(direct.block_counts().area()) : 0),
        0.0);
    return false;
  }

  size_t add_buffer(size_t layer, size_t slice) {
    plan_.areas.push_back({text("weights of {}", program_.layers[layer].origin),
                           std::ssize(plan_.layers[layer].slices[slice].bytes)});
    return plan_.areas.size() - 1;
  }

  // A buffer that is live a job early is filled while that job runs.
  void add_alone(size_t index, int64_t room) {
    const int64_t height = program_.layers[index].op.size.height;
    const bool is_buffered = plan_layer(index, height, room);
    if (const auto input = overwritable_input(index))
      plan_.area_of[program_.layers[index].ofm.storage] = plan_.area_of[*input];
    for (size_t slice = 0; slice < plan_.layers[index].slices.size(); ++slice) {
      Job job{index, {0, height}, slice, {}, is_buffered};
      int64_t taken = 0;
      if (is_buffered) {
        Area& buffer = plan_.areas[*(job.buffer = add_buffer(index, slice))];
        taken = buffer.bytes;
        if (taken <= spare_) buffer.use(std::ssize(plan_.jobs) - 1);
      }
      spare_ = room - taken;
      plan_.jobs.push_back(job);
    }
  }

  // Each layer makes just the rows that the next needs for its stripe.
  void add_stripes(const Cascade& cascade, std::vector<Job>& latest, size_t position, Interval needed) {
    const Layer& layer = program_.layers[cascade.first + position];
    Job& job = latest[position];
    while (job.rows.end() < needed.end()) {
      const int64_t first = std::max(job.rows.end(), needed.first);
      job.rows = {first, std::min(cascade.stripes[position], needed.end() - first)};
      KernelAxis axis = layer.op.y;
      if (position > 0) add_stripes(cascade, latest, position - 1, crop(axis, layer.ifm.shape[0], job.rows));
      plan_.jobs.push_back(job);
      job.fills_buffer = false;
    }
  }

  void add(const Cascade& cascade) {
    // Feature maps give way to weights in a cache, since they can stay in the arena.
    int64_t room = std::max(options_.target - cascade.bytes, hardware_.has_cache() ? options_.target / 4 : 0);
    room = std::min<int64_t>(room, INT32_MAX);
    if (cascade.stripes.size() == 1) return add_alone(cascade.first, room);
    for (size_t index = cascade.first; index < cascade.last(); ++index) {
      StorageLayout& link = plan_.layouts[program_.layers[index].ofm.storage];
      link = {
          Layout::nhcwb16, link.size,
          rolling_rows(program_.layers[index + 1], cascade.stripes[index + 1 - cascade.first], link.size)};
    }
    std::vector<Job> latest;
    for (size_t index = cascade.first; index <= cascade.last(); ++index) {
      Job& job = latest.emplace_back(Job{index});
      job.fills_buffer = plan_layer(index, cascade.stripes[index - cascade.first], room);
      if (job.fills_buffer) room -= plan_.areas[*(job.buffer = add_buffer(index, 0))].bytes;
    }
    spare_ = room;
    add_stripes(cascade, latest, latest.size() - 1, {0, program_.layers[cascade.last()].op.size.height});
  }

  void find_lives() {
    for (int64_t step = 0; step < std::ssize(plan_.jobs); ++step) {
      const Job& job = plan_.jobs[step];
      const Layer& layer = program_.layers[job.layer];
      std::vector<const View*> views = layer.inputs();
      views.push_back(&layer.ofm);
      for (const View* view : views) {
        const Storage& storage = program_.storages[view->storage];
        if (storage.role == Storage::Role::constant) continue;
        Area& area = plan_.areas[plan_.area_of[view->storage]];
        area.bytes = plan_.layouts[view->storage].bytes(storage);
        area.use(step);
      }
      if (job.buffer) plan_.areas[*job.buffer].use(step);
    }
    for (const size_t input : program_.inputs) {
      plan_.areas[input].bytes = program_.storages[input].bytes();
      plan_.areas[input].use(0);
    }
    for (const size_t output : program_.outputs) plan_.areas[output].use(std::ssize(plan_.jobs) - 1);
  }

  // Weights come first, then small maps before large ones.
  void fill_cache() {
    plan_.regions.assign(plan_.areas.size(), kScratchRegion);
    if (!hardware_.has_cache()) return;
    std::vector<Area*> wanted;
    for (size_t i = 0; i < plan_.areas.size(); ++i) {
      if (plan_.areas[i].is_used() &&
          (i >= uses_.size() || program_.storages[i].role == Storage::Role::temporary))
        wanted.push_back(&plan_.areas[i]);
    }
    const auto position = [&](const Area* area) { return static_cast<size_t>(area - plan_.areas.data()); };
    std::ranges::stable_sort(
        wanted, {}, [&](const Area* area) { return position(area) < uses_.size() ? area->bytes : 0; });
    for (const Area* area : allocate_within(wanted, options_.cache_size)) {
      plan_.regions[position(area)] = kFastRegion;
      plan_.cache_bytes = std::max(plan_.cache_bytes, area->end());
    }
  }

  const Program& program_;
  const Hardware& hardware_;
  const ScheduleOptions& options_;
  std::vector<StorageUse> uses_;
  Shape weight_bytes_;
  ParameterEncoder encoder_;
  Schedule plan_;
  int64_t spare_ = 0;  // The fast memory that the latest job leaves free,
  double idle_ = 0;    // and the cycles for which it leaves the constants' port free.
};

}  // namespace

Schedule schedule(const Program& program, const Hardware& hardware, const ScheduleOptions& options) {
  return Scheduler(program, hardware, options).run();
}

}  // namespace tosakit::npu
