#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "npu/isa/accelerator.h"

namespace tosakit::npu {

enum class PayloadFormat : uint8_t { cop1, cop2 };

// What the Ethos-U driver is given: a command stream, and the hardware that it is for.
struct Payload {
  const Accelerator* accelerator = nullptr;
  std::vector<uint32_t> words;
  PayloadFormat format = PayloadFormat::cop1;
  // Only COP2 records these.
  bool separate_io = false;  // Inputs and outputs have regions of their own.
  uint64_t fast_memory_size = 0;
};

// Both throw VerdictError.
Payload parse_payload(std::span<const std::byte> bytes);
std::vector<std::byte> write_payload(const Payload& payload);

}  // namespace tosakit::npu
