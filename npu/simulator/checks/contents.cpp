#include "npu/simulator/checks/contents.h"

#include <cstring>
#include <utility>

#include "core/shape.h"
#include "npu/isa/shram.h"
#include "npu/simulator/strips.h"

namespace tosakit::npu {
namespace {

// A stride of 0 lets an input be larger than its region. This is how much larger is simulated.
constexpr int64_t kLargestRepeatedInput = 1 << 26;

}  // namespace

Contents::Contents(const MemoryPlan& plan, Regions& regions, const Accelerator& accelerator, Notes& notes)
    : plan_(plan), accelerator_(accelerator), notes_(notes), table_page_(table_page(accelerator).size) {
  for (int region = kConstantRegion + 1; region < kRegions; ++region) {
    states_[region] = regions.states(region);
    if (std::cmp_greater(size_of(region), states_[region].size()))
      fail("region {} is smaller than its plan", region);
  }
  states_[kShram] = allocate_region(size_of(kShram));
  for (const auto* placements : {&plan.inputs, &plan.outputs}) {
    for (const Placement& place : *placements) {
      if (place.region <= kConstantRegion || place.region >= kRegions)
        fail("{} is in region {}, which cannot hold it", place.name, place.region);
      if (place.bytes.begin < 0 || place.bytes.size > size_of(place.region) - place.bytes.begin) {
        fail("{} has {} bytes at offset {}, but region {} has only {}", place.name, place.bytes.size,
             place.bytes.begin, place.region, size_of(place.region));
      }
    }
  }
  for (const Placement& place : plan.inputs)
    std::fill_n(states(place.region) + place.bytes.begin, place.bytes.size, input);
  for (const Placement& place : plan.outputs) {
    if (place.bytes.size > 0)
      untouched_outputs_.emplace_back(place.name, place.region, std::vector{place.bytes});
  }
  for (const Placement& place : plan.preserved)
    preserved_.emplace_back(place.name, place.region, std::vector{place.bytes});
}

int64_t Contents::size_of(int region) const {
  return region == kShram ? accelerator_.banks * kBankSize : plan_.size_of(region);
}

std::optional<int64_t> Contents::find(int region, const ByteRange& range, State state) const {
  const void* found = std::memchr(states(region) + range.begin, state, range.size);
  if (found == nullptr) return std::nullopt;
  return static_cast<const State*>(found) - states(region);
}

void Contents::check_size(const Operation& operation) const {
  const auto expect_room = [&](std::string_view role, int region, const Shape& factors, int64_t spare) {
    const int64_t bytes = element_count(factors);
    if (bytes > std::max(size_of(region), spare))
      hazard(Hazard::outside_region, "the {} has {} bytes, but its region has {}", role, bytes,
             size_of(region));
  };
  const auto expect_map = [&](std::string_view role, const FeatureMap& map, const Extent& size,
                              int64_t spare) {
    expect_room(role, map.region, {size.height, size.width, size.depth, map.type.size}, spare);
  };
  if (const auto* dma = std::get_if<DmaOp>(&operation)) {
    expect_room("destination", dma->target.region, {dma->runs(), std::max<int64_t>(dma->length, 1)}, 1);
  } else if (const auto* op = std::get_if<KernelOp>(&operation)) {
    expect_map("OFM", op->ofm, op->size, 0);
    expect_map("IFM", op->ifm, op->ifm_size(), kLargestRepeatedInput);
  }
}

void Contents::check_bounds(const Footprint& footprint) const {
  if (footprint.runs().empty()) return;
  const int64_t first = footprint.runs().front().begin;
  const int64_t last = footprint.runs().back().end() - 1;
  const int64_t size = size_of(footprint.region());
  if (first < 0 || last >= size) {
    hazard(Hazard::outside_region, "the {} reaches {}, which has {:#x} bytes", footprint.role(),
           describe_address(footprint.region(), first < 0 ? first : last), size);
  }
}

void Contents::check_writable(const Footprint& footprint) const {
  const int region = footprint.region();
  if (region == kConstantRegion && !footprint.runs().empty()) {
    hazard(Hazard::constant_write, "the {} is at {}, which holds the constants", footprint.role(),
           describe_address(region, footprint.runs().front().begin));
  }
  check_bounds(footprint);
  for (const Footprint& other : preserved_) {
    if (const auto address = other.shared_with(footprint)) {
      hazard(Hazard::arena_overlap, "the {} overwrites {}, where {} is still live", footprint.role(),
             describe_address(region, *address), other.role());
    }
  }
}

void Contents::check_read(const Step& step, const Footprint& read) {
  if (read.region() == kConstantRegion) return;
  for (const ByteRange& run : read.runs()) {
    if (const auto address = find(read.region(), run, unwritten)) {
      hazard(Hazard::unwritten_read, "the {} includes {}, which nothing has written", read.role(),
             describe_address(read.region(), *address));
    }
    if (has_doubts_ && find(read.region(), run, doubtful)) notes_.add(Unsettled::brick_padding, step);
  }
}

void Contents::check_table(const ByteRange& table) const {
  const int64_t page = table_page(accelerator_).begin;
  const Step* previous = nullptr;
  for (int64_t address = table.begin; address < table.end(); ++address) {
    const auto [loader, spoiler] = table_page_[address - page];
    if (spoiler != nullptr) {
      hazard(Hazard::table_overwritten, "the table that {} loaded was since overwritten by the buffers of {}",
             describe(*loader), describe(*spoiler));
    }
    if (loader == previous) continue;
    const auto& load = std::get<DmaOp>(loader->operation);
    if (const int all_cores = (1 << accelerator_.cores) - 1; (load.core_mask & all_cores) != all_cores)
      hazard(Hazard::unwritten_read, "{} did not load the table into every core", describe(*loader));
    // A table may be loaded in parts, but not over parts of itself.
    if (previous != nullptr) {
      const auto& other = std::get<DmaOp>(previous->operation);
      if (load.run(load.target, 0).overlaps(other.run(other.target, 0))) {
        hazard(Hazard::table_overwritten, "the table that {} loaded was partly overwritten by {}",
               describe(*std::min(loader, previous)), describe(*std::max(loader, previous)));
      }
    }
    previous = loader;
  }
}

// The hardware may or may not write the lanes past the last channel.
void Contents::doubt_brick_padding(const KernelOp& op) {
  const int64_t lanes = round_up(op.size.depth, kBrickDepth) - op.size.depth;
  if (op.ofm.layout != Layout::nhcwb16 || lanes == 0) return;
  has_doubts_ = true;
  State* const bytes = states(op.ofm.region);
  const int64_t limit = size_of(op.ofm.region);
  const Box padding{{0, 0, op.size.depth}, {op.size.height, op.size.width, lanes}};
  for_each_strip(op.ofm, padding, [&](const Strip& strip) {
    for (int64_t pixel = 0, at = strip.address; pixel < strip.pixels; ++pixel, at += strip.step)
      std::replace_if(
          bytes + at, bytes + std::min(at + strip.bytes, limit),
          [](State state) { return state != unwritten; }, doubtful);
  });
}

void Contents::apply_kernel(const Step& step, const Accesses& accesses) {
  const auto& op = std::get<KernelOp>(step.operation);
  for (const Footprint& read : accesses.reads) check_read(step, read);
  check_table(table_range(op, accelerator_));
  doubt_brick_padding(op);
  for (const Footprint& write : accesses.writes) {
    for (const ByteRange& run : write.runs()) {
      if (write.region() != kShram) {
        std::fill_n(states(write.region()) + run.begin, run.size, written);
        continue;
      }
      for (int64_t at = 0; at < run.end() - table_page(accelerator_).begin; ++at) {
        if (table_page_[at].loader != nullptr && table_page_[at].spoiler == nullptr)
          table_page_[at].spoiler = &step;
      }
    }
  }
}

// A copy may take along bytes that hold no value, such as those that round its length up. They still hold
// none.
void Contents::apply_dma(const Step& step, const Accesses& accesses) {
  const auto& op = std::get<DmaOp>(step.operation);
  const int from = op.source.region;
  const auto has_value = [&](const ByteRange& run) {
    return std::any_of(states(from) + run.begin, states(from) + run.end(),
                       [](State state) { return state != unwritten; });
  };
  if (from != kConstantRegion && std::ranges::none_of(accesses.reads[0].runs(), has_value))
    check_read(step, accesses.reads[0]);

  const ByteRange page = table_page(accelerator_);
  for (int64_t index = 0; index < op.runs(); ++index) {
    const ByteRange run = op.run(op.target, index);
    State* const target = states(op.target.region) + run.begin;
    if (from == kConstantRegion) {
      std::fill_n(target, run.size, written);
    } else {
      std::memmove(target, states(from) + op.run(op.source, index).begin, run.size);
      std::replace(target, target + run.size, input, written);
    }
    if (op.target.region != kShram) continue;
    for (int64_t at = std::max(run.begin, page.begin); at < run.end(); ++at)
      table_page_[at - page.begin] = {&step};
  }
}

void Contents::apply(const Step& step, const Accesses& accesses) {
  for (const Footprint& write : accesses.writes) check_writable(write);
  for (const Footprint& read : accesses.reads) check_bounds(read);
  std::erase_if(untouched_outputs_,
                [&](const Footprint& output) { return output.shared_with(accesses.writes[0]); });
  std::holds_alternative<DmaOp>(step.operation) ? apply_dma(step, accesses) : apply_kernel(step, accesses);
}

void Contents::check_outputs() const {
  if (!untouched_outputs_.empty()) fail("the command stream never writes {}", untouched_outputs_[0].role());
  for (const Placement& output : plan_.outputs) {
    for (const State state : {unwritten, input}) {
      if (const auto address = find(output.region, output.bytes, state))
        fail("the command stream never writes byte {} of {}", *address - output.bytes.begin, output.name);
    }
  }
}

}  // namespace tosakit::npu
