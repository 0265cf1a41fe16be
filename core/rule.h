#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tosakit {

// A named ERROR_IF, REQUIRE or LEVEL_CHECK.
enum class Rule : uint8_t {
#define RULE(name, kind, meaning) name,
#include "core/rules.def"
#undef RULE
};

enum class RuleKind : uint8_t { error_if, require, level_check };

struct RuleInfo {
  Rule rule;
  RuleKind kind;
  std::string_view name;
  std::string_view meaning;
};

std::span<const RuleInfo> all_rules();
inline const RuleInfo& info(Rule rule) { return all_rules()[static_cast<size_t>(rule)]; }

// The specification's word for the kind, such as "ERROR_IF".
std::string_view name_of(RuleKind kind);

}  // namespace tosakit
