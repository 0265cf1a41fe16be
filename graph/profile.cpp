#include "graph/profile.h"

#include <iterator>
#include <vector>

#include "core/text.h"

namespace tosakit {
namespace {

// In the order of the bits.
constexpr std::string_view kFeatureNames[] = {
    "PRO-INT",        "PRO-FP",          "EXT-INT16",        "EXT-INT4",       "EXT-BF16",
    "EXT-FP8E4M3",    "EXT-FP8E5M2",     "EXT-FFT",          "EXT-VARIABLE",   "EXT-CONTROLFLOW",
    "EXT-DYNAMIC",    "EXT-DOUBLEROUND", "EXT-INEXACTROUND", "EXT-INT64",      "EXT-SHAPE",
    "EXT-ARGMIN",     "EXT-MX-COMMON",   "EXT-MX-FP4E2M1",   "EXT-MX-FP6E2M3", "EXT-MX-FP6E3M2",
    "EXT-MX-FP8E4M3", "EXT-MX-FP8E5M2",  "EXT-MX-INT8",      "EXT-MXFP-CONV"};

}  // namespace

std::string feature_names(Features features, std::string_view separator) {
  std::vector<std::string_view> names;
  for (size_t bit = 0; bit < std::size(kFeatureNames); ++bit) {
    if ((features >> bit & 1) != 0) names.push_back(kFeatureNames[bit]);
  }
  return join(names, separator);
}

std::optional<Features> parse_feature(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (size_t bit = 0; bit < std::size(kFeatureNames); ++bit) {
    const std::string full = lower_case(kFeatureNames[bit]);
    if (wanted == full || wanted == "tosa-" + full || wanted == full.substr(full.find('-') + 1))
      return 1U << bit;
  }
  return std::nullopt;
}

std::string to_string(const Support& support) {
  const char* const both = support.all_of != 0 && support.one_of != 0 ? ", with " : "";
  return feature_names(support.all_of, " and ") + both + feature_names(support.one_of, " or ");
}

std::optional<Level> parse_level(std::string_view name) {
  const std::string wanted = lower_case(name);
  if (wanted == "none") return kLevelNone;
  if (wanted == "eightk" || wanted == "8k") return kLevel8K;
  return std::nullopt;
}

}  // namespace tosakit
