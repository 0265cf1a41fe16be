#include <algorithm>

#include "core/block_scale.h"
#include "core/flat_writer.h"
#include "graph/declaration.h"
#include "serialization/constant_data.h"
#include "serialization/tosa_binary.h"

// Every field is written, even an empty one, because Arm's reader follows absent ones as null pointers.
namespace tosakit {
namespace {

namespace field = tosa_field;
using Ref = FlatWriter::Ref;

constexpr size_t kDataAlignment = 8;

Ref write_data(FlatWriter& out, const Tensor& tensor) {
  return out.bytes(tensor.has_value() ? encode_constant(tensor).bytes() : Buffer().bytes(), kDataAlignment);
}

Ref write_tensor(FlatWriter& out, const TensorDef& def) {
  const Shape& shape = def.tensor.shape();
  const Ints dimensions(shape.begin(), shape.end());
  const DType type = value_type(def.tensor.type());
  if (type == DType::fp64 || !std::ranges::equal(dimensions, shape)) {
    fail("tensor '{}': a .tosa file cannot hold {}", def.name, describe(def.tensor));
  }
  const bool is_scaled = is_block_scaled(def.tensor.type());
  const bool has_scales = is_scaled && def.tensor.has_value();
  return out.table({{field::Tensor::name, out.string(def.name)},
                    {field::Tensor::shape, out.vector(dimensions)},
                    {field::Tensor::type, type},
                    {field::Tensor::data, write_data(out, has_scales ? values_of(def.tensor) : def.tensor)},
                    {field::Tensor::variable, def.variable},
                    {field::Tensor::variable_name, out.string(def.variable_name)},
                    {field::Tensor::is_unranked, def.unranked},
                    {field::Tensor::scale_type, is_scaled ? DType::fp8ue8m0 : DType::unknown},
                    {field::Tensor::scale_data,
                     is_scaled ? write_data(out, has_scales ? scales_of(def.tensor) : Tensor()) : Ref()},
                    {field::Tensor::block_shape, static_cast<uint32_t>(is_scaled ? kBlockLength : 0)}});
}

Ref write_shape(FlatWriter& out, const TensorDef& def) {
  return out.table({{field::Shape::name, out.string(def.name)},
                    {field::Shape::rank, static_cast<uint32_t>(def.tensor.size())},
                    {field::Shape::data, write_data(out, def.tensor)}});
}

Ref write_attributes(FlatWriter& out, const Operator& op) {
  std::vector<FlatWriter::Field> fields;
  for (const AttributeDecl& attribute : declaration(op.op, Edition::v1_1).attributes) {
    std::visit(
        [&]<class T>(T Attributes::*member) {
          const T& value = op.attributes.*member;
          if constexpr (std::is_same_v<T, std::string>) {
            fields.emplace_back(fields.size(), out.string(value));
          } else if constexpr (std::is_class_v<T>) {
            fields.emplace_back(fields.size(), out.vector(value, kDataAlignment));
          } else {
            fields.emplace_back(fields.size(), value);
          }
        },
        attribute.member);
  }
  return out.table(fields);
}

Ref write_operator(FlatWriter& out, const Operator& op) {
  if (op.beyond_specification)
    fail("TOSA 1.0 cannot express {}, which needs a RESHAPE of int4 or int48", op.location);
  return out.table(
      {{field::Operator::op, op.op},
       {field::Operator::attribute_type, static_cast<uint8_t>(op.op)},
       {field::Operator::attribute, write_attributes(out, op)},
       {field::Operator::inputs, out.strings(op.inputs)},
       {field::Operator::outputs, out.strings(op.outputs)},
       {field::Operator::location, out.table({{field::Location::text, out.string(op.location)}})}});
}

Ref write_block(FlatWriter& out, const Block& block) {
  std::vector<Ref> operators;
  std::vector<Ref> tensors;
  std::vector<Ref> shapes;
  operators.reserve(block.operators.size());
  for (const Operator& op : block.operators) operators.push_back(write_operator(out, op));
  for (const TensorDef& def : block.tensors) {
    if (def.defect)
      def.defect->throw_unless_ok();  // What was wrong with it was not kept, so cannot be written.
    if (def.tensor.type() == DType::shape && def.tensor.rank() == 1) {
      shapes.push_back(write_shape(out, def));
    } else {
      tensors.push_back(write_tensor(out, def));
    }
  }
  return out.table({{field::Block::name, out.string(block.name)},
                    {field::Block::operators, out.tables(operators)},
                    {field::Block::tensors, out.tables(tensors)},
                    {field::Block::inputs, out.strings(block.inputs)},
                    {field::Block::outputs, out.strings(block.outputs)},
                    {field::Block::shapes, out.tables(shapes)}});
}

// Tells older readers what they would otherwise overlook, and so misread.
Ref write_compatibility(FlatWriter& out, const Graph& graph) {
  uint64_t features = 0;
  for (const Block& block : graph.blocks) {
    for (const TensorDef& def : block.tensors)
      features |= is_block_scaled(def.tensor.type()) ? field::kBlockScaledTensors : 0;
    for (const Operator& op : block.operators)
      features |= op.op == Op::cast && op.attributes.input_unsigned ? field::kUnsignedCasts : 0;
  }
  if (features == 0) return {};
  // The first release of tosa-tools that has them.
  const Ref release =
      out.table({{field::Release::major, 2026, -1},
                 {field::Release::minor, (features & field::kUnsignedCasts) != 0 ? 11 : 8, -1},
                 {field::Release::micro, 0, -1},
                 {field::Release::modifier, out.string("")}});
  return out.table(
      {{field::Compatibility::min_reader_version, release}, {field::Compatibility::features, features}});
}

}  // namespace

Buffer write_tosa(const Graph& graph) {
  FlatWriter out;
  std::vector<Ref> regions;
  for (auto block = graph.blocks.begin(); block != graph.blocks.end();) {
    const std::string& region = block->region;
    std::vector<Ref> blocks;
    for (; block != graph.blocks.end() && block->region == region; ++block)
      blocks.push_back(write_block(out, *block));
    regions.push_back(
        out.table({{field::Region::name, out.string(region)}, {field::Region::blocks, out.tables(blocks)}}));
  }
  const Ref version = out.table({{field::Version::major, graph.version.major, -1},
                                 {field::Version::minor, graph.version.minor, -1},
                                 {field::Version::patch, graph.version.patch, -1},
                                 {field::Version::draft, graph.version.draft, true}});
  return out.finish(out.table({{field::Root::version, version},
                               {field::Root::regions, out.tables(regions)},
                               {field::Root::compatibility, write_compatibility(out, graph)}}),
                    field::kIdentifier);
}

}  // namespace tosakit
