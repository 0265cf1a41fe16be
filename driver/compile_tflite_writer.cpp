// Writes the compiled model. What tflite::Model does not hold is copied from the source's own tables.
#include <algorithm>
#include <map>

#include "driver/compile_tflite.h"
#include "driver/npu_arena.h"
#include "tflite/fields.h"
#include "tflite/writer.h"

namespace tosakit {
namespace {

using namespace tflite;
using Ref = FlatWriter::Ref;

constexpr std::string_view kPlanName = "OfflineMemoryAllocation";
constexpr size_t kAlignment = 16;
// A FlexBuffer that holds 1, the only kind of ethos-u operator.
constexpr std::byte kNpuOptions[] = {std::byte{1}, std::byte{4}, std::byte{1}};
constexpr uint8_t kLastKnownOptions = 126;

// Fields that only this file touches.
enum : uint8_t { kMin, kMax };
enum : uint8_t { kHasRank = 8, kVariantTensors };
enum : uint8_t { kCustomFormat = 6, kMutatedInputs, kSecondOptionsType = 11, kSecondOptions };
enum : uint8_t { kSignatures = 7 };
enum : uint8_t { kSignatureInputs, kSignatureOutputs, kSignatureKey, kSignatureSubgraph = 4 };
enum : uint8_t { kPortName, kPortTensor };

class ModelWriter {
 public:
  ModelWriter(const Model& source, const CompiledModel& model) : source_(source), model_(model) {
    add_buffer({});
  }

  Buffer write(const FlatTable& root) {
    std::vector<Ref> subgraphs;
    for (const FlatTable& table : root.tables(model_field::subgraphs))
      subgraphs.push_back(write_subgraph(subgraphs.size(), table));
    std::vector<Ref> metadata;
    const auto add_metadata = [&](std::string_view name, std::span<const std::byte> bytes) {
      metadata.push_back(writer_.table(
          {{metadata_field::name, writer_.string(name)}, {metadata_field::buffer, add_buffer(bytes)}}));
    };
    for (const Metadata& entry : source_.metadata) {
      if (entry.name != kPlanName) add_metadata(entry.name, entry.data.bytes());
    }
    offsets_.insert(offsets_.begin(),
                    {0, static_cast<int32_t>(subgraphs.size()), static_cast<int32_t>(offsets_.size())});
    add_metadata(kPlanName, std::as_bytes(std::span(offsets_)));
    std::vector<Ref> signatures;
    for (const FlatTable& table : root.tables(kSignatures)) signatures.push_back(write_signature(table));
    return writer_.finish(writer_.table({{model_field::version, kSchemaVersion},
                                         {model_field::operator_codes, writer_.tables(codes_)},
                                         {model_field::subgraphs, writer_.tables(subgraphs)},
                                         {model_field::description, writer_.string(source_.description)},
                                         {model_field::buffers, writer_.tables(buffers_)},
                                         {model_field::metadata, writer_.tables(metadata)},
                                         {kSignatures, writer_.tables(signatures)}}),
                          kIdentifier);
  }

 private:
  // Every tensor has a buffer of its own, but buffers may share their bytes.
  uint32_t add_buffer(std::span<const std::byte> bytes) {
    const auto [entry, is_new] = contents_.try_emplace({bytes.data(), bytes.size()});
    if (is_new && !bytes.empty()) entry->second = writer_.bytes(bytes, kAlignment);
    buffers_.push_back(writer_.table({{buffer_field::data, entry->second}}));
    return buffers_.size() - 1;
  }

  template <class T>
  Ref copy_vector(const FlatTable& table, size_t field) {
    return table.has(field) ? writer_.vector(table.vector<T>(field)) : Ref();
  }

  uint32_t code_of(int32_t code, const std::string& name, int32_t version) {
    const auto [entry, is_new] = code_numbers_.try_emplace({code, name, version}, codes_.size());
    if (is_new) {
      codes_.push_back(
          writer_.table({{code_field::short_code, static_cast<int8_t>(std::min(code, INT8_MAX))},
                         {code_field::custom_code, code == kCustomCode ? writer_.string(name) : Ref()},
                         {code_field::version, version, 1},
                         {code_field::code, code}}));
    }
    return entry->second;
  }

  int32_t add_tensor(const TensorInfo& tensor, std::span<const std::byte> data, const FlatTable* table,
                     int32_t offset) {
    std::vector<FlatWriter::Field> fields{
        {tensor_field::shape, writer_.vector(std::vector<int32_t>(tensor.shape.begin(), tensor.shape.end()))},
        {tensor_field::type, tensor.type},
        {tensor_field::buffer, add_buffer(data)},
        {tensor_field::name, writer_.string(tensor.name)},
        {tensor_field::is_variable, tensor.is_variable}};
    if (table != nullptr) {
      if (!tensor.special_encoding.empty() || !table->tables(kVariantTensors).empty())
        fail("tensor '{}' is {}, which TFLite Micro does not read", tensor.name,
             tensor.special_encoding.empty() ? "a variant" : tensor.special_encoding);
      fields.emplace_back(tensor_field::signature, copy_vector<int32_t>(*table, tensor_field::signature));
      fields.emplace_back(kHasRank, table->scalar<bool>(kHasRank));
      if (const FlatTable given = table->table(tensor_field::quantization)) {
        fields.emplace_back(tensor_field::quantization,
                            writer_.table({{kMin, copy_vector<float>(given, kMin)},
                                           {kMax, copy_vector<float>(given, kMax)},
                                           {quantization_field::scales,
                                            copy_vector<float>(given, quantization_field::scales)},
                                           {quantization_field::zero_points,
                                            copy_vector<int64_t>(given, quantization_field::zero_points)},
                                           {quantization_field::axis, tensor.quantization.axis}}));
      }
    }
    tensors_.push_back(writer_.table(fields));
    offsets_.push_back(offset);
    return static_cast<int32_t>(tensors_.size() - 1);
  }

  // Scratch memory starts the arena.
  int32_t add_bytes(std::string name, int64_t size, std::span<const std::byte> data = {}) {
    return add_tensor({.name = std::move(name), .type = Type::uint8, .shape = {size}}, data, nullptr,
                      data.empty() ? 0 : -1);
  }

  Ref write_cpu_operator(const Operation& op, const FlatTable& table,
                         FunctionRef<std::vector<int32_t>(std::vector<int32_t>)> renumber) {
    const FlatTable second = table.table(kSecondOptions);
    if (second.field_count() > 0 || (op.options_type > kLastKnownOptions && op.options.field_count() > 0))
      fail("the options of {} are of a kind that cannot be copied", op.name);
    return writer_.table({{operator_field::code_index, code_of(op.code, op.name, op.version)},
                          {operator_field::inputs, writer_.vector(renumber(op.inputs))},
                          {operator_field::outputs, writer_.vector(renumber(op.outputs))},
                          {operator_field::options_type, op.options_type},
                          {operator_field::options, copy_options(writer_, op)},
                          {operator_field::custom_options,
                           op.custom_options ? writer_.bytes(op.custom_options.bytes(), kAlignment) : Ref()},
                          {kCustomFormat, table.scalar<uint8_t>(kCustomFormat)},
                          {kMutatedInputs, copy_vector<uint8_t>(table, kMutatedInputs)},
                          {operator_field::intermediates,
                           op.intermediates.empty() ? Ref() : writer_.vector(renumber(op.intermediates))},
                          {kSecondOptionsType, table.scalar<uint8_t>(kSecondOptionsType)},
                          {kSecondOptions, second ? writer_.table({}) : Ref()}});
  }

  // The constants, the scratch memory and the fast one. The driver wants an address for each, even if it is
  // empty.
  std::vector<int32_t> add_memories() {
    static constexpr std::byte kNoConstants[kAlignment]{};
    const std::span<const std::byte> constants =
        model_.constants.bytes().empty() ? kNoConstants : model_.constants.bytes();
    const int32_t first = add_bytes("ethos_u_constants", std::ssize(constants), constants);
    const int32_t scratch = add_bytes("ethos_u_scratch", model_.arena_size);
    return {first, scratch,
            model_.cache_size > 0 ? add_bytes("ethos_u_scratch_fast", model_.cache_size) : scratch};
  }

  Ref write_subgraph(size_t index, const FlatTable& table) {
    const Subgraph& source = source_.subgraphs[index];
    const CompiledSubgraph& compiled = model_.subgraphs[index];
    const std::vector<FlatTable> tensor_tables = table.tables(subgraph_field::tensors);
    const std::vector<FlatTable> operator_tables = table.tables(subgraph_field::operators);
    tensors_.clear();
    std::map<int32_t, int32_t>& numbers = tensor_numbers_.emplace_back();
    const auto renumber = [&](std::vector<int32_t> tensors) {
      for (int32_t& tensor : tensors) {
        if (tensor == kNoTensor) continue;
        const TensorInfo& info = source.tensors[tensor];
        if (!numbers.contains(tensor))
          numbers[tensor] =
              add_tensor(info, info.data.bytes(), &tensor_tables[tensor], compiled.offsets[tensor]);
        tensor = numbers[tensor];
      }
      return tensors;
    };
    const Ref inputs = writer_.vector(renumber(source.inputs));
    const Ref outputs = writer_.vector(renumber(source.outputs));
    std::vector<int32_t> memories;
    std::vector<Ref> operators;
    for (const CompiledOperator& op : compiled.operators) {
      if (!op.draft) {
        operators.push_back(
            write_cpu_operator(source.operators[op.position], operator_tables[op.position], renumber));
        continue;
      }
      if (memories.empty()) memories = add_memories();
      std::vector<int32_t> operands = renumber(op.inputs);
      operands.insert(operands.begin(), memories.begin(), memories.end());
      operands.insert(operands.begin(), add_bytes(text("ethos_u_command_stream_{}", operators.size()),
                                                  std::ssize(op.payload), op.payload));
      operators.push_back(
          writer_.table({{operator_field::code_index, code_of(kCustomCode, std::string(kNpuOperatorName), 1)},
                         {operator_field::inputs, writer_.vector(operands)},
                         {operator_field::outputs, writer_.vector(renumber(op.outputs))},
                         {operator_field::custom_options, writer_.bytes(kNpuOptions, 1)}}));
    }
    return writer_.table({{subgraph_field::tensors, writer_.tables(tensors_)},
                          {subgraph_field::inputs, inputs},
                          {subgraph_field::outputs, outputs},
                          {subgraph_field::operators, writer_.tables(operators)},
                          {subgraph_field::name, writer_.string(source.name)}});
  }

  Ref write_signature(const FlatTable& table) {
    const auto subgraph = table.scalar<uint32_t>(kSignatureSubgraph);
    const auto write_ports = [&](size_t field) {
      std::vector<Ref> ports;
      for (const FlatTable& port : table.tables(field)) {
        const auto tensor = port.scalar<int32_t>(kPortTensor);
        if (subgraph >= tensor_numbers_.size() || !tensor_numbers_[subgraph].contains(tensor))
          fail("signature '{}' names tensor {}, which is no input or output", table.string(kSignatureKey),
               tensor);
        ports.push_back(writer_.table({{kPortName, writer_.string(port.string(kPortName))},
                                       {kPortTensor, tensor_numbers_[subgraph][tensor]}}));
      }
      return writer_.tables(ports);
    };
    return writer_.table({{kSignatureInputs, write_ports(kSignatureInputs)},
                          {kSignatureOutputs, write_ports(kSignatureOutputs)},
                          {kSignatureKey, writer_.string(table.string(kSignatureKey))},
                          {kSignatureSubgraph, subgraph}});
  }

  const Model& source_;
  const CompiledModel& model_;
  FlatWriter writer_;
  std::vector<Ref> buffers_;
  std::map<std::pair<const std::byte*, size_t>, Ref> contents_;
  std::vector<Ref> codes_;
  std::map<std::tuple<int32_t, std::string, int32_t>, uint32_t> code_numbers_;
  std::vector<Ref> tensors_;                                // Of the subgraph that is being written.
  std::vector<std::map<int32_t, int32_t>> tensor_numbers_;  // From the source's, for each subgraph.
  std::vector<int32_t> offsets_;
};

}  // namespace

Buffer write_compiled_model(const Buffer& file, const Model& source, const CompiledModel& model) {
  return ModelWriter(source, model).write(FlatTable::root(file, kIdentifier, ".tflite"));
}

}  // namespace tosakit
