#include "npu/compiler/blocks.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "npu/isa/kernel_cost.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

// For each number of blocks along an axis, the shortest length that needs no more. Longest first.
Shape lengths_for(int64_t size, int64_t unit, int64_t largest) {
  Shape lengths;
  for (int64_t length = std::min(round_up(size, unit), largest); length > 0; length -= unit) {
    length = round_up(divide_up(size, divide_up(size, length)), unit);
    lengths.push_back(length);
  }
  return lengths;
}

bool lay_out_shram(KernelOp& op, const Accelerator& accelerator) {
  const BankNeeds needs = bank_needs(op, accelerator, accelerator.granules);
  const int limit = buffer_limit(op, accelerator);
  const int ifm_end = kOutputBanks + needs.ifm;
  op.shram = op.is_elementwise() ? ShramLayout{op.reads_ifm2() ? ifm_end : 0, limit, limit}
                                 : ShramLayout{0, ifm_end, limit - needs.accumulators};
  return ifm_end + (op.reads_ifm2() ? needs.ifm : needs.accumulators) <= limit;
}

BlockChoice rate(const KernelOp& op, const Hardware& hardware) {
  // BLOCKDEP usually hides a part of the time in which the pipeline fills and drains.
  constexpr double kExposed = 0.6;
  // Of blocks that are as fast, the one that leaves the most of the ports to DMAs is best.
  constexpr double kTieBreak = 0.01;
  const KernelCost cost = estimate_kernel(op, *hardware.accelerator, hardware.system);
  const double computing = cost.steady + kExposed * (cost.fill + cost.drain);
  const double cycles = std::max({computing, cost.traffic[0].cycles, cost.traffic[1].cycles});
  return {op.block, op.part_kernel, op.shram,
          cycles + kTieBreak * (computing + cost.traffic[0].cycles + cost.traffic[1].cycles - cycles),
          cost.traffic[hardware.system.constant_port].cycles};
}

}  // namespace

std::vector<BlockChoice> choose_blocks(KernelOp op, const Hardware& hardware) {
  constexpr int kWidthsTried = 3;
  const Accelerator& accelerator = *hardware.accelerator;
  const Extent& micro = accelerator.micro_block;
  Shape depths = lengths_for(op.size.depth, kBrickDepth, kLargestBlock.depth);
  // Only a block that has all the channels may end inside a brick.
  if (depths[0] >= op.size.depth) depths[0] = round_up(op.size.depth, micro.depth * accelerator.cores);
  const Shape heights = lengths_for(op.size.height, micro.height, kLargestBlock.height);
  const Shape widths = lengths_for(op.size.width, micro.width, kLargestBlock.width);

  std::vector<BlockChoice> choices;
  for (const int64_t depth : depths) {
    BlockChoice best{.cycles = HUGE_VAL};
    // What is too wide for one height is too wide for the greater ones.
    size_t widest = 0;
    for (auto height = heights.rbegin(); height != heights.rend(); ++height) {
      for (size_t i = widest; i < std::min(widest + kWidthsTried, widths.size()); ++i) {
        op.block = {*height, widths[i], depth};
        if (!lay_out_shram(op, accelerator)) {
          widest = i + 1;
        } else if (const BlockChoice tried = rate(op, hardware); tried.cycles < best.cycles) {
          best = tried;
        }
      }
    }
    if (best.cycles < HUGE_VAL) choices.push_back(best);
  }
  return choices;
}

}  // namespace tosakit::npu
