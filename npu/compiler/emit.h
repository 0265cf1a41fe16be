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

// The commands of a final schedule.
std::vector<uint32_t> emit(const Schedule& schedule, const Hardware& hardware, ConstantPool& constants);

// By the cycle model, when each job starts to lengthen the stream, and then when the last has ended.
Shape time_jobs(const Schedule& schedule, const Hardware& hardware);

}  // namespace tosakit::npu
