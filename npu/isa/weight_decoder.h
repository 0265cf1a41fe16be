#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tosakit::npu {

// Expands compressed weights, which stay in the stream's order. Throws VerdictError if the bytes are
// corrupt, or do not hold exactly `count` weights.
std::vector<int16_t> decode_weights(std::span<const std::byte> bytes, size_t count);

}  // namespace tosakit::npu
