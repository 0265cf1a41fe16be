// The checks that follow from an operator's declaration.
#include "graph/checker.h"

#include <algorithm>

#include "core/block_scale.h"

namespace tosakit {
namespace {

using TypeColumns = std::array<DType, 4>;

void check_count(Checker& spec, std::string_view side, std::span<const OperandDecl> declared, size_t count) {
  const bool has_list = !declared.empty() && declared.back().kind == OperandKind::list;
  const size_t fixed = declared.size() - (has_list ? 1 : 0);
  if (has_list ? count < fixed : count != fixed) {
    violate(Rule::operand_count, "it has {} {}, and takes [{}]", count, side,
            join(declared, ", ", [](const OperandDecl& operand) { return operand.name; }));
  }
  spec.level_check("a list's length", static_cast<int64_t>(count - fixed),
                   spec.context.level.max_tensor_list_size, Rule::max_tensor_list_size);
}

void check_dimensions(Checker& spec, const OperandDecl& declared, const Operand& operand) {
  const RankRange range = declared.rank;
  spec.error_if(operand.rank() < range.min || operand.rank() > range.max, Rule::operand_rank,
                "{} has rank {}, and needs {}{}", declared.name, operand.rank(), range.min,
                range.min == range.max ? "" : " or more");
  if (operand.type == DType::shape) return;  // The shape of a rank-0 tensor has no elements.
  if (operand.open != nullptr && std::ranges::count(operand.shape(), kUnknownSize) != 0) return;

  const int64_t count = operand.tensor->size();
  if (count == 0) {
    if (spec.context.version.edition() == Edition::v1_1 &&
        *std::ranges::min_element(operand.shape()) == kUnknownSize &&
        std::ranges::count(operand.shape(), 0) == 0) {
      fail("{} has the dynamic shape {}: resolve the graph's shapes with infer_shapes", declared.name,
           to_string(operand.shape()));
    }
    violate(Rule::dimension_below_one, "{} has shape {}", declared.name, to_string(operand.shape()));
  }
  if (is_block_scaled(operand.type)) spec.expect_whole_blocks(declared.name, operand.shape());
  spec.error_if(declared.kind == OperandKind::constant_scalar && count != 1, Rule::operand_shape,
                "{} has {} values, and needs 1", declared.name, count);

  const Level& level = spec.context.level;
  spec.error_if(operand.rank() > level.max_rank && spec.decl.rank_rule(declared) == Rule::operand_rank,
                Rule::operand_rank, "{} has rank {}, and level {} allows {}", declared.name, operand.rank(),
                level.name, level.max_rank);
  spec.level_check("a tensor's rank", operand.rank(), level.max_rank, Rule::max_rank);
  const auto max_bytes = static_cast<int64_t>((uint64_t{1} << level.max_log2_size) - 1);
  const int64_t max_count = std::min(max_bytes / divide_up(bit_width(operand.type), 8), INT64_MAX - 1);
  spec.level_check("a tensor's number of elements", count, max_count, Rule::max_log2_size);
}

[[noreturn]] void reject_types(const Checker& spec, const OpDecl& decl) {
  std::vector<std::string> found;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    found.push_back(text("{} is {}", decl.input(i)->name, name_of(spec.inputs[i].type)));
  }
  if (decl.has_attribute("acc_type"))
    found.push_back(text("acc_type is {}", name_of(spec.attributes.acc_type)));
  for (size_t i = 0; i < spec.outputs.size(); ++i) {
    found.push_back(text("{} is {}", decl.output(i)->name, name_of(spec.outputs[i].type)));
  }
  if (spec.context.version.minor > kDraftVersion.minor) {
    fail("the graph is TOSA {}, and this release has only the types of {} for {}: {}",
         to_string(spec.context.version), to_string(kDraftVersion), decl.name, join(found));
  }
  constexpr size_t kMostListed = 50;
  if (decl.type_rows.size() > kMostListed) {
    violate(Rule::operand_type, "{}; {} permits {} other combinations, which `tosakit operators` lists",
            join(found), decl.name, decl.type_rows.size());
  }
  const std::string permitted = join(decl.type_rows, ", ", [&](const TypeRow& row) {
    if (decl.type_columns.size() == 1) return std::string(name_of(row.types[0]));
    return text("({})", describe(decl, row.types));
  });
  violate(Rule::operand_type, "{}; {} permits {}", join(found), decl.name, permitted);
}

// Records the operand's type in its column.
void bind_type(const Checker& spec, const OpDecl& decl, const OperandDecl& declared, const Operand& operand,
               TypeColumns& columns) {
  const TypeRef type = declared.type;
  spec.error_if(type.fixed != DType::unknown && operand.type != type.fixed, Rule::operand_type,
                "{} is {}, and must be {}", declared.name, name_of(operand.type), name_of(type.fixed));
  if (type.column < 0) {
    spec.error_if(edition_of(operand.type) > spec.context.version.edition(), Rule::outside_version,
                  "{} is {}", declared.name, name_of(operand.type));
    return;
  }
  DType& bound = columns[type.column];
  if (is_block_scaled(bound) && declared.kind == OperandKind::constant_scalar) {
    return spec.error_if(operand.type != DType::fp32, Rule::operand_type, "{} is {}, and must be fp32",
                         declared.name, name_of(operand.type));
  }
  if (operand.type == DType::unknown || (bound != DType::unknown && bound != operand.type))
    reject_types(spec, decl);
  bound = operand.type;
}

const TypeRow& find_type_row(const Checker& spec, const OpDecl& decl, TypeColumns columns) {
  if (decl.has_attribute("acc_type")) {
    if (spec.attributes.acc_type == DType::unknown) reject_types(spec, decl);
    columns[std::ranges::find(decl.type_columns, "acc_t") - decl.type_columns.begin()] =
        spec.attributes.acc_type;
  }
  const auto matches = [](DType bound, DType listed) { return bound == DType::unknown || bound == listed; };
  for (const TypeRow& row : decl.type_rows) {
    if (std::ranges::equal(columns, row.types, matches)) return row;
  }
  reject_types(spec, decl);
}

void check_attributes(const Checker& spec, const OpDecl& decl) {
  for (const AttributeDecl& attribute : decl.attributes) {
    if (attribute.length == 0) continue;
    const size_t length = (spec.attributes.*std::get<Ints Attributes::*>(attribute.member)).size();
    spec.error_if(length != attribute.length, Rule::attribute_length, "{} has {} values, and needs {}",
                  attribute.name, length, attribute.length);
  }
  const NanMode nan_mode = spec.attributes.nan_mode;
  spec.error_if(nan_mode > NanMode::ignore && decl.has_attribute("nan_mode"), Rule::attribute_value,
                "nan_mode is {}", static_cast<uint32_t>(nan_mode));
  if (edition_of(decl.op) == Edition::v1_0 || !decl.has_attribute("block_size")) return;
  const bool has_scales = &decl == &declaration(decl.op);
  const BlockSize block_size = has_scales ? BlockSize::thirty_two : BlockSize::one;
  spec.error_if(spec.attributes.block_size != block_size, Rule::attribute_value,
                "block_size is {}, and must be {} {} scales",
                static_cast<uint32_t>(spec.attributes.block_size), static_cast<uint32_t>(block_size),
                has_scales ? "with" : "without");
}

void check_features(const Checker& spec, const OpDecl& decl, const TypeRow& row) {
  if (spec.context.features == feature::kAll) return;
  spec.needs(row.support, decl.type_columns.size() == 0 ? std::string(decl.name) : describe(decl, row.types));
  for (const auto& operands : {spec.inputs, spec.outputs}) {
    if (std::ranges::any_of(operands, &Operand::variable)) spec.needs({feature::kVariable}, "a variable");
  }
  if ((spec.context.features & feature::kDynamic) != 0) return;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    spec.error_if(decl.input(i)->is_constant() && !spec.inputs[i].constant && !spec.inputs[i].supplied,
                  Rule::operand_not_constant, "{} does not come from a CONST", decl.input(i)->name);
  }
}

}  // namespace

const TypeRow& check_operator(const Operator& op, const Signature& operands, const CheckContext& context) {
  Checker spec(op, operands, context);
  const OpDecl& decl = spec.decl;
  if (context.version.edition() == Edition::v1_0) {
    spec.error_if(edition_of(op.op) != Edition::v1_0, Rule::outside_version, "it uses {}", decl.name);
    spec.error_if(op.op == Op::cast && op.attributes.input_unsigned, Rule::outside_version,
                  "it uses CAST's input_unsigned");
  }
  check_count(spec, "inputs", decl.inputs, spec.inputs.size());
  check_count(spec, "outputs", decl.outputs, spec.outputs.size());

  TypeColumns columns{};
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    bind_type(spec, decl, *decl.input(i), spec.inputs[i], columns);
    check_dimensions(spec, *decl.input(i), spec.inputs[i]);
  }
  for (size_t i = 0; i < spec.outputs.size(); ++i) {
    bind_type(spec, decl, *decl.output(i), spec.outputs[i], columns);
    check_dimensions(spec, *decl.output(i), spec.outputs[i]);
  }
  const TypeRow& row =
      find_type_row(spec, op.beyond_specification ? declaration(Op::identity) : decl, columns);
  check_attributes(spec, decl);
  check_features(spec, decl, row);
  if (decl.check != nullptr) decl.check(spec);
  spec.report_unpredictable();
  return row;
}

void Checker::needs(const Support& support, std::string_view what) const {
  if (!support.met_by(context.features))
    violate(Rule::outside_profile, "{} needs {}", what, to_string(support));
}

void Checker::expect_axis(const Operand& input) const {
  error_if(attributes.axis < 0 || attributes.axis >= input.rank(), Rule::axis_out_of_range,
           "axis is {}, and the input has rank {}", attributes.axis, input.rank());
}

void Checker::expect_input_shape(size_t index, const Shape& expected) const {
  if (inputs[index].shape() == expected) return;
  violate(Rule::operand_shape, "{} has shape {}, and needs {}", decl.input(index)->name,
          to_string(inputs[index].shape()), to_string(expected));
}

void Checker::expect_output_rank(int64_t expected, size_t index) const {
  error_if(outputs[index].rank() != expected, Rule::output_rank, "it is {}, and should be {}",
           outputs[index].rank(), expected);
}

void Checker::expect_output_shape(const Shape& expected, size_t index) const {
  expect_output_rank(std::ssize(expected), index);
  infer_output_shape(expected, index);
  if (outputs[index].shape() == expected) return;
  violate(Rule::output_shape, "it is {}, and should be {}", to_string(outputs[index].shape()),
          to_string(expected));
}

void Checker::infer_output_size(size_t axis, int64_t size, size_t index) const {
  Tensor* open = outputs[index].open;
  if (open == nullptr || axis >= open->shape().size() || open->shape()[axis] != kUnknownSize) return;
  error_if(size < (open->type() == DType::shape ? 0 : 1), Rule::dimension_below_one,
           "axis {} of the output would have size {}", axis, size);
  if (size > INT32_MAX)
    fail("axis {} of the output would have size {}, and a dimension cannot pass {}", axis, size, INT32_MAX);
  Shape shape = open->shape();
  shape[axis] = size;
  *open = {open->type(), std::move(shape)};
}

void Checker::infer_output_shape(const Shape& shape, size_t index) const {
  for (size_t axis = 0; outputs[index].open != nullptr && axis < shape.size(); ++axis)
    infer_output_size(axis, shape[axis], index);
}

void Checker::expect_whole_blocks(std::string_view name, const Shape& shape) const {
  if (!has_whole_blocks(shape)) violate(Rule::partial_block, "{} has shape {}", name, to_string(shape));
}

void Checker::expect_scales_after(size_t index) const {
  expect_whole_blocks(decl.input(index)->name, inputs[index].shape());
  expect_input_shape(index + 1, scale_shape(inputs[index].shape()));
}

void Checker::expect_zero_point(size_t index, Rule rule) const {
  const Operand& zero_point = inputs[index];
  if (zero_point.type == DType::int8 || !zero_point.known() || zero_point.tensor->real_at(0) == 0) return;
  violate(rule, "{} is {}, with type {}", decl.input(index)->name, zero_point.tensor->text_at(0),
          name_of(zero_point.type));
}

Shape Checker::shape_values(size_t index) const {
  constexpr int64_t kLimit = int64_t{1} << 31;
  Shape values = inputs[index].tensor->integers();
  for (int64_t& value : values) value = std::clamp(value, -kLimit, kLimit);
  return values;
}

void Checker::report_unpredictable() const {
  if (unpredictable_) throw_violation(unpredictable_->first, unpredictable_->second);
}

}  // namespace tosakit
