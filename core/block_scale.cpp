#include "core/block_scale.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/verdict.h"

namespace tosakit {
namespace {

// A value and its scale have the same size.
size_t half_size(DType scaled) { return element_size(scaled) / 2; }

// `kSize` is that of a value.
template <size_t kSize>
void copy_halves(const std::byte* source, size_t source_step, int64_t repeats, std::byte* target,
                 size_t target_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t repeat = 0; repeat < repeats; ++repeat, target += target_step * kSize)
      std::memcpy(target, source + i * source_step * kSize, kSize);
  }
}

auto half_copier(DType scaled) {
  return half_size(scaled) == 1 ? copy_halves<1> : copy_halves<sizeof(double)>;
}

// Magnitudes above this round to more than the type's largest value.
double rounding_limit(DType values) {
  const FloatFormat format = float_format(values);
  const int last_place = values == DType::mxint8 ? -6 : std::ilogb(format.normal_max) - format.fraction_bits;
  return format.normal_max + std::ldexp(0.5, last_place);
}

double scale_for(double largest, DType values, double limit) {
  if (!std::isfinite(largest)) return std::numeric_limits<double>::quiet_NaN();
  int exponent = -Fp8UE8M0::kBias;
  if (largest > 0) {
    exponent = std::ilogb(largest) - std::ilogb(limit);
    // Only fp8e4m3's largest value is even, so that the limit itself rounds down.
    const double reach = std::ldexp(limit, exponent);
    exponent += largest > reach || (largest == reach && values != DType::fp8e4m3) ? 1 : 0;
  }
  return std::ldexp(1.0, std::clamp(exponent, -Fp8UE8M0::kBias, Fp8UE8M0::kBias));
}

// Calls `task(offset, values)` with a tensor's elements, a cache's worth of whole blocks at a time.
void for_each_piece(const Tensor& floats, FunctionRef<void(int64_t, std::span<double>)> task) {
  constexpr int64_t kPiece = 32 * kBlockLength;
  double piece[kPiece];
  for (int64_t offset = 0; offset < floats.size(); offset += kPiece) {
    const int64_t count = std::min(kPiece, floats.size() - offset);
    visit_storage(floats.type(), [&]<class T>(T) {
      for (int64_t i = 0; i < count; ++i) piece[i] = to_double(floats.data<T>()[offset + i]);
    });
    task(offset, std::span(piece, count));
  }
}

void store(std::span<const double> values, Tensor& floats, int64_t offset) {
  visit_storage(floats.type(), [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T>) {
      T* target = floats.mutable_data<T>() + offset;
      for (const double value : values) *target++ = round_to<T>(canonical(value));
    }
  });
}

}  // namespace

bool has_whole_blocks(const Shape& shape) { return !shape.empty() && shape.back() % kBlockLength == 0; }

Shape scale_shape(Shape values) {
  if (!values.empty()) values.back() /= kBlockLength;
  return values;
}

Tensor values_of(const Tensor& scaled) {
  Tensor values = Tensor::uninitialized(value_type(scaled.type()), scaled.shape());
  half_copier(scaled.type())(scaled.data(), 2, 1, values.mutable_data(), 1, values.size());
  return values;
}

Tensor scales_of(const Tensor& scaled) {
  Tensor scales = Tensor::uninitialized(scaled.type() == DType::scaled_fp64 ? DType::fp64 : DType::fp8ue8m0,
                                        scale_shape(scaled.shape()));
  half_copier(scaled.type())(scaled.data() + half_size(scaled.type()), 2 * kBlockLength, 1,
                             scales.mutable_data(), 1, scales.size());
  return scales;
}

Tensor with_scales(const Tensor& values, const Tensor& scales) {
  if (!has_whole_blocks(values.shape()) || scales.size() != values.size() / kBlockLength ||
      (values.type() == DType::fp64) != (scales.type() == DType::fp64)) {
    fail("the values are {} and the scales {}, and each {} values along the last axis need one scale",
         describe(values), describe(scales), kBlockLength);
  }
  Tensor scaled = Tensor::uninitialized(block_scaled(values.type()), values.shape());
  const auto copy = half_copier(scaled.type());
  copy(values.data(), 1, 1, scaled.mutable_data(), 2, values.size());
  copy(scales.data(), 1, kBlockLength, scaled.mutable_data() + half_size(scaled.type()), 2, scales.size());
  return scaled;
}

Tensor scaled_in_blocks(const Tensor& floats, DType type, bool precise) {
  const double limit = rounding_limit(value_type(type));
  Tensor values = Tensor::uninitialized(precise ? DType::fp64 : value_type(type), floats.shape());
  Tensor scales = Tensor::uninitialized(precise ? DType::fp64 : DType::fp8ue8m0, scale_shape(floats.shape()));
  for_each_piece(floats, [&](int64_t offset, std::span<double> piece) {
    for (size_t first = 0; first + kBlockLength <= piece.size(); first += kBlockLength) {
      const std::span<double> block = piece.subspan(first, kBlockLength);
      double largest = 0;
      for (const double value : block) largest = value != value ? value : std::max(largest, std::abs(value));
      const double scale = scale_for(largest, value_type(type), limit);
      scales.set_real((offset + static_cast<int64_t>(first)) / kBlockLength, scale);
      for (double& value : block) value /= scale;
    }
    store(piece, values, offset);
  });
  return with_scales(values, scales);
}

Tensor converted_floats(const Tensor& floats, DType type) {
  if (is_block_scaled(type) && is_block_scaled(floats.type())) {
    return with_scales(
        converted_floats(values_of(floats), value_type(type)),
        converted_floats(scales_of(floats), type == DType::scaled_fp64 ? DType::fp64 : DType::fp8ue8m0));
  }
  Tensor result = Tensor::uninitialized(type, floats.shape());
  for_each_piece(floats, [&](int64_t offset, std::span<double> piece) { store(piece, result, offset); });
  return result;
}

}  // namespace tosakit
