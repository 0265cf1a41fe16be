#include "serialization/legacy/reader.h"

#include <algorithm>
#include <deque>

#include "serialization/constant_data.h"
#include "serialization/legacy/captures.h"
#include "serialization/legacy/old_operator.h"
#include "serialization/legacy/schema.h"
#include "serialization/tosa_binary.h"

namespace tosakit::legacy {
namespace {

namespace field = tosa_field;

std::string_view name_at(std::span<const std::string_view> names, uint32_t number) {
  return number < names.size() ? names[number] : names[0];
}

// A shape had eight bytes to a value, and bf16 the four of a float.
Tensor decode(const OldTensor& old, const Buffer& data) {
  const Tensor& declared = old.def.tensor;
  if (old.is_shape)
    return Tensor::of(declared.type(), declared.shape(),
                      decode_constant({DType::shape, declared.shape()}, data).integers());
  if (declared.type() == DType::bf16)
    return exactly_as_bf16(decode_constant({DType::fp32, declared.shape()}, data));
  return decode_constant(declared, data);
}

OldTensor read_tensor(const FlatTable& table) {
  const auto number = table.scalar<uint32_t>(field::Tensor::type);
  const std::string_view old_type = name_at(type_names(), number);
  OldTensor old{read_declaration(table, upgraded_type(number)), old_type.starts_with("UINT"),
                old_type == "SHAPE"};
  Tensor& tensor = old.def.tensor;
  if (old.is_unsigned) old.def.npy_descr = tensor.type() == DType::int8 ? "|u1" : "<u2";
  if (tensor.type() == DType::bf16) old.def.npy_descr = "<f4";
  const Buffer data = table.bytes(field::Tensor::data);
  defer_defects(old.def, [&] {
    if (data.size() != 0) tensor = decode(old, data);
  });
  return old;
}

struct OldBlock {
  FlatTable table;

  std::deque<OldTensor> tensors;
};

// A RESHAPE's output could be declared with the -1 of its new_shape.
void infer_reshapes(OldBlock& block) {
  std::unordered_map<std::string_view, Tensor*> tensors;
  for (OldTensor& old : block.tensors) tensors.emplace(old.def.name, &old.def.tensor);
  for (const FlatTable& op : block.table.tables(field::Block::operators)) {
    if (name_at(operator_names(), op.scalar<uint32_t>(field::Operator::op)) != "RESHAPE") continue;
    const auto first = [&](size_t side) {
      const std::vector<std::string> names = op.strings(side);
      return !names.empty() && tensors.contains(names[0]) ? tensors[names[0]] : nullptr;
    };
    const Tensor* input = first(field::Operator::inputs);
    Tensor* output = first(field::Operator::outputs);
    if (input == nullptr || output == nullptr || std::ranges::count(output->shape(), -1) != 1) continue;
    Shape shape = output->shape();
    int64_t& inferred = *std::ranges::find(shape, -1) = 1;
    inferred = input->size() / std::max<int64_t>(element_count(shape), 1);
    *output = {output->type(), shape};
  }
}

// Each block gets a region of its own name, which is how 1.0 finds it.
Block upgrade_block(const OldBlock& old, const Scope::Tensors& anywhere) {
  BlockBuilder block(old.table.string(field::Block::name));
  Scope::Tensors own;
  for (const OldTensor& tensor : old.tensors) {
    own.emplace(tensor.def.name, &tensor);
    block.adopt(tensor.def);
  }

  block.block().inputs = old.table.strings(field::Block::inputs);
  block.block().outputs = old.table.strings(field::Block::outputs);
  size_t position = 0;
  for (const FlatTable& op : old.table.tables(field::Block::operators)) {
    const auto number = op.scalar<uint32_t>(field::Operator::op);
    const std::string_view name = name_at(operator_names(), number);
    // One operator may become several, so each keeps the place that it had in the file.
    const std::string place = text("{} {} of the file", name, position++);
    block.set_location(place);
    about(text("block '{}', {}", block.block().name, place), [&] {
      upgrade({name, op.strings(field::Operator::inputs), op.strings(field::Operator::outputs),
               OldAttributes(op)},
              {block, own, anywhere});
    });
  }
  return block.finish();
}

}  // namespace

OldAttributes::OldAttributes(const FlatTable& op) : table_(op.table(field::Operator::attribute)) {
  const size_t number = op.scalar<uint8_t>(field::Operator::attribute_type);
  if (number >= 1 && number <= attribute_tables().size()) fields_ = attribute_tables()[number - 1].fields;
}

size_t OldAttributes::position(std::string_view name) const {
  const size_t found = text("; {}", fields_).find(text("; {}:", name));
  if (found == std::string::npos) violate(Rule::attribute_value, "it has no attribute '{}'", name);
  return std::ranges::count(fields_.substr(0, found), ';');
}

// The unsigned types become the same bits in signed ones. A shape's values had no use but as results, so
// int48 serves, which is saved the same way and may have any rank.
DType upgraded_type(uint32_t number) {
  const std::string_view name = name_at(type_names(), number);
  if (name == "SHAPE") return DType::int48;
  return parse_dtype(name.starts_with("UINT") ? name.substr(1) : name).value_or(DType::unknown);
}

Graph read_graph(const FlatTable& root) {
  std::deque<OldBlock> blocks;
  Scope::Tensors anywhere;
  for (const FlatTable& region : root.tables(field::Root::regions)) {
    // Until 0.60 the blocks stood here, and a file omitted its version as 0.60's do.
    if (region.field_count() > field::Region::blocks + 1)
      fail("the file is older than TOSA 0.60, the first that this release reads");
    for (const FlatTable& table : region.tables(field::Region::blocks)) {
      OldBlock& block = blocks.emplace_back(OldBlock{table});
      for (const FlatTable& tensor : table.tables(field::Block::tensors)) {
        const OldTensor& old = block.tensors.emplace_back(read_tensor(tensor));
        anywhere.emplace(old.def.name, &old);
      }
      infer_reshapes(block);
    }
  }
  Graph graph;
  for (const OldBlock& block : blocks) graph.blocks.push_back(upgrade_block(block, anywhere));
  pass_captures(graph);
  return graph;
}

}  // namespace tosakit::legacy
