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

// Each block-scaled type needs its own extensions, so rows that differ only in which they have are one.
std::string columns_as_markdown(const OpDecl& decl, const TypeRow& row) {
  if (decl.type_columns.size() == 0) return "any";
  return join(types_of(decl, row), "/",
              [](DType type) { return is_block_scaled(type) ? "bs32" : name_of(type); });
}

// Rows that need the same features share a line.
std::string types_as_markdown(const OpDecl& decl, std::span<const TypeRow> rows) {
  constexpr Features kMxFormats = feature::kMxFp4E2M1 | feature::kMxFp6E2M3 | feature::kMxFp6E3M2 |
                                  feature::kMxFp8E4M3 | feature::kMxFp8E5M2 | feature::kMxInt8;
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const TypeRow& row : rows) {
    Support support = row.support;
    if (std::ranges::any_of(row.types, is_block_scaled)) support.all_of &= ~kMxFormats;
    const std::string needs = to_string(support);
    auto group = std::ranges::find(groups, needs, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.emplace(group, needs, std::vector<std::string>());
    const std::string columns = columns_as_markdown(decl, row);
    if (std::ranges::count(group->second, columns) == 0) group->second.push_back(columns);
  }
  return join(groups, "<br>",
              [](const auto& group) { return text("{}: {}", group.first, join(group.second)); });
}

std::string operator_as_markdown(const OpDecl& decl, size_t first_row = 0) {
  return text("| {} | {} | {} | {} | {} |\n", decl.name, names_of(decl.inputs), names_of(decl.attributes),
              join(decl.type_columns, "/"), types_as_markdown(decl, decl.type_rows.subspan(first_row)));
}

}  // namespace

std::string operators_as_json(Edition edition) {
  std::vector<std::string> operators;
  for (const OpDecl& decl : all_operators(edition)) {
    operators.push_back(operator_as_json(decl));
    if (decl.unscaled != nullptr) operators.push_back(operator_as_json(*decl.unscaled));
  }
  std::vector<std::string> rules;
  for (const RuleInfo& rule : all_rules()) {
    if (edition_of(rule.rule) <= edition)
      rules.push_back(text(R"(  "{}": "{}")", rule.name, name_of(rule.kind)));
  }
  return text("{{\"operators\": [\n{}\n], \"rules\": {{\n{}\n}}}}\n", join(operators, ",\n"),
              join(rules, ",\n"));
}

std::string operators_as_markdown() {
  constexpr std::string_view kHeading =
      "| Operator | Inputs | Attributes | Type columns | Types |\n|---|---|---|---|---|\n";
  std::string page = text(
      "# Operators and rules\n\n`tosakit operators` writes this page from the declarations.\n\n## TOSA "
      "1.0\n\n{}",
      kHeading);
  for (const OpDecl& decl : all_operators()) page += operator_as_markdown(decl);
  page += text(
      "\n## Added in the 1.1 draft\n\nAn operator of 1.0 is listed with its new types only. `bs32` is any of "
      "the "
      "block-scaled types, each of which also needs\nthe extension of its values, such as "
      "EXT-MX-FP4E2M1.\n\n{}",
      kHeading);
  for (const OpDecl& decl : all_operators(Edition::v1_1)) {
    const size_t old_rows = edition_of(decl.op) == Edition::v1_0 ? declaration(decl.op).type_rows.size() : 0;
    if (decl.type_rows.size() > old_rows) page += operator_as_markdown(decl, old_rows);
    if (decl.unscaled != nullptr) page += operator_as_markdown(*decl.unscaled);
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
