#include <algorithm>

#include "core/block_scale.h"
#include "core/flat_table.h"
#include "graph/declaration.h"
#include "serialization/constant_data.h"
#include "serialization/legacy/reader.h"
#include "serialization/legacy/schema.h"
#include "serialization/tosa_binary.h"

namespace tosakit {
namespace {

namespace field = tosa_field;

// The positions of the fields that hold a tensor's values, or its scales.
struct DataFields {
  size_t data;
  size_t offset;
  size_t size;
};
constexpr DataFields kValues{field::Tensor::data, field::Tensor::offset, field::Tensor::size};
constexpr DataFields kScales{field::Tensor::scale_data, field::Tensor::scale_offset,
                             field::Tensor::scale_size};

struct File {
  const Buffer& bytes;
  SpecVersion version;
};

// Data may lie after the FlatBuffer, which cannot itself pass 2 GB.
Buffer stored_data(const FlatTable& table, const DataFields& fields, const Buffer& file) {
  const auto offset = table.scalar<uint64_t>(fields.offset);
  const auto size = table.scalar<uint64_t>(fields.size);
  if (offset <= 1) return table.bytes(fields.data);
  if (offset > file.size() || size > file.size() - offset)
    fail("the file is truncated: a tensor's data is missing");
  return file.slice(offset, size);
}

Tensor decode_scaled(const Tensor& declared, const Buffer& values, const Buffer& scales) {
  if (!has_whole_blocks(declared.shape())) violate(Rule::partial_block, "it is {}", describe(declared));
  return with_scales(decode_constant({value_type(declared.type()), declared.shape()}, values),
                     decode_constant({DType::fp8ue8m0, scale_shape(declared.shape())}, scales));
}

TensorDef read_tensor(const FlatTable& table, const File& file) {
  const auto values = table.scalar<DType>(field::Tensor::type);
  const auto scales = table.scalar<DType>(field::Tensor::scale_type);
  const auto block = table.scalar<uint32_t>(field::Tensor::block_shape);
  const bool is_scaled = scales != DType::unknown || block != 0;
  const DType type = is_scaled ? block_scaled(values) : values;
  const bool is_known =
      values <= DType::mxint8 && (!is_scaled || (scales == DType::fp8ue8m0 && block == kBlockLength &&
                                                 std::ranges::count(kBlockScaledTypes, type) != 0));
  const Buffer data = stored_data(table, kValues, file.bytes);
  const Buffer scale_data = is_scaled ? stored_data(table, kScales, file.bytes) : Buffer();
  TensorDef def = read_declaration(table, is_known ? type : DType::unknown);
  defer_defects(def, [&] {
    if (!is_known) {
      fail("its type (number {}{}) is unknown: {}", static_cast<uint32_t>(values),
           is_scaled ? text(", with a scale of type {} for each {}", static_cast<uint32_t>(scales), block)
                     : "",
           both_versions(file.version));
    }
    if (data.size() == 0 && scale_data.size() == 0) return;
    def.tensor = is_scaled ? decode_scaled(def.tensor, data, scale_data) : decode_constant(def.tensor, data);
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

void read_attributes(const FlatTable& table, const OpDecl& decl, const File& file, Attributes& attributes) {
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
  // Ignoring a later version's attribute could give a wrong result.
  if (table.field_count() > position)
    fail("{} has an attribute that is unknown: {}", decl.name, both_versions(file.version));
}

Operator read_operator(const FlatTable& table, const File& file) {
  Operator op{.op = table.scalar<Op>(field::Operator::op),
              .inputs = table.strings(field::Operator::inputs),
              .outputs = table.strings(field::Operator::outputs),
              .location = table.table(field::Operator::location).string(field::Location::text)};
  if (name_of(op.op) == name_of(Op::unknown))
    fail("operator number {} is unknown: {}", static_cast<uint32_t>(op.op), both_versions(file.version));
  const FlatTable attributes = table.table(field::Operator::attribute);
  // What only the draft has is read from any file, so that the checks can say why it is illegal there.
  const bool has_more = attributes.field_count() > declaration(op.op).attributes.size();
  const OpDecl& decl = declaration(op.op, has_more ? Edition::v1_1 : Edition::v1_0);
  // The two numbers may differ where there is nothing to read: MLIR writes variable accesses as IDENTITY.
  const auto attribute_op = static_cast<Op>(table.scalar<uint8_t>(field::Operator::attribute_type));
  if (attribute_op != op.op && attribute_op != Op::unknown && decl.attributes.size() != 0) {
    violate(Rule::attribute_value, "a {} has the attributes of {}", decl.name, name_of(attribute_op));
  }
  if (attribute_op == op.op) read_attributes(attributes, decl, file, op.attributes);
  return op;
}

Block read_block(const FlatTable& table, const std::string& region, const File& file) {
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
  for (const FlatTable& op : operators) block.operators.push_back(read_operator(op, file));
  return block;
}

}  // namespace

std::string both_versions(const SpecVersion& of_file) {
  return text(
      "the file is TOSA {}; this release reads TOSA 0.60 to 0.80, 1.0 and the 1.1 draft of tosa-tools "
      "2026.11",
      to_string(of_file));
}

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
                .variable_name = tensor.string(field::Tensor::variable_name),
                // Arm's infer_shapes leaves the flag on a tensor that it has given a shape.
                .unranked = tensor.scalar<bool>(field::Tensor::is_unranked) && dimensions.empty()};
  return def;
}

Graph read_tosa(const Buffer& bytes) {
  const FlatTable root = FlatTable::root(bytes, field::kIdentifier, "TOSA FlatBuffer");
  Graph graph{.version = read_version(root)};
  if (legacy::is_legacy(graph.version)) return legacy::read_graph(root);
  if (graph.version.major != 1) fail("{}", both_versions(graph.version));
  const auto features =
      root.table(field::Root::compatibility).scalar<uint64_t>(field::Compatibility::features);
  if (const uint64_t unknown = features & ~(field::kBlockScaledTensors | field::kUnsignedCasts); unknown != 0)
    fail("it requires the features {:#x}, which are unknown: {}", unknown, both_versions(graph.version));
  for (const FlatTable& region : root.tables(field::Root::regions)) {
    for (const FlatTable& block : region.tables(field::Region::blocks)) {
      graph.blocks.push_back(read_block(block, region.string(field::Region::name), {bytes, graph.version}));
    }
  }
  return graph;
}

}  // namespace tosakit
