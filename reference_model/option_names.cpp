#include "reference_model/option_names.h"

#include <algorithm>

namespace tosakit {

Target target_named(std::string_view name) {
  if (name == "tuned") return best_target();
  const std::vector<Target> targets = supported_targets();
  for (const Target target : targets) {
    if (name_of(target) == name) return target;
  }
  fail("'{}' is not one of tuned, {}", name,
       join(targets, ", ", [](Target target) { return name_of(target); }));
}

Level level_named(std::string_view name) {
  const std::optional<Level> level = parse_level(name);
  if (!level) fail("'{}' is neither NONE nor EIGHTK", name);
  return *level;
}

Features features_named(std::string_view name, Features among) {
  const std::string word = lower_case(name);
  const Features named = word == "all" ? among : parse_feature(name).value_or(0) & among;
  if (named == 0 && word != "none")
    fail("'{}' is not one of {}, all, none", name, feature_names(among, ", "));
  return named;
}

size_t position_among(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(name), lower_case);
  if (found == names.end()) fail("'{}' is not one of {}", name, join(names));
  return found - names.begin();
}

}  // namespace tosakit
