#include <algorithm>

#include "graph/operator_checks.h"
#include "verif/generate/draft.h"
#include "verif/generate/generator.h"

namespace tosakit::verif {
namespace {

// The same graph is legal for a system with more features, so no file can expect these errors.
bool depends_on_system(Rule rule) {
  return rule == Rule::outside_version || rule == Rule::outside_profile || rule == Rule::operand_not_constant;
}

}  // namespace

std::vector<Rule> expressible_rules(const OpDecl& decl) {
  std::vector<Rule> rules = rules_of(decl);
  std::erase_if(rules, [&](Rule rule) {
    // These could only be broken by a shape operand, which in a file is a list of any length.
    const bool only_shapes =
        (decl.family == Family::shape && decl.op != Op::dim && rule == Rule::dimension_below_one) ||
        (decl.check == check_reshape && rule == Rule::operand_rank);
    return info(rule).kind != RuleKind::error_if || depends_on_system(rule) || only_shapes;
  });
  return rules;
}

namespace {

struct Tally {
  size_t covered = 0;
  size_t all = 0;

  void count(bool is_covered) {
    covered += is_covered ? 1 : 0;
    ++all;
  }
  [[nodiscard]] std::string str() const { return text("{} of {}", covered, all); }
};

class CoverageReport {
 public:
  void add(const OpDecl& decl, const OperatorCoverage& covered) {
    Tally rows;
    Tally rules;
    std::vector<std::string> missing;
    const std::span<const TypeRow> first_rows = declaration(decl.op).type_rows;
    for (const OpDecl* form : {&decl, decl.unscaled}) {
      for (size_t i = 0; form != nullptr && i < form->type_rows.size(); ++i) {
        const bool is_covered =
            covered.rows.contains(&form->type_rows[i]) ||
            (form == &decl && i < first_rows.size() && covered.rows.contains(&first_rows[i]));
        for (Tally* tally : {&rows, &rows_}) tally->count(is_covered);
        if (!is_covered) missing.push_back(text("({})", describe(*form, form->type_rows[i].types)));
      }
    }
    for (const Rule rule : expressible_rules(decl)) {
      for (Tally* tally : {&rules, &rules_}) tally->count(covered.rules.contains(rule));
      if (!covered.rules.contains(rule)) missing.emplace_back(info(rule).name);
    }
    add_line(decl.name, covered, rows.str(), rules.str());
    if (!missing.empty()) gaps_ += text("  {}: {}\n", decl.name, join(missing));
  }

  void add_line(std::string_view name, const OperatorCoverage& covered, std::string_view rows,
                std::string_view rules) {
    table_ += text("{:<24}{:>9}{:>10}{:>12}{:>12}\n", name, covered.positive, covered.negative, rows, rules);
    positive_ += covered.positive;
    negative_ += covered.negative;
    broken_.insert(covered.rules.begin(), covered.rules.end());
  }

  [[nodiscard]] std::string str(bool is_whole_suite, Edition edition) const {
    Tally distinct;
    std::vector<std::string_view> missing;
    for (const RuleInfo& rule : all_rules()) {
      if (rule.kind != RuleKind::error_if || depends_on_system(rule.rule) || edition_of(rule.rule) > edition)
        continue;
      distinct.count(broken_.contains(rule.rule));
      if (!broken_.contains(rule.rule) && is_whole_suite) missing.push_back(rule.name);
    }
    std::string gaps = gaps_;
    if (!missing.empty()) gaps += text("  Any operator: {}\n", join(missing));
    return text(
        "{:<24}{:>9}{:>10}{:>12}{:>12}\n{}\n"
        "Not covered:{}\n"
        "No file can test: CUSTOM, whose meaning is the system's own; outside_profile and "
        "operand_not_constant,\n"
        "which depend on the system's features; REQUIREs and level checks, after which any result is "
        "allowed.\n\n"
        "Covered: {} type rows; {} ERROR_IF rules, in {} pairs of operator and rule\n"
        "{} cases: {} positive, {} negative\n",
        "Operator", "Positive", "Negative", "Type rows", "Rules", table_,
        gaps.empty() ? " nothing\n" : '\n' + gaps, rows_.str(), distinct.str(), rules_.str(),
        positive_ + negative_, positive_, negative_);
  }

 private:
  std::string table_;
  std::string gaps_;
  Tally rows_;
  Tally rules_;
  std::set<Rule> broken_;
  size_t positive_ = 0;
  size_t negative_ = 0;
};

}  // namespace

std::string describe(const Coverage& coverage, const GenerateOptions& options) {
  CoverageReport report;
  for (const auto& [op, covered] : coverage) {
    if (op != Op::unknown && op != Op::custom) report.add(declaration(op, options.edition), covered);
  }
  if (const auto graphs = coverage.find(Op::unknown); graphs != coverage.end())
    report.add_line("GRAPH", graphs->second, "", text("{}", graphs->second.rules.size()));
  return report.str(options.operators.empty(), options.edition);
}

}  // namespace tosakit::verif
