#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "core/mx_float.h"

namespace tosakit {

// Added to a type's number, it gives the block-scaled type with such values.
inline constexpr uint32_t kBlockScaledFlag = 0x100;

// Element types, numbered as in a .tosa file. No file holds fp64: precise mode computes in it. A file spells
// a block-scaled type out, as the types of its values and scales.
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
  fp6e2m3,  // This and all below are the 1.1 draft's.
  fp6e3m2,
  fp4e2m1,
  fp8ue8m0,
  int64,
  mxint8,
  fp64 = 99,
  scaled_fp8e4m3 = kBlockScaledFlag + fp8e4m3,
  scaled_fp8e5m2,
  scaled_fp6e2m3,
  scaled_fp6e3m2,
  scaled_fp4e2m1,
  scaled_mxint8 = kBlockScaledFlag + mxint8,
  scaled_fp64 = kBlockScaledFlag + fp64,
};

inline constexpr DType kSerializedTypes[] = {
    DType::boolean, DType::int4,    DType::int8,    DType::int16,    DType::int32,   DType::int48,
    DType::fp32,    DType::fp16,    DType::bf16,    DType::shape,    DType::fp8e4m3, DType::fp8e5m2,
    DType::fp6e2m3, DType::fp6e3m2, DType::fp4e2m1, DType::fp8ue8m0, DType::int64,   DType::mxint8,
};

inline constexpr DType kBlockScaledTypes[] = {DType::scaled_fp8e4m3, DType::scaled_fp8e5m2,
                                              DType::scaled_fp6e2m3, DType::scaled_fp6e3m2,
                                              DType::scaled_fp4e2m1, DType::scaled_mxint8};

// In a block-scaled tensor, this many neighbours along the last axis share one fp8ue8m0 scale.
inline constexpr int64_t kBlockLength = 32;

constexpr bool is_block_scaled(DType type) { return (static_cast<uint32_t>(type) & kBlockScaledFlag) != 0; }
constexpr DType block_scaled(DType values) { return DType{static_cast<uint32_t>(values) | kBlockScaledFlag}; }
// The type of a block-scaled type's values; any other type itself.
constexpr DType value_type(DType type) { return DType{static_cast<uint32_t>(type) & ~kBlockScaledFlag}; }

// Calls `visitor` with a zero of the C++ type that stores one element. Bool is stored as 0 or 1, and
// int4 and int48 sign-extended.
template <class Visitor>
constexpr auto visit_storage(DType type, Visitor&& visitor) {
  switch (type) {
    case DType::int16: return visitor(int16_t{});
    case DType::int32: return visitor(int32_t{});
    case DType::int48:
    case DType::int64:
    case DType::shape: return visitor(int64_t{});
    case DType::fp8e4m3: return visitor(Fp8E4M3{});
    case DType::fp8e5m2: return visitor(Fp8E5M2{});
    case DType::fp16: return visitor(Half{});
    case DType::bf16: return visitor(BFloat16{});
    case DType::fp32: return visitor(float{});
    case DType::fp64: return visitor(double{});
    case DType::fp6e2m3: return visitor(Fp6E2M3{});
    case DType::fp6e3m2: return visitor(Fp6E3M2{});
    case DType::fp4e2m1: return visitor(Fp4E2M1{});
    case DType::fp8ue8m0: return visitor(Fp8UE8M0{});
    case DType::mxint8: return visitor(MxInt8{});
    case DType::scaled_fp8e4m3: return visitor(Scaled<Fp8E4M3>{});
    case DType::scaled_fp8e5m2: return visitor(Scaled<Fp8E5M2>{});
    case DType::scaled_fp6e2m3: return visitor(Scaled<Fp6E2M3>{});
    case DType::scaled_fp6e3m2: return visitor(Scaled<Fp6E3M2>{});
    case DType::scaled_fp4e2m1: return visitor(Scaled<Fp4E2M1>{});
    case DType::scaled_mxint8: return visitor(Scaled<MxInt8>{});
    case DType::scaled_fp64: return visitor(Scaled<double, double>{});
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

// The types that only the MX extensions have.
constexpr bool is_mx(DType type) {
  return is_block_scaled(type) || (type >= DType::fp6e2m3 && type <= DType::mxint8 && type != DType::int64);
}

// What precise mode stores the type as.
constexpr DType precise_type(DType type) {
  if (is_block_scaled(type)) return DType::scaled_fp64;
  return is_float(type) ? DType::fp64 : type;
}

// Of a block-scaled type, that of its values.
constexpr int bit_width(DType type) {
  type = value_type(type);
  if (type == DType::fp4e2m1) return 4;
  if (type == DType::fp6e2m3 || type == DType::fp6e3m2) return 6;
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
  if (!as_unsigned && type != DType::boolean) return {-max - 1, max};
  return {0, max == INT64_MAX ? max : 2 * max + 1};
}

// What the specification's precision rules need to know of a float type.
struct FloatFormat {
  int fraction_bits;
  double normal_min;
  double normal_max;
};

// Of a block-scaled type, that of its values.
FloatFormat float_format(DType type);

// Lower-case names, such as "int8", "bool" and "bs32_fp8ue8m0_fp4e2m1".
std::string_view name_of(DType type);
// Accepts either case.
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace tosakit
