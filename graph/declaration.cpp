#include "graph/declaration.h"

#include <algorithm>

#include "core/verdict.h"

namespace tosakit {
namespace {

const OperandDecl* operand_at(std::span<const OperandDecl> operands, size_t index) {
  if (index < operands.size()) return &operands[index];
  return !operands.empty() && operands.back().kind == OperandKind::list ? &operands.back() : nullptr;
}

// Op::unknown wraps round to a position past the end.
size_t position_of(Op op) { return static_cast<size_t>(op) - 1; }

}  // namespace

const OperandDecl* OpDecl::input(size_t index) const { return operand_at(inputs, index); }

const OperandDecl* OpDecl::output(size_t index) const { return operand_at(outputs, index); }

bool OpDecl::has_attribute(std::string_view attribute) const {
  return std::ranges::find(attributes, attribute, &AttributeDecl::name) != attributes.end();
}

// Such a rank is outside the operand's range, which is an error, and for most operators it also fails a
// LEVEL_CHECK, which allows any verdict. Arm's negative cases expect the error wherever the range starts
// at 1.
Rule OpDecl::rank_rule(const OperandDecl& operand) const {
  return operand.rank.min > 0 || family == Family::data_node ? Rule::operand_rank : Rule::max_rank;
}

const OpDecl& declaration(Op op, Edition edition) {
  const std::span<const OpDecl> operators = all_operators(std::max(edition, edition_of(op)));
  if (position_of(op) >= operators.size())
    fail("operator number {} is not one of TOSA 1.0's or the 1.1 draft's", static_cast<uint32_t>(op));
  return operators[position_of(op)];
}

const OpDecl& declaration(Op op, Edition edition, size_t inputs) {
  const OpDecl& decl = declaration(op, edition);
  return decl.unscaled != nullptr && decl.unscaled->inputs.size() == inputs ? *decl.unscaled : decl;
}

std::string_view name_of(Op op) {
  return position_of(op) < all_operators(edition_of(op)).size() ? declaration(op).name : "UNKNOWN";
}

Op parse_op(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const OpDecl& decl : all_operators(Edition::v1_1)) {
    if (lower_case(decl.name) == wanted) return decl.op;
  }
  return Op::unknown;
}

std::vector<Rule> rules_of(const OpDecl& decl) {
  std::vector<Rule> rules(decl.rules.begin(), decl.rules.end());
  for (const TypeRow& row : decl.type_rows) {
    if (std::ranges::any_of(row.types, is_block_scaled)) rules.push_back(Rule::partial_block);
  }
  rules.insert(rules.end(), {Rule::dimension_below_one, Rule::outside_profile, Rule::max_log2_size});
  for (const auto& operands : {decl.inputs, decl.outputs}) {
    for (const OperandDecl& operand : operands) {
      rules.push_back(operand.kind == OperandKind::list ? Rule::max_tensor_list_size : Rule::operand_count);
      rules.push_back(decl.rank_rule(operand));
      if (operand.type.column >= 0 || operand.type.fixed != DType::unknown)
        rules.push_back(Rule::operand_type);
      if (operand.is_constant()) rules.push_back(Rule::operand_not_constant);
      if (operand.kind == OperandKind::constant_scalar) rules.push_back(Rule::operand_shape);
    }
  }
  for (const AttributeDecl& attribute : decl.attributes) {
    if (attribute.length != 0) rules.push_back(Rule::attribute_length);
    if (attribute.name == "nan_mode" || attribute.name == "block_size")
      rules.push_back(Rule::attribute_value);
  }
  std::ranges::sort(rules);
  rules.erase(std::unique(rules.begin(), rules.end()), rules.end());
  return rules;
}

std::string describe(const OpDecl& decl, const std::array<DType, 4>& types) {
  std::vector<std::string> parts;
  for (size_t column = 0; column < decl.type_columns.size(); ++column) {
    if (types[column] == DType::unknown) continue;
    parts.push_back(text("{}={}", decl.type_columns[column], name_of(types[column])));
  }
  return join(parts);
}

}  // namespace tosakit
