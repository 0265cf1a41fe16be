#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tosakit {

// The specification whose rules apply: 1.0, or the 1.1 draft as tosa-tools 2026.11 implements it.
enum class Edition : uint8_t { v1_0, v1_1 };

// A set of profiles and extensions.
using Features = uint32_t;

namespace feature {
inline constexpr Features kProInt = 1U << 0;
inline constexpr Features kProFp = 1U << 1;
inline constexpr Features kInt16 = 1U << 2;
inline constexpr Features kInt4 = 1U << 3;
inline constexpr Features kBf16 = 1U << 4;
inline constexpr Features kFp8E4M3 = 1U << 5;
inline constexpr Features kFp8E5M2 = 1U << 6;
inline constexpr Features kFft = 1U << 7;
inline constexpr Features kVariable = 1U << 8;
inline constexpr Features kControlFlow = 1U << 9;
inline constexpr Features kDynamic = 1U << 10;
inline constexpr Features kDoubleRound = 1U << 11;
inline constexpr Features kInexactRound = 1U << 12;
// The 1.1 draft's.
inline constexpr Features kInt64 = 1U << 13;
inline constexpr Features kShape = 1U << 14;
inline constexpr Features kArgmin = 1U << 15;
inline constexpr Features kMxCommon = 1U << 16;
inline constexpr Features kMxFp4E2M1 = 1U << 17;
inline constexpr Features kMxFp6E2M3 = 1U << 18;
inline constexpr Features kMxFp6E3M2 = 1U << 19;
inline constexpr Features kMxFp8E4M3 = 1U << 20;
inline constexpr Features kMxFp8E5M2 = 1U << 21;
inline constexpr Features kMxInt8 = 1U << 22;
inline constexpr Features kMxConv = 1U << 23;

inline constexpr Features kProfiles = kProInt | kProFp;
inline constexpr Features kAll = 2 * kMxConv - 1;
inline constexpr Features kExtensions = kAll & ~kProfiles;
}  // namespace feature

// The specification's names, such as "PRO-INT and EXT-VARIABLE".
std::string feature_names(Features features, std::string_view separator);

// Takes "EXT-INT16", "tosa-ext-int16" or "int16", in either case.
std::optional<Features> parse_feature(std::string_view name);

// What an implementation must have to support a type row.
struct Support {
  Features all_of = 0;
  Features one_of = 0;

  [[nodiscard]] constexpr bool met_by(Features features) const {
    return (features & all_of) == all_of && (one_of == 0 || (features & one_of) != 0);
  }
};

std::string to_string(const Support& support);

struct Level {
  std::string_view name;
  int64_t max_rank;
  int64_t max_kernel;
  int64_t max_stride;
  int64_t max_scale;
  int64_t max_log2_size;
  int64_t max_nesting;
  int64_t max_tensor_list_size;
  int64_t max_shape_len;
};

inline constexpr Level kLevelNone{"NONE", 32, INT32_MAX, INT32_MAX, 2048, 63, 256, 256, 64};
inline constexpr Level kLevel8K{"EIGHTK", 6, 8192, 8192, 256, 31, 6, 64, 16};

// Takes "NONE", "EIGHTK" or "8K", in either case.
std::optional<Level> parse_level(std::string_view name);

}  // namespace tosakit
