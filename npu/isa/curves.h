#pragma once

#include <cstdint>

// The built-in activation functions. Their input counts in units of 1/12288, and their result in 1/32768.
namespace tosakit::npu {

int64_t sigmoid16(int64_t value);
int64_t tanh16(int64_t value);

}  // namespace tosakit::npu
