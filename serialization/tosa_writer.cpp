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
constexpr size_t kAppendixAlignment = 64;

Ref write_data(FlatWriter& out, const Tensor& tensor) {
  return out.bytes(tensor.has_value() ? encode_constant(tensor).bytes() : Buffer().bytes(), kDataAlignment);
}

// The constants that follow the FlatBuffer, if the file has such a part.
struct Appendix {
  size_t end;  // Its size so far, from the start of the file.
  std::vector<std::pair<size_t, Buffer>> parts;
};

// Adds the three fields that hold a tensor's values, or its scales.
void add_data(FlatWriter& out, const Tensor& tensor, std::array<size_t, 3> positions, Appendix* appendix,
              std::vector<FlatWriter::Field>& fields) {
  const auto [data, offset, size] = positions;
  const bool follows = appendix != nullptr && tensor.has_value() && tensor.size() > 0;
  fields.emplace_back(data, write_data(out, follows ? Tensor() : tensor));
  if (!follows) return;
  const auto& [start, bytes] =
      appendix->parts.emplace_back(round_up(appendix->end, kAppendixAlignment), encode_constant(tensor));
  appendix->end = start + bytes.size();
  fields.emplace_back(offset, uint64_t{start});
  fields.emplace_back(size, uint64_t{bytes.size()});
}

Ref write_tensor(FlatWriter& out, const TensorDef& def, Appendix* appendix) {
  using F = field::Tensor;
  const Tensor& tensor = def.tensor;
  const Ints dimensions(tensor.shape().begin(), tensor.shape().end());
  const DType type = value_type(tensor.type());
  if (type == DType::fp64 || !std::ranges::equal(dimensions, tensor.shape()))
    fail("tensor '{}': a .tosa file cannot hold {}", def.name, describe(tensor));
  std::vector<FlatWriter::Field> fields = {
      {F::name, out.string(def.name)}, {F::shape, out.vector(dimensions)}, {F::type, type}};
  const bool has_scales = is_block_scaled(tensor.type()) && tensor.has_value();
  add_data(out, has_scales ? values_of(tensor) : tensor, {F::data, F::offset, F::size}, appendix, fields);
  fields.insert(fields.end(), {{F::variable, def.variable},
                               {F::variable_name, out.string(def.variable_name)},
                               {F::is_unranked, def.unranked}});
  if (is_block_scaled(tensor.type())) {
    fields.insert(fields.end(), {{F::scale_type, DType::fp8ue8m0}, {F::block_shape, uint32_t{kBlockLength}}});
    add_data(out, has_scales ? scales_of(tensor) : Tensor(), {F::scale_data, F::scale_offset, F::scale_size},
             appendix, fields);
  }
  return out.table(fields);
}

bool is_shape(const TensorDef& def) { return def.tensor.type() == DType::shape && def.tensor.rank() == 1; }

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

Ref write_block(FlatWriter& out, const Block& block, Appendix* appendix) {
  std::vector<Ref> operators;
  std::vector<Ref> tensors;
  std::vector<Ref> shapes;
  operators.reserve(block.operators.size());
  for (const Operator& op : block.operators) operators.push_back(write_operator(out, op));
  for (const TensorDef& def : block.tensors) {
    if (def.defect)
      def.defect->throw_unless_ok();  // What was wrong with it was not kept, so cannot be written.
    if (!is_shape(def)) tensors.push_back(write_tensor(out, def, appendix));
  }
  // Shapes come last, as they do when they are read, so that a graph's bytes survive reading and writing.
  for (const TensorDef& def : block.tensors) {
    if (is_shape(def)) shapes.push_back(write_shape(out, def));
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

Buffer write_flatbuffer(const Graph& graph, Appendix* appendix) {
  FlatWriter out;
  std::vector<Ref> regions;
  for (auto block = graph.blocks.begin(); block != graph.blocks.end();) {
    const std::string& region = block->region;
    std::vector<Ref> blocks;
    for (; block != graph.blocks.end() && block->region == region; ++block)
      blocks.push_back(write_block(out, *block, appendix));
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

}  // namespace

Buffer write_tosa(const Graph& graph, size_t most_inline) {
  size_t data_size = 0;
  for (const Block& block : graph.blocks) {
    for (const TensorDef& def : block.tensors) data_size += def.tensor.bytes().size();
  }
  if (data_size <= most_inline) return write_flatbuffer(graph, nullptr);

  // The offsets depend on the FlatBuffer's size, but its size does not depend on them.
  Appendix appendix{kAppendixAlignment};
  appendix = {write_flatbuffer(graph, &appendix).size()};
  const Buffer head = write_flatbuffer(graph, &appendix);
  Buffer file = Buffer::allocate(appendix.end);
  std::byte* written = std::ranges::copy(head.bytes(), file.data()).out;
  for (const auto& [start, bytes] : appendix.parts) {
    std::fill(written, file.data() + start, std::byte{0});
    written = std::ranges::copy(bytes.bytes(), file.data() + start).out;
  }
  return file;
}

}  // namespace tosakit
