#include "npu/isa/shram.h"

#include <algorithm>

#include "core/shape.h"

namespace tosakit::npu {
namespace {

int64_t ifm_block_depth(const KernelOp& op) {
  if (!op.sums_depth()) return op.block.depth;
  if (op.ifm.type.size == 2) return round_up<int64_t>(std::min<int64_t>(op.ifm_depth, 16), 4);
  return round_up<int64_t>(std::min<int64_t>(op.ifm_depth, op.part_kernel ? 16 : 32), 8);
}

int banks_for(int64_t bytes, int granule) {
  return static_cast<int>(round_up<int64_t>(2 * divide_up(bytes, kBankSize), granule));
}

}  // namespace

Extent ifm_block(const KernelOp& op, const Accelerator& accelerator) {
  const auto along = [&](const KernelAxis& axis, int64_t outputs, int64_t micro) {
    const int64_t inputs = (outputs - 1) * axis.stride + std::min(axis.span, sub_kernel_span(op));
    if (op.upscale == Upscale::none) return round_up(inputs, micro);
    return round_up(divide_up<int64_t>(inputs + (op.upscale == Upscale::nearest ? 1 : 0), 2), micro);
  };
  return {along(op.y, op.block.height, accelerator.micro_block.height),
          along(op.x, op.block.width, accelerator.micro_block.width), ifm_block_depth(op)};
}

BankNeeds bank_needs(const KernelOp& op, const Accelerator& accelerator, const Granules& granules) {
  const Extent input = ifm_block(op, accelerator);
  const int ifm = banks_for(input.area() * round_up<int64_t>(input.depth * op.ifm.type.size, 8),
                            op.ifm.type.size == 4 ? granules.ifm32 : granules.ifm);
  if (op.is_elementwise()) return {ifm, 0};
  const int64_t rows = op.size.height == 1 && op.y.span == 1 ? 1 : op.block.height;
  const int64_t sums = rows * op.block.width * round_up<int64_t>(op.block.depth, 8);
  return {ifm, op.accumulator == AccumulatorType::int40 ? banks_for(sums * 5, granules.accumulator40)
                                                        : banks_for(sums * 4, granules.accumulator32)};
}

int buffer_limit(const KernelOp& op, const Accelerator& accelerator) {
  const bool lends_tables = accelerator.banks <= 16 && op.activation != Activation::table;
  return accelerator.banks - (lends_tables ? 0 : kTableBanks);
}

ByteRange table_page(const Accelerator& accelerator) {
  return {(accelerator.banks - kTableBanks) * kBankSize, kTableBanks * kBankSize};
}

ByteRange table_range(const KernelOp& op, const Accelerator& accelerator) {
  if (op.activation != Activation::table) return {};
  // 16-bit indices interpolate between 512 entries of 4 bytes.
  return {table_page(accelerator).begin + op.table * kTableSlotSize,
          op.clip_type().size == 1 ? 256 * op.ofm.type.size : 512 * 4};
}

}  // namespace tosakit::npu
