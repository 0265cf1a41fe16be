#include <algorithm>

#include "core/flat_table.h"
#include "graph/declaration.h"
#include "serialization/constant_data.h"
#include "serialization/legacy/reader.h"
#include "serialization/legacy/schema.h"
#include "serialization/tosa_binary.h"

namespace tosakit {
namespace {

namespace field = tosa_field;

constexpr std::string_view kReadable =
    "this release reads TOSA 0.60 to 0.80, 1.0, and later 1.x files that use only what 1.0 has";

// Data may lie after the FlatBuffer, which cannot itself pass 2 GB.
Buffer stored_data(const FlatTable& table, const Buffer& file) {
  const auto offset = table.scalar<uint64_t>(field::Tensor::offset);
  const auto size = table.scalar<uint64_t>(field::Tensor::size);
  if (offset <= 1) return table.bytes(field::Tensor::data);
  if (offset > file.size() || size > file.size() - offset)
    fail("the file is truncated: a tensor's data is missing");
  return file.slice(offset, size);
}

TensorDef read_tensor(const FlatTable& table, const Buffer& file) {
  const auto type = table.scalar<DType>(field::Tensor::type);
  const bool is_known = type <= DType::fp8e5m2 && table.scalar<uint32_t>(field::Tensor::scale_type) == 0;
  const Buffer data = stored_data(table, file);
  TensorDef def = read_declaration(table, is_known ? type : DType::unknown);
  defer_defects(def, [&] {
    if (!is_known) fail("its type (number {}) is not TOSA 1.0's; {}", static_cast<uint32_t>(type), kReadable);
    if (data.size() != 0) def.tensor = decode_constant(def.tensor, data);
  });
  return def;
}

TensorDef read_shape(const FlatTable& table) {
  const Buffer data = table.bytes(field::Shape::data);
  TensorDef def{.name = table.string(field::Shape::name),
                .tensor = {DType::shape, {table.scalar<uint32_t>(field::Shape::rank)}}};
  defer_defects(def, [&] {
    if (data.size() != 0 || def.tensor.size() == 0) def.tensor = decode_constant(def.tensor, data);
  });
  return def;
}

void read_attributes(const FlatTable& table, const OpDecl& decl, Attributes& attributes) {
  size_t position = 0;
  for (const AttributeDecl& attribute : decl.attributes) {
    std::visit(
        [&]<class T>(T Attributes::*member) {
          if constexpr (std::is_same_v<T, std::string>) {
            attributes.*member = table.string(position);
          } else if constexpr (std::is_class_v<T>) {
            attributes.*member = table.vector<typename T::value_type>(position);
          } else {
            attributes.*member = table.scalar<T>(position);
          }
        },
        attribute.member);
    ++position;
  }
  // Ignoring a later version's attribute, such as CAST's input_unsigned, could give a wrong result.
  if (table.field_count() > position)
    fail("{} has an attribute that TOSA 1.0 lacks; {}", decl.name, kReadable);
}

Operator read_operator(const FlatTable& table) {
  Operator op{.op = table.scalar<Op>(field::Operator::op),
              .inputs = table.strings(field::Operator::inputs),
              .outputs = table.strings(field::Operator::outputs),
              .location = table.table(field::Operator::location).string(field::Location::text)};
  const OpDecl& decl = declaration(op.op);
  // The two numbers may differ where there is nothing to read: MLIR writes variable accesses as IDENTITY.
  const auto attribute_op = static_cast<Op>(table.scalar<uint8_t>(field::Operator::attribute_type));
  if (attribute_op != op.op && attribute_op != Op::unknown && decl.attributes.size() != 0) {
    violate(Rule::attribute_value, "a {} has the attributes of {}", decl.name, name_of(attribute_op));
  }
  if (attribute_op == op.op) read_attributes(table.table(field::Operator::attribute), decl, op.attributes);
  return op;
}

Block read_block(const FlatTable& table, const std::string& region, const Buffer& file) {
  Block block{.name = table.string(field::Block::name),
              .region = region,
              .inputs = table.strings(field::Block::inputs),
              .outputs = table.strings(field::Block::outputs)};
  const std::vector<FlatTable> tensors = table.tables(field::Block::tensors);
  const std::vector<FlatTable> shapes = table.tables(field::Block::shapes);
  block.tensors.reserve(tensors.size() + shapes.size());
  for (const FlatTable& tensor : tensors) block.tensors.push_back(read_tensor(tensor, file));
  for (const FlatTable& shape : shapes) block.tensors.push_back(read_shape(shape));

  const std::vector<FlatTable> operators = table.tables(field::Block::operators);
  block.operators.reserve(operators.size());
  for (const FlatTable& op : operators) block.operators.push_back(read_operator(op));
  return block;
}

}  // namespace

// 0.60's writer left out the fields that had its own version's values.
SpecVersion read_version(const FlatTable& root) {
  const FlatTable table = root.table(field::Root::version);
  const int major = table.scalar(field::Version::major, 0);
  return {major, table.scalar(field::Version::minor, major == 0 ? 60 : 0),
          table.scalar(field::Version::patch, 0),
          table.scalar(field::Version::draft, table.has(field::Version::major))};
}

void defer_defects(TensorDef& def, FunctionRef<void()> finish) {
  if (def.defect) return;
  Verdict verdict = verdict_of(finish);
  if (verdict.ok()) return;
  verdict.detail = text("tensor '{}': {}", def.name, verdict.detail);
  def.defect = std::make_shared<const Verdict>(std::move(verdict));
}

TensorDef read_declaration(const FlatTable& tensor, DType type) {
  const auto dimensions = tensor.vector<int32_t>(field::Tensor::shape);
  TensorDef def{.name = tensor.string(field::Tensor::name),
                .tensor = {type, {dimensions.begin(), dimensions.end()}},
                .variable = tensor.scalar<bool>(field::Tensor::variable),
                .variable_name = tensor.string(field::Tensor::variable_name)};
  if (tensor.scalar<bool>(field::Tensor::is_unranked)) {
    defer_defects(def, [] { fail("it has no rank; resolve the graph's shapes first"); });
  }
  return def;
}

Graph read_tosa(const Buffer& bytes) {
  const FlatTable root = FlatTable::root(bytes, field::kIdentifier, "TOSA FlatBuffer");
  Graph graph{.version = read_version(root)};
  if (legacy::is_legacy(graph.version)) return legacy::read_graph(root);
  if (graph.version.major != 1) fail("the file is TOSA {}; {}", to_string(graph.version), kReadable);
  const auto features =
      root.table(field::Root::compatibility).scalar<uint64_t>(field::Compatibility::features);
  if (features != 0)
    fail("the file is TOSA {} and requires the features {:#x}; {}", to_string(graph.version), features,
         kReadable);
  for (const FlatTable& region : root.tables(field::Root::regions)) {
    for (const FlatTable& block : region.tables(field::Region::blocks)) {
      graph.blocks.push_back(read_block(block, region.string(field::Region::name), bytes));
    }
  }
  return graph;
}

}  // namespace tosakit
