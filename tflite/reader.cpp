#include "tflite/reader.h"

#include <algorithm>

#include "core/text.h"
#include "core/verdict.h"
#include "tflite/fields.h"

namespace tosakit::tflite {
namespace {

Shape read_shape(const FlatTable& table, size_t field) {
  const std::vector<int32_t> dimensions = table.vector<int32_t>(field);
  return {dimensions.begin(), dimensions.end()};
}

Quantization read_quantization(const FlatTable& table) {
  Quantization result{table.vector<float>(quantization_field::scales),
                      table.vector<int64_t>(quantization_field::zero_points),
                      table.scalar<int32_t>(quantization_field::axis)};
  const size_t count = result.scales.size();
  if (count != 0 && result.zero_points.size() > 1 && result.zero_points.size() != count) {
    fail("it has {} scales but {} zero points", count, result.zero_points.size());
  }
  // Writers save space by giving a zero point once, or not at all.
  result.zero_points.resize(count, result.zero_points.empty() ? 0 : int64_t{result.zero_points[0]});
  return result;
}

class Reader {
 public:
  explicit Reader(const Buffer& bytes)
      : bytes_(bytes),
        root_(FlatTable::root(bytes, kIdentifier, "TFLite model")),
        codes_(root_.tables(model_field::operator_codes)) {}

  Model read() && {
    const auto version = root_.scalar<uint32_t>(model_field::version);
    if (version != kSchemaVersion) fail("its schema version is {}, not {}", version, kSchemaVersion);
    model_.description = root_.string(model_field::description);
    for (const FlatTable& table : root_.tables(model_field::buffers)) {
      model_.buffers.push_back(payload(table, buffer_field::data, buffer_field::offset));
    }
    for (const FlatTable& table : root_.tables(model_field::metadata)) {
      model_.metadata.push_back(
          {table.string(metadata_field::name), buffer(table.scalar<uint32_t>(metadata_field::buffer))});
    }
    for (const FlatTable& table : root_.tables(model_field::subgraphs)) {
      model_.subgraphs.push_back(
          about(text("subgraph {}", model_.subgraphs.size()), [&] { return read_subgraph(table); }));
    }
    if (model_.subgraphs.empty()) fail("the TFLite model has no subgraph");
    return std::move(model_);
  }

 private:
  // Bytes are kept in the table, or after the FlatBuffer at an offset whose size is the next field.
  [[nodiscard]] Buffer payload(const FlatTable& table, size_t inline_field, size_t offset_field) const {
    const auto offset = table.scalar<uint64_t>(offset_field);
    if (offset <= 1) return table.bytes(inline_field);
    const auto size = table.scalar<uint64_t>(offset_field + 1);
    if (offset > bytes_.size() || size > bytes_.size() - offset) {
      fail("the TFLite model is truncated or corrupt: it has data beyond the end of the file");
    }
    return size == 0 ? Buffer() : bytes_.slice(offset, size);
  }

  [[nodiscard]] Buffer buffer(uint32_t index) const {
    if (index < model_.buffers.size()) return model_.buffers[index];
    if (index != 0) fail("there is no buffer {}: the model has {}", index, model_.buffers.size());
    return {};
  }

  [[nodiscard]] TensorInfo read_tensor(const FlatTable& table) const {
    const FlatTable quantization = table.table(tensor_field::quantization);
    TensorInfo tensor{.name = table.string(tensor_field::name),
                      .type = table.scalar<Type>(tensor_field::type),
                      .shape = read_shape(table, tensor_field::shape),
                      .shape_signature = read_shape(table, tensor_field::signature),
                      .quantization = read_quantization(quantization),
                      .buffer = table.scalar<uint32_t>(tensor_field::buffer),
                      .is_variable = table.scalar<bool>(tensor_field::is_variable)};
    tensor.data = buffer(tensor.buffer);
    if (table.has(tensor_field::sparsity)) tensor.special_encoding = "sparse";
    if (table.scalar<uint32_t>(tensor_field::external) != 0) tensor.special_encoding = "kept in another file";
    if (quantization.scalar<uint8_t>(quantization_field::details_type) != 0) {
      tensor.special_encoding = "quantized by blocks or a custom scheme";
    }

    // Some writers mark a dynamic batch in the shape itself.
    if (!tensor.shape.empty() && tensor.shape[0] == -1) {
      tensor.shape_signature = tensor.shape;
      tensor.shape[0] = 1;
    }
    if (std::ranges::any_of(tensor.shape, [](int64_t length) { return length < 0; })) {
      fail("its shape {} has a negative dimension", to_string(tensor.shape));
    }
    const size_t size = element_size(tensor.type);
    if (tensor.data && tensor.special_encoding.empty() && size != 0 &&
        tensor.data.size() / size < static_cast<uint64_t>(element_count(tensor.shape))) {
      fail("its {} bytes are too few for {} {}", tensor.data.size(), name_of(tensor.type),
           to_string(tensor.shape));
    }
    return tensor;
  }

  static std::vector<int32_t> read_positions(const FlatTable& table, size_t field, const Subgraph& subgraph,
                                             int32_t lowest = 0) {
    std::vector<int32_t> positions = table.vector<int32_t>(field);
    for (const int32_t position : positions) {
      if (position < lowest || position >= std::ssize(subgraph.tensors)) {
        fail("there is no tensor {}: the subgraph has {}", position, subgraph.tensors.size());
      }
    }
    return positions;
  }

  [[nodiscard]] Operation read_operator(const FlatTable& table, const Subgraph& subgraph) const {
    const auto index = table.scalar<uint32_t>(operator_field::code_index);
    if (index >= codes_.size()) fail("there is no operator code {}: the model has {}", index, codes_.size());
    const FlatTable& entry = codes_[index];
    // Old files have only the short code, which cannot pass 127.
    const int32_t code = std::max<int32_t>(entry.scalar<int8_t>(code_field::short_code),
                                           entry.scalar<int32_t>(code_field::code));
    return {.code = code,
            .name = code == kCustomCode ? entry.string(code_field::custom_code) : builtin_name(code),
            .version = entry.scalar<int32_t>(code_field::version, 1),
            .inputs = read_positions(table, operator_field::inputs, subgraph, kNoTensor),
            .outputs = read_positions(table, operator_field::outputs, subgraph),
            .intermediates = read_positions(table, operator_field::intermediates, subgraph, kNoTensor),
            .options_type = table.scalar<uint8_t>(operator_field::options_type),
            .options = table.table(operator_field::options),
            .custom_options =
                payload(table, operator_field::custom_options, operator_field::custom_options_offset)};
  }

  [[nodiscard]] Subgraph read_subgraph(const FlatTable& table) const {
    Subgraph subgraph{.name = table.string(subgraph_field::name)};
    for (const FlatTable& tensor : table.tables(subgraph_field::tensors)) {
      subgraph.tensors.push_back(
          about(text("tensor {}", subgraph.tensors.size()), [&] { return read_tensor(tensor); }));
    }
    subgraph.inputs = read_positions(table, subgraph_field::inputs, subgraph);
    subgraph.outputs = read_positions(table, subgraph_field::outputs, subgraph);
    for (const FlatTable& op : table.tables(subgraph_field::operators)) {
      subgraph.operators.push_back(
          about(text("operator {}", subgraph.operators.size()), [&] { return read_operator(op, subgraph); }));
    }
    return subgraph;
  }

  Buffer bytes_;
  FlatTable root_;
  std::vector<FlatTable> codes_;
  Model model_;
};

}  // namespace

bool is_tflite(const Path& path, const Buffer& bytes) {
  return (bytes.size() >= 8 && bytes.chars().substr(4, 4) == kIdentifier) ||
         lower_case(path.extension().string()) == ".tflite";
}

Model read_model(const Buffer& bytes) { return Reader(bytes).read(); }

}  // namespace tosakit::tflite
