#include "npu/simulator/footprint.h"

#include "core/text.h"
#include "npu/isa/shram.h"
#include "npu/simulator/strips.h"

namespace tosakit::npu {
namespace {

Footprint dma_footprint(std::string_view role, const DmaOp& op, const DmaOp::Side& side) {
  std::vector<ByteRange> runs(op.runs());
  for (int64_t index = 0; index < op.runs(); ++index) runs[index] = op.run(side, index);
  return {role, side.region, std::move(runs)};
}

}  // namespace

Footprint::Footprint(std::string_view role, int region, std::vector<ByteRange> runs)
    : role_(role), region_(region), runs_(std::move(runs)) {
  normalise();
}

Footprint::Footprint(std::string_view role, const FeatureMap& map, const Box& box)
    : role_(role), region_(map.region) {
  const auto append = [&](int64_t begin, int64_t size) {
    if (!runs_.empty() && runs_.back().end() == begin) {
      runs_.back().size += size;
    } else {
      runs_.push_back({begin, size});
    }
  };
  for_each_strip(map, box, [&](const Strip& strip) {
    const int64_t travel = (strip.pixels - 1) * strip.step;
    if (std::abs(strip.step) <= strip.bytes)
      return append(strip.address + std::min<int64_t>(travel, 0), std::abs(travel) + strip.bytes);
    for (int64_t pixel = 0; pixel < strip.pixels; ++pixel)
      append(strip.address + pixel * strip.step, strip.bytes);
  });
  normalise();
}

void Footprint::normalise() {
  if (!std::ranges::is_sorted(runs_, {}, &ByteRange::begin)) std::ranges::sort(runs_, {}, &ByteRange::begin);
  size_t kept = 0;
  for (const ByteRange run : runs_) {
    if (run.size == 0) continue;
    if (kept > 0 && run.begin <= runs_[kept - 1].end()) {
      runs_[kept - 1].size = std::max(runs_[kept - 1].end(), run.end()) - runs_[kept - 1].begin;
    } else {
      runs_[kept++] = run;
    }
  }
  runs_.resize(kept);
}

int64_t Footprint::size() const {
  int64_t total = 0;
  for (const ByteRange& run : runs_) total += run.size;
  return total;
}

std::optional<int64_t> Footprint::shared_with(const Footprint& other) const {
  if (region_ != other.region_) return std::nullopt;
  auto mine = runs_.begin();
  auto theirs = other.runs_.begin();
  while (mine != runs_.end() && theirs != other.runs_.end()) {
    if (mine->overlaps(*theirs)) return std::max(mine->begin, theirs->begin);
    if (mine->begin < theirs->begin) {
      mine = std::ranges::upper_bound(mine, runs_.end(), theirs->begin, {}, &ByteRange::end);
    } else {
      theirs = std::ranges::upper_bound(theirs, other.runs_.end(), mine->begin, {}, &ByteRange::end);
    }
  }
  return std::nullopt;
}

std::string describe_address(int region, int64_t address) {
  return text("byte {:#x} of {}", address, region == kShram ? "SHRAM" : text("region {}", region));
}

std::vector<Footprint> parameter_reads(const KernelOp& op) {
  std::vector<Footprint> reads;
  const auto add = [&](std::string_view role, const CoreStreams& streams) {
    reads.emplace_back(role, streams.region, std::vector(streams.cores.begin(), streams.cores.end()));
  };
  if (op.has_weights()) add("weight stream", op.weights);
  if (op.has_scale_records()) add("scale stream", op.scales);
  return reads;
}

std::vector<Footprint> input_reads(const KernelOp& op, const Box& output) {
  std::vector<Footprint> reads;
  reads.emplace_back("IFM", op.ifm, op.ifm_box(output));
  if (op.reads_ifm2()) reads.emplace_back("IFM2", op.ifm2, op.ifm2_box(output));
  return reads;
}

Accesses accesses_of(const KernelOp& op, const Accelerator& accelerator) {
  Accesses accesses{.reads = input_reads(op, {.size = op.size})};
  for (Footprint& read : parameter_reads(op)) accesses.reads.push_back(std::move(read));
  accesses.reads.emplace_back("table", kShram, std::vector{table_range(op, accelerator)});
  accesses.writes.emplace_back("OFM", op.ofm, Box{.size = op.size});
  // Accumulators fill the banks from their start to the limit.
  const int64_t banks = op.is_elementwise() ? op.shram.ifm_end : buffer_limit(op, accelerator);
  accesses.writes.emplace_back("block buffer", kShram, std::vector{ByteRange{0, banks * kBankSize}});
  return accesses;
}

Accesses accesses_of(const DmaOp& op) {
  return {{dma_footprint("source", op, op.source)}, {dma_footprint("destination", op, op.target)}};
}

}  // namespace tosakit::npu
