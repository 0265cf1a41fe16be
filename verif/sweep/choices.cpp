#include "verif/sweep/choices.h"

#include "graph/declaration.h"

namespace tosakit::verif {

std::string built_in_system_names() {
  return join(built_in_systems(), ", ", [](const auto& entry) { return entry.first; });
}

System system_named(const std::string& name) {
  const BuiltInSystems systems = built_in_systems();
  if (!systems.contains(name)) fail("'{}' is not one of {}", name, built_in_system_names());
  return systems.at(name);
}

void expect_operator_name(const std::string& name) {
  if (parse_op(name) == Op::unknown && lower_case(name) != "graph") fail("'{}' is not known", name);
}

void expect_type_name(const std::string& name) {
  if (!parse_dtype(name)) fail("'{}' is not known", name);
}

void parse_test_type(const std::string& kind, bool& positive, bool& negative) {
  positive = kind == "positive" || kind == "both";
  negative = kind == "negative" || kind == "both";
  if (!positive && !negative) fail("'{}' is not one of positive, negative, both", kind);
}

std::string claim_flags(const JudgeOptions& judge) {
  std::string line;
  for (const auto& [name, half] :
       {std::pair("profile", feature::kProfiles), {"extension", feature::kExtensions}}) {
    const Features chosen = judge.features & half;
    if (chosen != half) line += text(" --{}={}", name, chosen == 0 ? "none" : feature_names(chosen, ","));
  }
  // Those two take lists, and would swallow a path that came straight after them.
  if (judge.features != feature::kAll || judge.level.name != kLevelNone.name)
    line += text(" --level={}", judge.level.name);
  return line;
}

}  // namespace tosakit::verif
