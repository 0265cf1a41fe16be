#pragma once

#include <cstddef>
#include <cstring>

#include "npu/isa/operation.h"

namespace tosakit::npu {

// One output channel's bias and scale: 40, 32 and 6 bits, packed.
struct ScaleRecord {
  static constexpr int64_t kSize = 10;

  int64_t bias = 0;
  Scale scale;

  static ScaleRecord read(const std::byte* bytes) {
    ScaleRecord record;
    std::memcpy(&record.bias, bytes, 5);
    record.bias = record.bias << 24 >> 24;
    std::memcpy(&record.scale.multiplier, bytes + 5, 4);
    record.scale.shift = static_cast<int>(bytes[9]) & 63;
    return record;
  }

  void write(std::byte* bytes) const {
    std::memcpy(bytes, &bias, 5);
    std::memcpy(bytes + 5, &scale.multiplier, 4);
    bytes[9] = static_cast<std::byte>(scale.shift);
  }
};

}  // namespace tosakit::npu
