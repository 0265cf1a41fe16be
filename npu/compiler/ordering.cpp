#include "npu/compiler/ordering.h"

#include <algorithm>

#include "core/shape.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

using Span = OrderedStream::Span;

constexpr int kLargestBlockdep = 3;

bool overlap(const std::vector<Span>& some, const std::vector<Span>& others) {
  return std::ranges::any_of(some, [&](const Span& a) {
    return std::ranges::any_of(
        others, [&](const Span& b) { return a.region == b.region && a.bytes.overlaps(b.bytes); });
  });
}

// From the lowest byte of a box to the highest. It must lie in one of the two tiles that we use.
ByteRange hull_of(const FeatureMap& map, const Box& box) {
  const bool is_lower = box.first.height >= map.height0;
  const int64_t unit = map.layout == Layout::nhcwb16 ? kBrickDepth : 1;
  int64_t low = map.base[is_lower ? 2 : 0];
  int64_t high = low + unit * map.type.size;
  const auto extend = [&](int64_t first, int64_t last, int64_t stride) {
    low += std::min(first * stride, last * stride);
    high += std::max(first * stride, last * stride);
  };
  const int64_t top = box.first.height - (is_lower ? map.height0 : 0);
  extend(top, top + box.size.height - 1, map.stride_y);
  extend(box.first.width, box.first.width + box.size.width - 1, map.stride_x);
  extend(box.first.depth / unit, (box.first.depth + box.size.depth - 1) / unit, map.stride_c);
  return {low, high - low};
}

std::array<Box, 2> cut(const Box& box, int64_t Extent::*axis, int64_t count) {
  std::array parts{box, box};
  parts[0].size.*axis = count;
  parts[1].first.*axis += count;
  parts[1].size.*axis -= count;
  return parts;
}

std::array<Box, 2> tiles_of(const FeatureMap& map, const Box& box) {
  return cut(box, &Extent::height, std::clamp<int64_t>(map.height0 - box.first.height, 0, box.size.height));
}

void add_spans(std::vector<Span>& spans, const FeatureMap& map, const Box& box) {
  for (const Box& tile : tiles_of(map, box)) {
    if (tile.size.volume() > 0) spans.push_back({map.region, hull_of(map, tile)});
  }
}

// Into rows, and then into bricks or pixels. Nothing, if the box is one run of bytes.
std::optional<std::array<Box, 2>> halves_of(const FeatureMap& map, const Box& box) {
  if (box.size.height > 1) return cut(box, &Extent::height, box.size.height / 2);
  if (map.layout == Layout::nhcwb16 && box.size.depth > kBrickDepth)
    return cut(box, &Extent::depth, round_up(box.size.depth / 2, kBrickDepth));
  if (map.layout == Layout::nhwc && box.size.width > 1 && map.stride_x != box.size.depth * map.type.size)
    return cut(box, &Extent::width, box.size.width / 2);
  return {};
}

// Whether two boxes, each in one tile, may share a byte. Once `effort` is spent, they may.
bool may_meet(const FeatureMap& map, const Box& box, const FeatureMap& other_map, const Box& other,
              int& effort) {
  if (box.size.volume() == 0 || other.size.volume() == 0) return false;
  const ByteRange mine = hull_of(map, box);
  const ByteRange theirs = hull_of(other_map, other);
  if (!mine.overlaps(theirs)) return false;
  const auto halves = halves_of(map, box);
  const bool can_cut_other = halves_of(other_map, other).has_value();
  if (--effort < 0 || (!halves && !can_cut_other)) return true;
  if (!halves || (can_cut_other && theirs.size > mine.size))
    return may_meet(other_map, other, map, box, effort);
  return std::ranges::any_of(*halves,
                             [&](const Box& half) { return may_meet(map, half, other_map, other, effort); });
}

bool may_meet(const FeatureMap& map, const Box& box, const FeatureMap& other_map, const Box& other) {
  int effort = 256;
  for (const Box& mine : tiles_of(map, box)) {
    for (const Box& theirs : tiles_of(other_map, other)) {
      if (map.region == other_map.region && may_meet(map, mine, other_map, theirs, effort)) return true;
    }
  }
  return false;
}

void add_input_spans(std::vector<Span>& spans, const KernelOp& op, const Box& output) {
  add_spans(spans, op.ifm, op.ifm_box(output));
  if (op.reads_ifm2()) add_spans(spans, op.ifm2, op.ifm2_box(output));
}

bool lends_table_page(const KernelOp& op, const Accelerator& accelerator) {
  return buffer_limit(op, accelerator) == accelerator.banks;
}

// With BLOCKDEP n, the k-th job may start while the previous operation's last n - k blocks are unwritten. A
// block takes a job for each part of the IFM's depth and for each sub-kernel.
int largest_blockdep(const KernelOp& previous, const KernelOp& op, const Accelerator& accelerator) {
  if (previous.activation == Activation::table && lends_table_page(op, accelerator)) return 0;
  const int64_t blocks = previous.block_counts().volume();
  const int64_t depth = ifm_block(op, accelerator).depth;
  const int64_t parts = op.sums_depth() ? divide_up(op.ifm_depth, depth) : 1;
  const int64_t sub_kernels =
      divide_up(op.y.span, sub_kernel_span(op)) * divide_up(op.x.span, sub_kernel_span(op));
  int allowed = kLargestBlockdep;
  for (int job = 0; job < std::min<int64_t>(allowed, op.block_counts().volume() * parts * sub_kernels);
       ++job) {
    const Box output = op.block_box(job / sub_kernels / parts);
    Box input = op.ifm_box(output);
    if (op.sums_depth()) {
      input.first.depth = job / sub_kernels % parts * depth;
      input.size.depth = std::min(depth, op.ifm_depth - input.first.depth);
    }
    for (int from_end = 0; from_end < std::min<int64_t>(allowed - job, blocks); ++from_end) {
      const Box pending = previous.block_box(blocks - 1 - from_end);
      if (may_meet(op.ifm, input, previous.ofm, pending) ||
          (op.reads_ifm2() && may_meet(op.ifm2, op.ifm2_box(output), previous.ofm, pending)))
        allowed = job + from_end;
    }
  }
  return allowed;
}

}  // namespace

void OrderedStream::start(Effects effects, bool is_dma) {
  std::deque<Effects>& others = is_dma ? kernels_ : dmas_;
  for (size_t later = 0; later < others.size(); ++later) {
    const Effects& other = others[others.size() - 1 - later];
    if (!overlap(effects.reads, other.writes) && !overlap(effects.writes, other.reads) &&
        !overlap(effects.writes, other.writes))
      continue;
    steps_.push_back({Wait{.for_dma = !is_dma, .remaining = later}});
    others.erase(others.begin(), others.end() - static_cast<ptrdiff_t>(later));
  }
  std::deque<Effects>& running = is_dma ? dmas_ : kernels_;
  running.push_back(std::move(effects));
  if (running.size() > (is_dma ? accelerator_.dmas_in_flight() : kKernelsInFlight)) running.pop_front();
}

void OrderedStream::add(KernelOp op) {
  Effects effects{.reads = {{kShram, table_range(op, accelerator_)}}};
  add_input_spans(effects.reads, op, {.size = op.size});
  for (const CoreStreams& streams : {op.weights, op.scales}) {
    for (const ByteRange& bytes : streams.cores) effects.reads.push_back({streams.region, bytes});
  }
  add_spans(effects.writes, op.ofm, {.size = op.size});
  if (lends_table_page(op, accelerator_)) effects.writes.push_back({kShram, table_page(accelerator_)});
  start(std::move(effects), false);
  op.blockdep = previous_ ? largest_blockdep(*previous_, op, accelerator_) : 0;
  steps_.push_back({op});
  previous_ = op;
}

void OrderedStream::add(const DmaOp& op) {
  start({{{op.source.region, op.run(op.source, 0)}}, {{op.target.region, op.run(op.target, 0)}}}, true);
  steps_.push_back({op});
}

}  // namespace tosakit::npu
