#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tosakit {

using Shape = std::vector<int64_t>;

// Saturates at INT64_MAX. It is 0 if any dimension is below 1.
int64_t element_count(std::span<const int64_t> shape);

// The distance in elements between neighbours along each axis, in C order.
Shape dense_strides(std::span<const int64_t> shape);

// The coordinates of the element at a C-order offset.
Shape index_at(std::span<const int64_t> shape, int64_t offset);

// Such as "[1, 4, 4, 8]".
std::string to_string(std::span<const int64_t> shape);

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

// `divisor` must be positive.
constexpr int64_t divide_floor(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace tosakit
