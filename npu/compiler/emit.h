#pragma once

#include <unordered_map>

#include "npu/compiler/schedule.h"

namespace tosakit::npu {

// Region 0. Equal constants are stored once, and each starts at a multiple of 16.
class ConstantPool {
 public:
  int64_t add(std::span<const std::byte> constant);
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
  std::unordered_multimap<size_t, ByteRange> by_hash_;
};

// The commands of a schedule whose areas all have their addresses.
std::vector<uint32_t> emit(const Program& program, const Schedule& schedule, const Accelerator& accelerator,
                           ConstantPool& constants);

}  // namespace tosakit::npu
