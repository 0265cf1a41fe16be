// The constants of the compressed weight format, for its encoder and its decoder.
#pragma once

#include <cstdint>

namespace tosakit::npu::weight_format {

constexpr uint32_t kCodes = 512;
constexpr uint32_t kLargestIndexDivisor = 5;
constexpr uint32_t kFixedWidth = 7;
constexpr uint32_t kLargestRunDivisor = 3;
constexpr uint32_t kNoRuns = 6;
constexpr uint32_t kFiller = 7;
constexpr int kRoundSize = 12;

}  // namespace tosakit::npu::weight_format
