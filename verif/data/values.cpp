#include "verif/data/values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/math.h"

namespace tosakit::verif {

using math::kInfinity;
using math::kNan;

std::pair<double, double> limits_of(DType type, bool as_unsigned) {
  if (is_float(type)) return {-float_format(type).normal_max, float_format(type).normal_max};
  if (type == DType::int4) return {-7, 7};  // The specification leaves out -8, to keep weights symmetric.
  const IntegerRange range = range_of(type == DType::shape ? DType::int32 : type, as_unsigned);
  return {static_cast<double>(range.min), static_cast<double>(range.max)};
}

Tensor uniform_values(const Tensor& like, double low, double high, Random& random) {
  const auto [lowest, highest] = limits_of(like.type());
  low = std::clamp(low, lowest, highest);
  high = std::clamp(high, low, highest);
  if (is_float(like.type())) return tabulate(like, [&](int64_t) { return random.real(low, high); });
  const auto first = as_integer(std::ceil(low));
  const int64_t last = std::max(first, as_integer(std::floor(high)));
  return tabulate(like, [&](int64_t) { return random.between(first, last); });
}

Tensor scattered_values(const Tensor& like, int spread, Random& random) {
  const int width = bit_width(like.type());
  if (!is_float(like.type())) {
    if (width <= 16) return uniform_values(like, -kInfinity, kInfinity, random);
    return tabulate(like, [&](int64_t) {
      const int64_t unused_bits = 64 - random.between(2, width);
      return static_cast<int64_t>(random.bits()) >> unused_bits;
    });
  }
  const FloatFormat format = float_format(like.type());
  const int lowest = std::max(-spread, std::ilogb(format.normal_min));
  const int highest = std::min(spread, std::ilogb(format.normal_max)) - 1;
  return tabulate(like, [&](int64_t) {
    constexpr uint64_t kSignAndFraction = ~(uint64_t{0x7ff} << 52);
    const auto exponent = static_cast<uint64_t>(1023 + random.between(lowest, highest));
    return std::bit_cast<double>((random.bits() & kSignAndFraction) | exponent << 52);
  });
}

Tensor counted_values(const Tensor& like, int64_t first) {
  const size_t size = element_size(like.type());
  const int unused_bits = 64 - bit_width(like.type());
  Tensor tensor = Tensor::uninitialized(like.type(), like.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t extended = ((first + i) << unused_bits) >> unused_bits;
    // Only integers are stored with their sign extended.
    const bool is_bits = like.type() == DType::boolean || is_float(like.type());
    const int64_t pattern = is_bits ? static_cast<int64_t>(extended & (UINT64_MAX >> unused_bits)) : extended;
    std::memcpy(tensor.mutable_data() + i * size, &pattern, size);
  }
  return tensor;
}

std::vector<double> special_values(DType type) {
  const auto [lowest, highest] = limits_of(type);
  if (type == DType::boolean) return {0, 1};
  std::vector<double> values = {0, lowest, highest};
  std::vector<double> magnitudes = {1, 2, 3, 127, 128, 255, 256, 32767, 32768, 65535, 65536};
  if (is_float(type)) {
    const FloatFormat format = float_format(type);
    const double epsilon = std::ldexp(1.0, -format.fraction_bits);
    values.insert(values.end(), {-0.0, kNan});
    if (type != DType::fp8e4m3) values.insert(values.end(), {kInfinity, -kInfinity});
    // Ties of integers, then the edges of fp8e4m3, fp8e5m2, fp16 and int32.
    magnitudes = {1,   0.5, 1.5,   2.5,   127.5, 128.5, 32767.5, 448,
                  480, 464, 57344, 61440, 65504, 65520, 0x1p31,  0x1p-9};
    magnitudes.insert(magnitudes.end(), {1 + epsilon, format.normal_min, format.normal_min * epsilon});
  } else {
    values.insert(values.end(), {lowest + 1, highest - 1});
    magnitudes.push_back(0x1p24 + 1);  // The first integer that fp32 lacks.
    if (type == DType::int64) magnitudes.insert(magnitudes.end(), {0x1p31, 0x1p32, 0x1p32 + 1, 0x1p62});
  }
  for (const double magnitude : magnitudes) {
    if (magnitude < highest) values.insert(values.end(), {magnitude, -magnitude});
  }
  return values;
}

Tensor tame_special_values(const Tensor& like, int64_t rarity, Random& random) {
  const double infinity = like.type() == DType::fp8e4m3 ? 0 : kInfinity;
  const double rare[] = {infinity, -infinity, kNan, 0, -0.0};
  return tabulate(like,
                  [&](int64_t) { return random.one_in(rarity) ? random.pick(rare) : random.small(1, 2); });
}

}  // namespace tosakit::verif
