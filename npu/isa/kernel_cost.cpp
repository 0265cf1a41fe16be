// An operation is a pipeline of blocks: fetch, multiply and add, scale, store. The rates are those of Vela's
// estimator, which is the only public account of them.
#include "npu/isa/kernel_cost.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "npu/isa/scale_record.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

// The MACs spend this long on a micro-block for each step through the kernel.
constexpr int64_t kCyclesPerStep = 4;
// Blocks that are in the pipeline at once, and so share their waits for memory.
constexpr double kBlocksInFlight = 4;
// Bytes of scale records that one request brings.
constexpr double kRecordBytesPerRequest = 256;

Extent smaller(const Extent& a, const Extent& b) {
  return {std::min(a.height, b.height), std::min(a.width, b.width), std::min(a.depth, b.depth)};
}

Extent counted_in(const Extent& size, const Extent& unit) {
  return {divide_up(size.height, unit.height), divide_up(size.width, unit.width),
          divide_up(size.depth, unit.depth)};
}

int64_t stored_depth(const FeatureMap& map, int64_t depth) {
  return map.layout == Layout::nhcwb16 ? round_up(depth, kBrickDepth) : depth;
}

class Estimator {
 public:
  Estimator(const KernelOp& op, const Accelerator& accelerator, const SystemConfig& system)
      : op_(op),
        accelerator_(accelerator),
        system_(system),
        ofm_block_(smaller(op.block, op.size)),
        ifm_buffer_(ifm_block(op, accelerator)),
        ifm_block_(smaller(ifm_buffer_, op.ifm_size())) {}

  [[nodiscard]] KernelCost estimate() const {
    KernelCost cost = op_.is_elementwise() ? time_elementwise() : time_mac_operation();
    add_traffic(cost.traffic);
    return cost;
  }

 private:
  [[nodiscard]] const Memory& memory_of(int region) const { return system_.ports[system_.port_of(region)]; }

  // Bytes that a block has side by side in memory. The output unit writes a brick of each core at a time.
  [[nodiscard]] int64_t run_length(const FeatureMap& map, const Extent& block, bool writes) const {
    const int64_t brick = kBrickDepth * map.type.size;
    const int64_t cores = writes ? op_.cores : 1;
    if (map.layout == Layout::nhcwb16) return brick * block.width * cores;
    const int64_t pixel = block.depth * map.type.size;
    if (map.stride_x == pixel && (!writes || block.depth <= kBrickDepth)) return pixel * block.width;
    return writes ? std::min(pixel, brick * cores) : pixel;
  }

  [[nodiscard]] double port_cycles(const FeatureMap& map, int64_t elements, bool writes) const {
    const Memory& memory = memory_of(map.region);
    const int64_t run =
        std::min(run_length(map, writes ? op_.block : ifm_buffer_, writes), memory.burst_length);
    return static_cast<double>(elements * map.type.size) * memory.burst_length / run / memory.bytes_per_cycle;
  }

  [[nodiscard]] double fetch_time(const FeatureMap& map, const Extent& size) const {
    return memory_of(map.region).read_latency + port_cycles(map, smaller(ifm_buffer_, size).volume(), false);
  }
  [[nodiscard]] double store_time() const {
    return memory_of(op_.ofm.region).write_latency + port_cycles(op_.ofm, ofm_block_.volume(), true);
  }

  [[nodiscard]] double output_cycles_per_element() const {
    const OutputCosts& costs = accelerator_.output_costs;
    const auto arithmetic = [&] {
      if (op_.is_elementwise() && op_.ifm.type.size == 4)
        return op_.is_binary() ? costs.binary32 : costs.unary32;
      if (op_.function == Function::mul)
        return op_.ofm.type.size == 4 ? costs.multiply_to_32 : costs.multiply;
      if (op_.accumulator == AccumulatorType::int40) return costs.multiply;
      if (op_.is_add_or_sub()) return costs.add;
      return op_.function == Function::max_pool ? costs.maximum : costs.scale;
    };
    return std::max(arithmetic(), op_.activation == Activation::clamp ? 0 : costs.table) / op_.cores;
  }

  // A convolution of one row lays its micro-block's rows side by side.
  [[nodiscard]] Extent micro_block() const {
    const Extent& micro = accelerator_.micro_block;
    const bool flat =
        op_.function == Function::conv && op_.size.height == 1 && op_.y.span == 1 && op_.size.width % 2 == 0;
    return flat ? Extent{1, micro.area(), micro.depth} : micro;
  }

  // One sub-kernel over one IFM block. A step cannot be shorter than the decoding of its weights, and a lone
  // micro-block must wait for its own last sum.
  [[nodiscard]] int64_t sub_kernel_cycles(int64_t taps, const Extent& micro_blocks) const {
    const int64_t size = op_.ifm.type.size;
    const bool smallest = accelerator_.macs == 32;
    if (op_.function == Function::max_pool || op_.function == Function::average_pool)
      return std::max(taps, kCyclesPerStep) * micro_blocks.volume() * (smallest ? 1 : 4 * size);

    const bool depthwise = op_.function == Function::depthwise;
    const bool part_kernel = op_.function == Function::conv && op_.part_kernel;
    const int64_t steps = divide_up(taps, depthwise ? 4 : part_kernel ? 4 / size : 1);
    const int64_t decoding = kCyclesPerStep * accelerator_.micro_block.depth;
    const int64_t multiplying = kCyclesPerStep * micro_blocks.area() * (depthwise ? size : 1);
    const bool wide = op_.accumulator == AccumulatorType::int40;
    const int64_t latency = smallest ? (wide ? 7 : 3) : wide && accelerator_.macs <= 128 ? 3 : 2;
    const int64_t stalls = micro_blocks.area() > 1   ? 0
                           : micro_blocks.depth == 1 ? steps
                                                     : (steps - 1) * micro_blocks.depth;
    return (std::max(decoding, multiplying) * steps * micro_blocks.depth + stalls * latency) *
           (part_kernel ? divide_up<int64_t>(ifm_block_.depth, 8) : 1);
  }

  [[nodiscard]] double mac_cycles_per_block() const {
    const Extent micro_blocks = counted_in(ofm_block_, micro_block());
    const int64_t side = sub_kernel_span(op_);
    int64_t cycles = 0;
    for (int64_t rows = op_.y.taps(); rows > 0; rows -= side) {
      const int64_t height = std::min(rows, side);
      cycles += op_.x.taps() / side * sub_kernel_cycles(height * side, micro_blocks);
      if (op_.x.taps() % side != 0) cycles += sub_kernel_cycles(height * (op_.x.taps() % side), micro_blocks);
    }
    const int64_t passes = op_.sums_depth() ? divide_up(op_.ifm_depth, ifm_block_.depth) : 1;
    return static_cast<double>(cycles * passes) / op_.cores;
  }

  [[nodiscard]] KernelCost time_mac_operation() const {
    const double blocks = static_cast<double>(counted_in(op_.size, micro_block()).volume()) /
                          counted_in(ofm_block_, micro_block()).volume();
    const double macs = mac_cycles_per_block();
    double output = std::ceil(output_cycles_per_element() * ofm_block_.volume());
    if (op_.has_weights()) {
      const double requests = ofm_block_.depth * ScaleRecord::kSize / kRecordBytesPerRequest;
      output = std::max(output, requests * memory_of(op_.scales.region).read_latency);
    }
    const double fetch = fetch_time(op_.ifm, op_.ifm_size());
    const double store = store_time();
    const double turnaround = ((blocks > 1 ? std::abs(store - fetch) : 0) + macs + output) / kBlocksInFlight;
    return {.fill = fetch,
            .steady = blocks * std::max({macs, output, turnaround}),
            .drain = std::max(std::min(macs, output), turnaround) + store};
  }

  [[nodiscard]] KernelCost time_elementwise() const {
    const double output = output_cycles_per_element();
    double transfer = std::max(fetch_time(op_.ifm, op_.size), store_time());
    if (op_.reads_ifm2()) transfer = std::max(transfer, fetch_time(op_.ifm2, op_.ifm2_size()));
    const double turnaround = (transfer / op_.block.volume() + output) / kBlocksInFlight;
    return {.steady = std::max(output, turnaround) * op_.size.area() * stored_depth(op_.ofm, op_.size.depth)};
  }

  // Every block fetches its own inputs and weights, even where its neighbour had the same.
  void add_traffic(std::array<Traffic, 2>& traffic) const {
    const auto move = [&](const FeatureMap& map, int64_t elements, bool writes) {
      Traffic& port = traffic[system_.port_of(map.region)];
      (writes ? port.written : port.read) += elements * map.type.size;
      port.cycles += port_cycles(map, elements, writes);
    };
    const Extent blocks = op_.block_counts();
    move(op_.ofm, op_.size.area() * stored_depth(op_.ofm, op_.size.depth), true);
    if (op_.is_elementwise()) {
      move(op_.ifm, op_.size.area() * stored_depth(op_.ifm, op_.size.depth), false);
      const Extent second = op_.ifm2_size();
      if (op_.reads_ifm2())
        move(op_.ifm2, second.volume() == 1 ? 1 : op_.size.area() * stored_depth(op_.ifm2, op_.size.depth),
             false);
      return;
    }
    const int64_t sub_kernels =
        divide_up(op_.y.taps(), sub_kernel_span(op_)) * divide_up(op_.x.taps(), sub_kernel_span(op_));
    move(op_.ifm,
         ifm_block_.area() * stored_depth(op_.ifm, op_.ifm_size().depth) * sub_kernels *
             (op_.sums_depth() ? blocks.volume() : blocks.area()),
         false);
    for (const CoreStreams& streams : {op_.weights, op_.scales}) {
      Traffic& port = traffic[system_.port_of(streams.region)];
      port.read += streams.size() * blocks.area();
      port.cycles += streams.size() * blocks.area() / memory_of(streams.region).bytes_per_cycle;
    }
  }

  const KernelOp& op_;
  const Accelerator& accelerator_;
  const SystemConfig& system_;
  Extent ofm_block_;   // As much of a block as the OFM fills.
  Extent ifm_buffer_;  // The IFM block's room in SHRAM,
  Extent ifm_block_;   // and as much of it as the IFM fills.
};

}  // namespace

KernelCost estimate_kernel(const KernelOp& op, const Accelerator& accelerator, const SystemConfig& system) {
  return Estimator(op, accelerator, system).estimate();
}

}  // namespace tosakit::npu
