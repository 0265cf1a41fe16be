#include "driver/loaded_model.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/printable.h"
#include "graph/graph_index.h"

namespace tosakit {
namespace {

constexpr size_t kLongestStem = 120;

ModelTensor tensor_of(const TensorDef& def) {
  const Tensor& tensor = def.tensor;
  return {.name = def.name,
          .type = tensor.type(),
          .shape = tensor.shape(),
          .descr = def.npy_descr.empty() ? std::string(npy_descr(tensor.type())) : def.npy_descr};
}

// Stems differ even where a file system ignores case.
std::string unique_stem(std::string_view name, std::unordered_set<std::string>& taken) {
  std::string stem = file_stem(name);
  // Those of the inputs and outputs are spoken for.
  const std::string word = lower_case(stem.substr(0, stem.find_last_not_of("0123456789") + 1));
  if (word != lower_case(stem) && (word == "in" || word == "out")) stem += '_';
  while (!taken.insert(lower_case(stem)).second) stem += text("_{}", taken.size());
  return stem;
}

std::string descr_of(tflite::Type type, DType lowered) {
  if (type == tflite::Type::uint8) return "|u1";
  return std::string(npy_descr(type == tflite::Type::int64 ? DType::shape : lowered));
}

ModelTensor tensor_of(const tflite::Model& source, const tflite::LoweredTensor& lowered) {
  const tflite::TensorInfo& info = source.subgraphs[lowered.subgraph].tensors[lowered.tensor];
  ModelTensor tensor{.name = lowered.name,
                     .type = lowered.type,
                     .shape = lowered.shape,
                     .descr = descr_of(info.type, lowered.type),
                     .strict = true,
                     .quantization = is_float(lowered.type) ? tflite::Quantization() : info.quantization};
  for (size_t axis = 0; axis < std::min(info.shape_signature.size(), info.shape.size()); ++axis) {
    if (info.shape_signature[axis] < 0) tensor.dynamic_axes.push_back(static_cast<int64_t>(axis));
  }
  return tensor;
}

}  // namespace

std::string file_stem(std::string_view name) {
  std::string stem(name.substr(0, kLongestStem));
  const auto is_plain = [](char c) { return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  std::ranges::replace_if(stem, std::not_fn(is_plain), '_');
  return stem;
}

LoadedModel model_from_graph(Graph graph) {
  LoadedModel model{.graph = std::make_shared<const Graph>(std::move(graph))};
  const Block& main = model.graph->main();
  std::unordered_set<std::string> stems;
  for (const Block& block : model.graph->blocks) {
    const BlockIndex index(block);
    for (size_t position = 0; position < block.operators.size(); ++position) {
      const Operator& op = block.operators[position];
      if (op.op == Op::constant || op.op == Op::const_shape || op.op == Op::variable) continue;
      Verdict place;
      locate(place, block, position);
      for (const std::string& name : op.outputs) {
        const std::optional<size_t> found = index.find(name);
        if (!found) continue;
        ModelTensor& layer = model.layers.emplace_back(tensor_of(block.tensors[*found]));
        layer.block = block.name;
        layer.stem = unique_stem(name, stems);
        layer.producer =
            printable(text("{}{}{}{}", place.op, &block == &main ? "" : text(" in block '{}'", block.name),
                           op.location.empty() ? "" : " from ", op.location));
        layer.anonymous = name.starts_with(tflite::kTemporaryPrefix);
      }
    }
  }
  const BlockIndex index(main);
  const auto ports = [&](const std::vector<std::string>& names) {
    std::vector<ModelTensor> found;
    for (const std::string& name : names) {
      const std::optional<size_t> position = index.find(name);
      if (!position) violate(Rule::unknown_name, "no tensor is named '{}'", name);
      found.push_back(tensor_of(main.tensors[*position]));
    }
    return found;
  };
  model.inputs = ports(main.inputs);
  model.outputs = ports(main.outputs);
  return model;
}

LoadedModel model_from_tflite(tflite::Model source, const tflite::LoweringOptions& lowering) {
  tflite::Lowered lowered = tflite::lower(source, lowering);
  LoadedModel model{.graph = std::make_shared<const Graph>(std::move(lowered.graph)),
                    .custom_nodes = std::move(lowered.custom_nodes)};
  for (const tflite::LoweredTensor& input : lowered.inputs) model.inputs.push_back(tensor_of(source, input));
  for (const tflite::LoweredTensor& output : lowered.outputs)
    model.outputs.push_back(tensor_of(source, output));

  std::unordered_map<std::string_view, size_t> uses;
  for (const tflite::Subgraph& subgraph : source.subgraphs) {
    for (const tflite::TensorInfo& tensor : subgraph.tensors) ++uses[tensor.name];
  }
  for (const tflite::LoweredTensor& given : lowered.intermediates) {
    const tflite::TensorInfo& info = source.subgraphs[given.subgraph].tensors[given.tensor];
    ModelTensor& layer = model.layers.emplace_back(tensor_of(source, given));
    layer.offset = info.type == tflite::Type::uint8;
    layer.block = given.block;
    layer.stem = tflite::tensor_label(given.subgraph, given.tensor);
    layer.producer = tflite::describe_operator(source, given.subgraph, given.producer);
    layer.anonymous = info.name.empty() || uses[info.name] > 1;
  }
  model.source = std::make_shared<const tflite::Model>(std::move(source));
  return model;
}

}  // namespace tosakit
