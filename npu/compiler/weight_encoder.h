#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tosakit::npu {

// Compresses weights in -255..255 that are already in the stream's order. The size is a multiple of 16.
std::vector<std::byte> encode_weights(std::span<const int16_t> weights);

// Roughly the bytes that these weights come to, in any order, with so many more zeros among them.
int64_t estimate_encoded_bytes(std::span<const int16_t> weights, int64_t padding);

}  // namespace tosakit::npu
