#include "npu/compiler/emit.h"

#include <algorithm>
#include <cstring>

#include "npu/compiler/ordering.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

class Emitter {
 public:
  Emitter(const Program& program, const Schedule& schedule, const Accelerator& accelerator,
          ConstantPool& constants)
      : program_(program),
        schedule_(schedule),
        accelerator_(accelerator),
        constants_(constants),
        stream_(accelerator) {}

  void add(const Job& job) {
    const Layer& layer = program_.layers[job.layer];
    const Parameters& slice = schedule_.layers[job.layer].slices[job.slice];
    KernelOp op = schedule_.layers[job.layer].op;
    op.y = layer.op.y;
    op.size.height = job.rows.count;
    op.size.depth = slice.channels.count;
    const Interval input_rows = crop(op.y, layer.ifm.shape[0], job.rows);
    op.ifm = map(layer.ifm, input_rows, op.sums_depth() ? Interval{0, op.ifm_depth} : slice.channels);
    op.ofm = map(layer.ofm, job.rows, slice.channels);
    if (layer.ifm2)
      op.ifm2 = map(*layer.ifm2, op.broadcast[0] ? Interval{0, 1} : job.rows, {0, layer.ifm2->shape[2]});
    if (!slice.bytes.empty()) place_parameters(job, slice, op);
    if (op.activation == Activation::table) {
      load_table(layer, op);
    } else if (buffer_limit(op, accelerator_) == accelerator_.banks) {
      tables_.clear();
    }
    stream_.add(op);
  }

  std::vector<uint32_t> finish() && { return std::move(stream_).finish(); }

 private:
  struct LoadedTable {
    DmaOp::Side source;
    ByteRange place;
  };

  [[nodiscard]] DmaOp::Side side_of(size_t area) const {
    return {schedule_.regions[area], schedule_.areas[area].address};
  }

  // Many jobs use one constant, which is hashed once.
  DmaOp::Side constant_side(std::span<const std::byte> bytes) {
    const auto [entry, is_new] = addresses_.try_emplace({bytes.data(), bytes.size()});
    if (is_new) entry->second = constants_.add(bytes);
    return {kConstantRegion, entry->second};
  }

  FeatureMap map(View view, Interval rows, Interval channels) {
    view.slice(0, rows.first, rows.count);
    view.slice(2, channels.first, channels.count);
    const Buffer& data = program_.storages[view.storage].data;
    const DmaOp::Side place = data ? constant_side(data.bytes()) : side_of(schedule_.area_of[view.storage]);
    return schedule_.layouts[view.storage].map(view, place.region, place.address);
  }

  void place_parameters(const Job& job, const Parameters& slice, KernelOp& op) {
    const DmaOp::Side stored = constant_side(slice.bytes);
    const DmaOp::Side place = job.buffer ? side_of(*job.buffer) : stored;
    if (job.fills_buffer)
      stream_.add(DmaOp{.source = stored, .target = place, .length = std::ssize(slice.bytes)});
    op.weights = slice.weights;
    op.scales = slice.scales;
    for (CoreStreams* streams : {&op.weights, &op.scales}) {
      streams->region = place.region;
      for (ByteRange& range : streams->cores) range.begin += place.address;
    }
  }

  DmaOp::Side table_side(const Layer& layer, int64_t size) {
    if (layer.table_source) return side_of(schedule_.area_of[layer.table_source->storage]);
    const size_t entry_size = size / layer.table.size();
    std::vector<std::byte> bytes(size);
    for (size_t i = 0; i < layer.table.size(); ++i)
      std::memcpy(&bytes[i * entry_size], &layer.table[i], entry_size);
    return {kConstantRegion, constants_.add(bytes)};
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
  ConstantPool& constants_;
  OrderedStream stream_;
  std::map<std::pair<const std::byte*, size_t>, int64_t> addresses_;
  std::vector<LoadedTable> tables_;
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

std::vector<uint32_t> emit(const Program& program, const Schedule& schedule, const Accelerator& accelerator,
                           ConstantPool& constants) {
  Emitter emitter(program, schedule, accelerator, constants);
  for (const Job& job : schedule.jobs) emitter.add(job);
  return std::move(emitter).finish();
}

}  // namespace tosakit::npu
