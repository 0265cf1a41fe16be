#include "npu/compiler/emit.h"

#include <algorithm>
#include <cstring>

#include "npu/compiler/ordering.h"
#include "npu/isa/cycle_model.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

class Emitter {
 public:
  // With no pool, constants get addresses that are only good for timing.
  Emitter(const Schedule& schedule, const Hardware& hardware, ConstantPool* constants)
      : program_(*schedule.program),
        schedule_(schedule),
        accelerator_(*hardware.accelerator),
        buffer_region_(hardware.fastest_region()),
        constants_(constants),
        stream_(accelerator_) {}

  std::vector<Step> run() && {
    for (const Job& job : schedule_.jobs) add(job);
    return std::move(stream_).finish();
  }

 private:
  struct LoadedTable {
    DmaOp::Side source;
    ByteRange place;
  };

  void add(const Job& job) {
    const auto& [index, rows] = schedule_.steps[job.step];
    const Layer& layer = program_.layers[index];
    const Parameters& slice = schedule_.layers[index].slices[job.slice];
    KernelOp op = layer.op;
    schedule_.layers[index].choice.apply(op);
    op.cores = accelerator_.cores;
    op.size.height = rows.count;
    op.size.depth = slice.channels.count;
    const Interval input_rows = crop(op.y, layer.ifm.shape[0], rows);
    op.ifm = map(layer.ifm, input_rows, op.sums_depth() ? Interval{0, op.ifm_depth} : slice.channels);
    op.ofm = map(layer.ofm, rows, slice.channels);
    if (layer.ifm2)
      op.ifm2 = map(*layer.ifm2, op.broadcast[0] ? Interval{0, 1} : rows, {0, layer.ifm2->shape[2]});
    if (layer.is_sideways) transpose(op);
    if (slice.size > 0) place_parameters(job, slice, op);
    if (op.activation == Activation::table) {
      load_table(layer, op);
    } else if (buffer_limit(op, accelerator_) == accelerator_.banks) {
      tables_.clear();
    }
    for (const Transfer& transfer : job.transfers) {
      DmaOp::Side source = constant_side(schedule_.layers[transfer.layer].slices[transfer.slice].bytes);
      source.address += transfer.part.begin;
      stream_.add(DmaOp{.source = source,
                        .target = {buffer_region_, transfer.address + transfer.part.begin},
                        .length = transfer.part.size});
    }
    stream_.add(op);
  }

  [[nodiscard]] DmaOp::Side side_of(size_t storage) const {
    return {schedule_.homes.regions[storage], schedule_.areas[storage].address};
  }

  // Many jobs use one constant, which is hashed once.
  DmaOp::Side constant_side(std::span<const std::byte> bytes) {
    if (constants_ == nullptr) return {kConstantRegion};
    const auto [entry, is_new] = addresses_.try_emplace({bytes.data(), bytes.size()});
    if (is_new) entry->second = constants_->add(bytes);
    return {kConstantRegion, entry->second};
  }

  FeatureMap map(View view, Interval rows, Interval channels) {
    view.slice(0, rows.first, rows.count);
    view.slice(2, channels.first, channels.count);
    const Buffer& data = program_.storages[view.storage].data;
    const DmaOp::Side place = data ? constant_side(data.bytes()) : side_of(view.storage);
    return schedule_.homes.layouts[view.storage].map(view, place.region, place.address);
  }

  void place_parameters(const Job& job, const Parameters& slice, KernelOp& op) {
    const DmaOp::Side place =
        job.buffer ? DmaOp::Side{buffer_region_, *job.buffer} : constant_side(slice.bytes);
    op.weights = slice.weights;
    op.scales = slice.scales;
    for (CoreStreams* streams : {&op.weights, &op.scales}) {
      streams->region = place.region;
      for (ByteRange& range : streams->cores) range.begin += place.address;
    }
  }

  DmaOp::Side table_side(const Layer& layer, int64_t size) {
    if (layer.table_source) return side_of(layer.table_source->storage);
    const size_t entry_size = size / layer.table.size();
    std::vector<std::byte> bytes(size);
    for (size_t i = 0; i < layer.table.size(); ++i)
      std::memcpy(&bytes[i * entry_size], &layer.table[i], entry_size);
    return {kConstantRegion, (constants_ != nullptr ? *constants_ : timed_tables_).add(bytes)};
  }

  // Tables take the slots in turn, so that loading one seldom has to wait for the last to be done with.
  void load_table(const Layer& layer, KernelOp& op) {
    const int64_t size = table_range(op, accelerator_).size;
    const DmaOp::Side source = table_side(layer, size);
    const ByteRange page = table_page(accelerator_);
    auto found = std::ranges::find(tables_, source, &LoadedTable::source);
    // Only a constant is sure to be what it was.
    if (found == tables_.end() || layer.table_source) {
      const int64_t offset =
          tables_.empty() ? 0 : round_up(tables_.back().place.end() - page.begin, size) % page.size;
      const ByteRange place{page.begin + offset, size};
      std::erase_if(tables_, [&](const LoadedTable& table) { return table.place.overlaps(place); });
      found = tables_.insert(tables_.end(), {source, place});
      stream_.add(DmaOp{.source = source, .target = {kShram, place.begin}, .length = size});
    }
    op.table = static_cast<int>((found->place.begin - page.begin) / kTableSlotSize);
  }

  const Program& program_;
  const Schedule& schedule_;
  const Accelerator& accelerator_;
  int buffer_region_;
  ConstantPool* constants_;
  ConstantPool timed_tables_;
  OrderedStream stream_;
  std::map<std::pair<const std::byte*, size_t>, int64_t> addresses_;
  std::vector<LoadedTable> tables_;
};

// A register that an operation does not depend on needs no command.
class UnusedFields {
 public:
  void keep_as_they_are(KernelOp& op) {
    const auto starts_with_output = [&](const FeatureMap& map) {
      return map.region == op.ofm.region && map.base[0] == op.ofm.base[0];
    };
    // An input that the output replaces must be described as the output is.
    if (!starts_with_output(op.ifm) && !(op.reads_ifm2() && starts_with_output(op.ifm2))) {
      keep(op.ifm, op.ifm_size(), ifm_);
      keep(op.ofm, op.size, ofm_);
      if (op.reads_ifm2()) keep(op.ifm2, op.ifm2_size(), ifm2_);
    } else {
      for (FeatureMap* map : {&op.ifm, &op.ifm2, &op.ofm}) {
        FeatureMap model = ofm_;
        keep(*map, op.size, model);
      }
    }
    ifm_ = op.ifm;
    ofm_ = op.ofm;
    if (op.reads_ifm2()) ifm2_ = op.ifm2;
  }

 private:
  static void keep(FeatureMap& map, const Extent& size, const FeatureMap& before) {
    map.width0 = std::max(map.width0, before.width0);
    if (size.height <= map.height0) {
      map.height0 = std::max(size.height, before.height0);
      map.base[2] = before.base[2];
    }
    map.height1 = before.height1;
    const bool has_bricks = map.layout == Layout::nhcwb16;
    const int64_t alignment = has_bricks ? kAreaAlignment : map.type.size;
    if (size.height == 1 && before.stride_y % alignment == 0) map.stride_y = before.stride_y;
    if ((!has_bricks || size.depth <= kBrickDepth) && before.stride_c % alignment == 0)
      map.stride_c = before.stride_c;
  }

  FeatureMap ifm_;
  FeatureMap ifm2_;
  FeatureMap ofm_;
};

}  // namespace

int64_t ConstantPool::add(std::span<const std::byte> constant) {
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(constant.data()), constant.size()});
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (std::ranges::equal(constant, bytes().subspan(entry->second.begin, entry->second.size)))
      return entry->second.begin;
  }
  const ByteRange place{std::ssize(bytes_), std::ssize(constant)};
  by_hash_.emplace(hash, place);
  bytes_.insert(bytes_.end(), constant.begin(), constant.end());
  bytes_.resize(round_up<size_t>(bytes_.size(), 16));
  return place.begin;
}

std::vector<uint32_t> emit(const Schedule& schedule, const Hardware& hardware, ConstantPool& constants) {
  StreamWriter writer(*hardware.accelerator);
  UnusedFields unused;
  for (Step& step : Emitter(schedule, hardware, &constants).run()) {
    if (auto* op = std::get_if<KernelOp>(&step.operation)) unused.keep_as_they_are(*op);
    writer.add(step.operation);
  }
  return std::move(writer).finish();
}

Shape time_jobs(const Schedule& schedule, const Hardware& hardware) {
  const std::vector<Step> steps = Emitter(schedule, hardware, nullptr).run();
  const CycleEstimate estimate = estimate_cycles(steps, *hardware.accelerator, hardware.system);
  Shape times{0};
  int64_t now = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    now += estimate.steps[i].cycles;
    // A copy for a later job may end after this one does.
    if (std::holds_alternative<KernelOp>(steps[i].operation))
      times.push_back(std::min(now, estimate.steps[i].end));
  }
  return times;
}

}  // namespace tosakit::npu
