#include "core/rule.h"

namespace tosakit {

std::span<const RuleInfo> all_rules() {
  static constexpr RuleInfo kRules[] = {
#define RULE(name, kind, meaning) {Rule::name, RuleKind::kind, #name, meaning},
#include "core/rules.def"
#undef RULE
  };
  return kRules;
}

std::string_view name_of(RuleKind kind) {
  constexpr std::string_view kNames[] = {"ERROR_IF", "REQUIRE", "LEVEL_CHECK"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace tosakit
