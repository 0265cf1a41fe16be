#include "core/dtype.h"

#include <iterator>
#include <limits>

#include "core/text.h"

namespace tosakit {

FloatFormat float_format(DType type) {
  return visit_storage(type, []<class T>(T) -> FloatFormat {
    if constexpr (std::is_arithmetic_v<T>) {
      using Limits = std::numeric_limits<T>;
      return {Limits::digits - 1, static_cast<double>(Limits::min()), static_cast<double>(Limits::max())};
    } else {
      return {T::kFractionBits, static_cast<float>(T::from_bits(1U << T::kFractionBits)),
              static_cast<float>(T::from_bits(T::kMaxFinite))};
    }
  });
}

std::string_view name_of(DType type) {
  constexpr std::string_view kNames[] = {"unknown", "bool", "int4", "int8",  "int16",   "int32",  "int48",
                                         "fp32",    "fp16", "bf16", "shape", "fp8e4m3", "fp8e5m2"};
  if (type == DType::fp64) return "fp64";
  const auto index = static_cast<size_t>(type);
  return kNames[index < std::size(kNames) ? index : 0];
}

std::optional<DType> parse_dtype(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == name_of(DType::fp64)) return DType::fp64;
  for (const DType type : kSerializedTypes) {
    if (name_of(type) == lower) return type;
  }
  return std::nullopt;
}

}  // namespace tosakit
