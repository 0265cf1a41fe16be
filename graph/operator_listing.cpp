#include "graph/operator_listing.h"

#include <algorithm>

#include "core/text.h"
#include "graph/declaration.h"

namespace tosakit {
namespace {

// No declared name needs escaping.
std::string quote(std::string_view name) { return text("\"{}\"", name); }

std::string_view rule_name(Rule rule) { return info(rule).name; }

std::span<const DType> types_of(const OpDecl& decl, const TypeRow& row) {
  return std::span(row.types).first(decl.type_columns.size());
}

template <class Range>
std::string names_of(const Range& declared) {
  return join(declared, ", ", [](const auto& item) { return item.name; });
}

std::string operator_as_json(const OpDecl& decl) {
  const auto operand = [](const OperandDecl& item) {
    return text(R"({{"name": "{}", "min_rank": {}, "max_rank": {}, "constant": {}}})", item.name,
                item.rank.min, item.rank.max == RankRange::kUnbounded ? "null" : text("{}", item.rank.max),
                item.is_constant());
  };
  const auto type_row = [&](const TypeRow& row) {
    return text(R"({{"types": [{}], "needs": "{}"}})",
                join(types_of(decl, row), ", ", [](DType type) { return quote(name_of(type)); }),
                to_string(row.support));
  };
  return text(
      R"(  {{"name": "{}", "inputs": [{}], "outputs": [{}], "attributes": [{}], "type_columns": [{}], "type_rows": [{}], "rules": [{}]}})",
      decl.name, join(decl.inputs, ", ", operand), join(decl.outputs, ", ", operand),
      join(decl.attributes, ", ", [](const AttributeDecl& item) { return quote(item.name); }),
      join(decl.type_columns, ", ", quote), join(decl.type_rows, ", ", type_row),
      join(rules_of(decl), ", ", [](Rule rule) { return quote(rule_name(rule)); }));
}

// Rows that need the same features share a line.
std::string types_as_markdown(const OpDecl& decl) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const TypeRow& row : decl.type_rows) {
    const std::string needs = to_string(row.support);
    auto group = std::ranges::find(groups, needs, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.emplace(group, needs, std::vector<std::string>());
    group->second.push_back(decl.type_columns.size() == 0
                                ? "any"
                                : join(types_of(decl, row), "/", [](DType type) { return name_of(type); }));
  }
  return join(groups, "<br>",
              [](const auto& group) { return text("{}: {}", group.first, join(group.second)); });
}

}  // namespace

std::string operators_as_json() {
  const auto rule = [](const RuleInfo& item) {
    return text(R"(  "{}": "{}")", item.name, name_of(item.kind));
  };
  return text("{{\"operators\": [\n{}\n], \"rules\": {{\n{}\n}}}}\n",
              join(all_operators(), ",\n", operator_as_json), join(all_rules(), ",\n", rule));
}

std::string operators_as_markdown() {
  std::string page =
      "# Operators and rules\n\n`tosakit operators` writes this page from the declarations.\n\n## "
      "Operators\n\n"
      "| Operator | Inputs | Attributes | Type columns | Types |\n|---|---|---|---|---|\n";
  for (const OpDecl& decl : all_operators()) {
    page += text("| {} | {} | {} | {} | {} |\n", decl.name, names_of(decl.inputs), names_of(decl.attributes),
                 join(decl.type_columns, "/"), types_as_markdown(decl));
  }
  page +=
      "\n## Rules\n\nA verdict names one of these. An ERROR_IF makes the graph illegal, and the others make "
      "its result\n"
      "unpredictable.\n\n| Rule | Kind | Meaning |\n|---|---|---|\n";
  for (const RuleInfo& rule : all_rules())
    page += text("| `{}` | {} | {} |\n", rule.name, name_of(rule.kind), rule.meaning);
  return page;
}

}  // namespace tosakit
