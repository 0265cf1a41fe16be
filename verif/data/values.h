#pragma once

#include <span>
#include <vector>

#include "core/tensor.h"
#include "verif/data/random.h"

// Test data that knows nothing of the operator that will read it. `like` gives the type and the shape.
namespace tosakit::verif {

// No double is INT64_MAX, so the next one up stands for it.
template <class Number>
int64_t as_integer(Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (value >= 0x1p63) return INT64_MAX;
  }
  return static_cast<int64_t>(value);
}

// `value_at(offset)` is called in order. Floats round to nearest, and integers keep their low bits.
template <class ValueAt>
Tensor tabulate(const Tensor& like, const ValueAt& value_at) {
  Tensor tensor = Tensor::uninitialized(like.type(), like.shape());
  if (is_mx(like.type())) {
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, static_cast<double>(value_at(i)));
    return tensor;
  }
  visit_storage(like.type(), [&]<class T>(T) {
    [[maybe_unused]] T* elements = tensor.mutable_data<T>();
    for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
      if constexpr (std::is_integral_v<T>) {
        elements[i] = static_cast<T>(as_integer(value_at(i)));
      } else if constexpr (std::is_floating_point_v<T> || requires { T::kOverflow; }) {
        elements[i] = round_to<T>(static_cast<double>(value_at(i)));
      }
    }
  });
  return tensor;
}

// The lowest and highest finite values.
std::pair<double, double> limits_of(DType type, bool as_unsigned = false);

// Both ends are included, where the type can hold them.
Tensor uniform_values(const Tensor& like, double low, double high, Random& random);

// Narrow integers are uniform, and wide ones have any number of bits. Floats have either sign and a
// magnitude from 2^-`spread` to 2^`spread`, as far as the type's normal range allows.
Tensor scattered_values(const Tensor& like, int spread, Random& random);

// Consecutive bit patterns.
Tensor counted_values(const Tensor& like, int64_t first);

// The ends of the type, its infinities and NaN, and the values where conversions tie or overflow.
std::vector<double> special_values(DType type);

// Small whole numbers, whose sums and products are exact in any order, with infinities and NaN in about one
// of `rarity` places.
Tensor tame_special_values(const Tensor& like, int64_t rarity, Random& random);

}  // namespace tosakit::verif
