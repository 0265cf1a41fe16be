#include "npu/compiler/blocks.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "core/verdict.h"
#include "npu/isa/kernel_cost.h"
#include "npu/isa/shram.h"
#include "npu/isa/stream.h"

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

double cycles_of(const KernelOp& op, const Hardware& hardware) {
  const KernelCost cost = estimate_kernel(op, *hardware.accelerator, hardware.system);
  return cost.fill + std::max({cost.steady, cost.traffic[0].cycles, cost.traffic[1].cycles}) + cost.drain;
}

}  // namespace

double choose_block(KernelOp& op, const Hardware& hardware, int64_t largest_depth) {
  constexpr int kWidthsTried = 2;
  const Accelerator& accelerator = *hardware.accelerator;
  const Extent& micro = accelerator.micro_block;
  Shape depths = lengths_for(op.size.depth, kBrickDepth, largest_depth);
  // Only a block that has all the channels may end inside a brick.
  if (depths[0] >= op.size.depth) depths[0] = round_up(op.size.depth, micro.depth * accelerator.cores);
  const Shape heights = lengths_for(op.size.height, micro.height, kLargestBlock.height);
  const Shape widths = lengths_for(op.size.width, micro.width, kLargestBlock.width);

  KernelOp tried = op;
  double least = HUGE_VAL;
  for (const bool part_kernel : {false, true}) {
    if (part_kernel && op.function != Function::conv) break;
    tried.part_kernel = part_kernel;
    for (const int64_t depth : depths) {
      for (const int64_t height : heights) {
        for (int fitted = 0; const int64_t width : widths) {
          tried.block = {height, width, depth};
          if (!lay_out_shram(tried, accelerator)) continue;
          if (const double cycles = cycles_of(tried, hardware); cycles < least) {
            least = cycles;
            op = tried;
          }
          if (++fitted == kWidthsTried) break;
        }
      }
    }
  }
  if (least == HUGE_VAL) fail("no block of a {} fits in SHRAM", name_of(op));
  return least;
}

}  // namespace tosakit::npu
