#pragma once

#include "npu/isa/operation.h"

// How an operation's blocks use the NPU's own memory. From the bottom, SHRAM holds the output buffer, the IFM
// buffers, the accumulators and the tables.
namespace tosakit::npu {

inline constexpr int64_t kBankSize = 1024;
inline constexpr int kOutputBanks = 2;
inline constexpr int kTableBanks = 2;
inline constexpr int64_t kTableSlotSize = 256;

// The largest part of a kernel that is applied in one pass, in IFM positions a side.
inline int64_t sub_kernel_span(const KernelOp& op) { return op.small_sub_kernels ? 4 : 8; }

// The part of the IFM that is buffered at one time.
Extent ifm_block(const KernelOp& op, const Accelerator& accelerator);

struct BankNeeds {
  int ifm;  // IFM2 needs as many.
  int accumulators;
};

// For double buffers, rounded up to `granules`.
BankNeeds bank_needs(const KernelOp& op, const Accelerator& accelerator, const Granules& granules);

// The bank after the last that buffers may use. The smallest parts lend the tables' banks to operations
// that use no table.
int buffer_limit(const KernelOp& op, const Accelerator& accelerator);

// The SHRAM addresses of all tables, and of the one that an operation uses, if any.
ByteRange table_page(const Accelerator& accelerator);
ByteRange table_range(const KernelOp& op, const Accelerator& accelerator);

}  // namespace tosakit::npu
