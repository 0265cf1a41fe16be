#include "npu/compiler/ordering.h"

#include <algorithm>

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

// From the lowest byte of the box to the highest, in each of the two tiles that we use.
void add_spans(std::vector<Span>& spans, const FeatureMap& map, const Box& box) {
  const int64_t end_row = box.first.height + box.size.height;
  for (const int tile : {0, 2}) {
    const int64_t top = tile == 0 ? box.first.height : std::max<int64_t>(box.first.height - map.height0, 0);
    const int64_t bottom = tile == 0 ? std::min(end_row, map.height0) : end_row - map.height0;
    if (top >= bottom) continue;
    int64_t low = map.base[tile];
    int64_t high = low + (map.layout == Layout::nhcwb16 ? kBrickDepth : 1) * map.type.size;
    const auto extend = [&](int64_t first, int64_t last, int64_t stride) {
      low += std::min(first * stride, last * stride);
      high += std::max(first * stride, last * stride);
    };
    const int64_t unit = map.layout == Layout::nhcwb16 ? kBrickDepth : 1;
    extend(top, bottom - 1, map.stride_y);
    extend(box.first.width, box.first.width + box.size.width - 1, map.stride_x);
    extend(box.first.depth / unit, (box.first.depth + box.size.depth - 1) / unit, map.stride_c);
    spans.push_back({map.region, {low, high - low}});
  }
}

void add_input_spans(std::vector<Span>& spans, const KernelOp& op, const Box& output) {
  add_spans(spans, op.ifm, op.ifm_box(output));
  if (op.reads_ifm2()) add_spans(spans, op.ifm2, op.ifm2_box(output));
}

bool lends_table_page(const KernelOp& op, const Accelerator& accelerator) {
  return buffer_limit(op, accelerator) == accelerator.banks;
}

// With BLOCKDEP n, the k-th job may start while the previous operation's last n - k blocks are unwritten. A
// block takes one job or more, so the k-th job belongs to one of the first k + 1 blocks.
int largest_blockdep(const KernelOp& previous, const KernelOp& op, const Accelerator& accelerator) {
  if (previous.activation == Activation::table && lends_table_page(op, accelerator)) return 0;
  const int64_t blocks = previous.block_counts().volume();
  int allowed = kLargestBlockdep;
  for (int job = 0; job < std::min<int64_t>(allowed, op.block_counts().volume()); ++job) {
    std::vector<Span> reads;
    add_input_spans(reads, op, op.block_box(job));
    for (int from_end = 0; from_end < std::min<int64_t>(allowed - job, blocks); ++from_end) {
      std::vector<Span> pending;
      add_spans(pending, previous.ofm, previous.block_box(blocks - 1 - from_end));
      if (overlap(reads, pending)) allowed = job + from_end;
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
    writer_.add(Wait{.for_dma = !is_dma, .remaining = later});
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
  writer_.add(op);
  previous_ = op;
}

void OrderedStream::add(const DmaOp& op) {
  start({{{op.source.region, op.run(op.source, 0)}}, {{op.target.region, op.run(op.target, 0)}}}, true);
  writer_.add(op);
}

}  // namespace tosakit::npu
