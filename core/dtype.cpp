#include "core/dtype.h"

#include <iterator>
#include <limits>

#include "core/text.h"

namespace tosakit {

FloatFormat float_format(DType type) {
  return visit_storage(value_type(type), []<class T>(T) -> FloatFormat {
    if constexpr (std::is_arithmetic_v<T>) {
      using Limits = std::numeric_limits<T>;
      return {Limits::digits - 1, static_cast<double>(Limits::min()), static_cast<double>(Limits::max())};
    } else if constexpr (requires { T::kFractionBits; }) {
      return {T::kFractionBits, static_cast<float>(T::from_bits(1U << T::kFractionBits)),
              static_cast<float>(T::from_bits(T::kMaxFinite))};
    } else {
      return std::is_same_v<T, MxInt8> ? FloatFormat{0, 1.0 / 64, 127.0 / 64}
                                       : FloatFormat{0, 0x1p-127, 0x1p127};
    }
  });
}

std::string_view name_of(DType type) {
  static constexpr std::string_view kNames[] = {
      "unknown", "bool",    "int4",    "int8",    "int16",   "int32",   "int48",    "fp32",  "fp16",  "bf16",
      "shape",   "fp8e4m3", "fp8e5m2", "fp6e2m3", "fp6e3m2", "fp4e2m1", "fp8ue8m0", "int64", "mxint8"};
  switch (type) {
    case DType::fp64: return "fp64";
    case DType::scaled_fp8e4m3: return "bs32_fp8ue8m0_fp8e4m3";
    case DType::scaled_fp8e5m2: return "bs32_fp8ue8m0_fp8e5m2";
    case DType::scaled_fp6e2m3: return "bs32_fp8ue8m0_fp6e2m3";
    case DType::scaled_fp6e3m2: return "bs32_fp8ue8m0_fp6e3m2";
    case DType::scaled_fp4e2m1: return "bs32_fp8ue8m0_fp4e2m1";
    case DType::scaled_mxint8: return "bs32_fp8ue8m0_mxint8";
    case DType::scaled_fp64: return "block-scaled fp64";
    default: break;
  }
  const auto index = static_cast<size_t>(type);
  return kNames[index < std::size(kNames) ? index : 0];
}

std::optional<DType> parse_dtype(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == name_of(DType::fp64)) return DType::fp64;
  for (const DType type : kSerializedTypes) {
    if (name_of(type) == lower) return type;
  }
  for (const DType type : kBlockScaledTypes) {
    if (name_of(type) == lower) return type;
  }
  return std::nullopt;
}

}  // namespace tosakit
