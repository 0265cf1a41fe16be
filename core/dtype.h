#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "core/narrow_float.h"

namespace tosakit {

// Element types, numbered as in a .tosa file. No file holds fp64: precise mode computes in it.
enum class DType : uint32_t {
  unknown,
  boolean,
  int4,
  int8,
  int16,
  int32,
  int48,
  fp32,
  fp16,
  bf16,
  shape,
  fp8e4m3,
  fp8e5m2,
  fp64 = 99,
};

inline constexpr DType kSerializedTypes[] = {
    DType::boolean, DType::int4, DType::int8, DType::int16, DType::int32,   DType::int48,
    DType::fp32,    DType::fp16, DType::bf16, DType::shape, DType::fp8e4m3, DType::fp8e5m2,
};

// Calls `visitor` with a zero of the C++ type that stores one element. Bool is stored as 0 or 1, and
// int4 and int48 sign-extended.
template <class Visitor>
constexpr auto visit_storage(DType type, Visitor&& visitor) {
  switch (type) {
    case DType::int16: return visitor(int16_t{});
    case DType::int32: return visitor(int32_t{});
    case DType::int48:
    case DType::shape: return visitor(int64_t{});
    case DType::fp8e4m3: return visitor(Fp8E4M3{});
    case DType::fp8e5m2: return visitor(Fp8E5M2{});
    case DType::fp16: return visitor(Half{});
    case DType::bf16: return visitor(BFloat16{});
    case DType::fp32: return visitor(float{});
    case DType::fp64: return visitor(double{});
    default: return visitor(int8_t{});
  }
}

// Bytes that one element takes in memory.
constexpr size_t element_size(DType type) {
  return visit_storage(type, [](auto zero) { return sizeof(zero); });
}

constexpr bool is_float(DType type) {
  return visit_storage(type, [](auto zero) { return !std::is_integral_v<decltype(zero)>; });
}

// A float type that is computed by widening to fp32.
constexpr bool is_narrow_float(DType type) { return is_float(type) && element_size(type) < sizeof(float); }

constexpr int bit_width(DType type) {
  if (type == DType::boolean) return 1;
  if (type == DType::int4) return 4;
  if (type == DType::int48) return 48;
  return static_cast<int>(8 * element_size(type));
}

struct IntegerRange {
  int64_t min;
  int64_t max;

  [[nodiscard]] constexpr bool contains(int64_t value) const { return value >= min && value <= max; }
};

// The values that the bits of an integer or bool type can hold.
constexpr IntegerRange range_of(DType type, bool as_unsigned = false) {
  const auto max = static_cast<int64_t>((uint64_t{1} << (bit_width(type) - 1)) - 1);
  return as_unsigned || type == DType::boolean ? IntegerRange{0, 2 * max + 1} : IntegerRange{-max - 1, max};
}

// What the specification's precision rules need to know of a float type.
struct FloatFormat {
  int fraction_bits;
  double normal_min;
  double normal_max;
};

FloatFormat float_format(DType type);

// Lower-case names, such as "int8" and "bool".
std::string_view name_of(DType type);
// Accepts either case.
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace tosakit
