#include "tflite/writer.h"

#include <algorithm>

#include "tflite/fields.h"

namespace tosakit::tflite {
namespace {

using Ref = FlatWriter::Ref;

// The fields of a member of the BuiltinOptions union: a number's size in bytes, 's' for a string, or 'v' for
// a vector of 4-byte numbers. The members that are not listed have no fields.
struct OptionsLayout {
  uint8_t type;
  std::string_view fields;
};

// clang-format off
constexpr OptionsLayout kOptionsLayouts[] = {
    {1, "1441441"}, {2, "1444144"}, {3, "4vv"}, {4, "1"}, {5, "144441"}, {6, "411"}, {7, "11"},
    {8, "11111"}, {9, "4"}, {10, "41"}, {11, "11"}, {12, "1"}, {13, "4444"}, {14, "14411"},
    {15, "4411"}, {16, "4"}, {17, "v"}, {18, "441"}, {19, "4"}, {20, "1"}, {21, "1"}, {23, "44"},
    {27, "1"}, {28, "11"}, {29, "1"}, {30, "v"}, {31, "111"}, {32, "444441"}, {35, "4"}, {37, "11"},
    {40, "1"}, {49, "14411"}, {50, "1"}, {55, "1"}, {57, "1"}, {58, "4441"}, {59, "44"}, {61, "4"},
    {64, "44"}, {69, "144111"}, {70, "1111"}, {71, "144111"}, {74, "11"}, {75, "4"}, {77, "1"},
    {79, "4"}, {80, "1"}, {87, "44"}, {92, "44"}, {93, "44"}, {94, "4"}, {101, "111"}, {102, "11"},
    {103, "4"}, {106, "14441444"}, {107, "411"}, {111, "ss"}, {114, "88"}, {115, "v"}, {116, "1"}};
// clang-format on

// A field that is present is written whatever its value, because its default is not known here.
template <class T>
FlatWriter::Field copy_number(const FlatTable& table, size_t field) {
  const T value = table.scalar<T>(field);
  return {field, value, static_cast<T>(~value)};
}

Ref write_tensor(FlatWriter& writer, const TensorInfo& tensor) {
  const Quantization& given = tensor.quantization;
  Ref quantization;
  if (!given.scales.empty()) {
    quantization = writer.table({{quantization_field::scales, writer.vector(given.scales)},
                                 {quantization_field::zero_points, writer.vector(given.zero_points)},
                                 {quantization_field::axis, given.axis}});
  }
  const std::vector<int32_t> shape(tensor.shape.begin(), tensor.shape.end());
  return writer.table({{tensor_field::shape, writer.vector(shape)},
                       {tensor_field::type, tensor.type},
                       {tensor_field::name, writer.string(tensor.name)},
                       {tensor_field::quantization, quantization},
                       {tensor_field::is_variable, tensor.is_variable}});
}

}  // namespace

Ref copy_options(FlatWriter& writer, const Operation& op) {
  if (!op.options) return {};
  const auto* layout = std::ranges::find(kOptionsLayouts, op.options_type, &OptionsLayout::type);
  const std::string_view kinds = layout == std::end(kOptionsLayouts) ? "" : layout->fields;
  std::vector<FlatWriter::Field> fields;
  for (size_t field = 0; field < kinds.size(); ++field) {
    if (!op.options.has(field)) continue;
    switch (kinds[field]) {
      case '1': fields.push_back(copy_number<uint8_t>(op.options, field)); break;
      case '4': fields.push_back(copy_number<uint32_t>(op.options, field)); break;
      case '8': fields.push_back(copy_number<uint64_t>(op.options, field)); break;
      case 's': fields.emplace_back(field, writer.string(op.options.string(field))); break;
      default: fields.emplace_back(field, writer.vector(op.options.vector<uint32_t>(field)));
    }
  }
  return writer.table(fields);
}

Buffer write_operator(const Model& model, int32_t subgraph, int32_t position) {
  const Subgraph& owner = model.subgraphs[subgraph];
  const Operation& op = owner.operators[position];
  FlatWriter writer;
  std::vector<Ref> tensors;
  const auto write_tensors = [&](std::vector<int32_t> list) {
    for (int32_t& tensor : list) {
      if (tensor == kNoTensor) continue;
      tensors.push_back(write_tensor(writer, owner.tensors[tensor]));
      tensor = static_cast<int32_t>(tensors.size() - 1);
    }
    return list;
  };
  std::vector<int32_t> inputs = write_tensors(op.inputs);
  const Ref outputs = writer.vector(write_tensors(op.outputs));
  const Ref operation =
      writer.table({{operator_field::inputs, writer.vector(inputs)},
                    {operator_field::outputs, outputs},
                    {operator_field::intermediates, writer.vector(write_tensors(op.intermediates))},
                    {operator_field::options_type, op.options_type},
                    {operator_field::options, copy_options(writer, op)},
                    {operator_field::custom_options,
                     op.custom_options ? writer.bytes(op.custom_options.bytes(), 1) : Ref()}});
  std::erase(inputs, kNoTensor);
  const Ref graph = writer.table({{subgraph_field::tensors, writer.tables(tensors)},
                                  {subgraph_field::inputs, writer.vector(inputs)},
                                  {subgraph_field::outputs, outputs},
                                  {subgraph_field::operators, writer.tables({&operation, 1})}});
  const Ref code = writer.table({{code_field::short_code, static_cast<int8_t>(std::min(op.code, INT8_MAX))},
                                 {code_field::custom_code, op.is_custom() ? writer.string(op.name) : Ref()},
                                 {code_field::version, op.version, 1},
                                 {code_field::code, op.code}});
  const Ref no_data = writer.table({});
  return writer.finish(writer.table({{model_field::version, kSchemaVersion},
                                     {model_field::operator_codes, writer.tables({&code, 1})},
                                     {model_field::subgraphs, writer.tables({&graph, 1})},
                                     {model_field::buffers, writer.tables({&no_data, 1})}}),
                       kIdentifier);
}

}  // namespace tosakit::tflite
