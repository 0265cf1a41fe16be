#include "core/shape.h"

#include "core/text.h"

namespace tosakit {

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dimension : shape) {
    if (dimension < 1) return 0;
    if (__builtin_mul_overflow(count, dimension, &count)) count = INT64_MAX;
  }
  return count;
}

Shape dense_strides(std::span<const int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Shape index_at(std::span<const int64_t> shape, int64_t offset) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  return index;
}

std::string to_string(std::span<const int64_t> shape) { return text("[{}]", join(shape)); }

}  // namespace tosakit
