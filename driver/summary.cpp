#include "driver/summary.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/printable.h"
#include "driver/session.h"
#include "driver/tensor_json.h"
#include "graph/declaration.h"

namespace tosakit {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSummaryVersion = 1;

// A feature is needed if the graph is illegal without it. Where either profile would do, the integer one
// stays.
Features needed_features(const LoadedModel& model) {
  Features needed = feature::kAll;
  for (Features tried = (feature::kAll + 1) / 2; tried != 0; tried /= 2) {
    if (validate(model, needed & ~tried).ok()) needed &= ~tried;
  }
  return needed;
}

std::vector<std::string> names_of(Features features) {
  std::vector<std::string> names;
  for (Features one = 1; one <= features; one *= 2) {
    if ((features & one) != 0) names.push_back(feature_names(one, ""));
  }
  return names;
}

std::set<std::string> variable_names(const Graph& graph) {
  std::set<std::string> names;
  for (const Block& block : graph.blocks) {
    for (const TensorDef& def : block.tensors) {
      if (def.variable) names.insert(printable(def.variable_key()));
    }
  }
  return names;
}

std::string describe(const ModelTensor& tensor) {
  std::string line = text("'{}' {}", printable(tensor.name), tensor.type_and_shape());
  const tflite::Quantization& q = tensor.quantization;
  if (q.scales.size() == 1) line += text(", scale {}, zero point {}", q.scales[0], q.zero_points[0]);
  if (q.scales.size() > 1) line += text(", quantized along axis {}", q.axis);
  return line;
}

Json json_list(const std::vector<ModelTensor>& tensors) {
  Json list = Json::array();
  for (const ModelTensor& tensor : tensors) list.push_back(json_of(tensor));
  return list;
}

std::string dot_string(std::initializer_list<std::string> lines) {
  const auto escaped = [](const std::string& line) {
    std::string safe;
    for (const char c : printable(line)) {
      if (c == '"' || c == '\\') safe += '\\';
      c == '&' ? safe += "&amp;" : safe += c;
    }
    return safe;
  };
  return text("\"{}\"", join(lines, "\\n", escaped));
}

}  // namespace

ModelSummary::ModelSummary(const LoadedModel& model)
    : model_(model), unsupported_(unsupported_operators(model)), verdict_(validate(model)) {
  model.source ? list_tflite() : list_tosa();
  if (!verdict_.ok()) return;
  features_ = needed_features(model);
  if (validate(model, feature::kAll, kLevel8K).ok()) level_ = kLevel8K;
}

void ModelSummary::list_tflite() {
  std::map<std::string_view, const ModelTensor*> layers;
  for (const ModelTensor& layer : model_.layers) layers[layer.stem] = &layer;
  for (int32_t index = 0; const tflite::Subgraph& subgraph : model_.source->subgraphs) {
    const auto keys = [&](const std::vector<int32_t>& tensors) {
      std::vector<std::string> found;
      for (const int32_t tensor : tensors) {
        if (tensor != tflite::kNoTensor) found.push_back(tflite::tensor_label(index, tensor));
      }
      return found;
    };
    for (size_t position = 0; const tflite::Operation& op : subgraph.operators) {
      rows_.push_back({index == 0 ? std::string(kMainBlock) : text("subgraph{}", index), position++,
                       printable(op.name), keys(op.inputs), keys(op.outputs)});
      for (const std::string& key : rows_.back().outputs)
        rows_.back().layers.push_back(layers.contains(key) ? layers[key] : nullptr);
    }
    if (index == 0) {
      input_keys_ = keys(subgraph.inputs);
      output_keys_ = keys(subgraph.outputs);
    }
    ++index;
  }
}

void ModelSummary::list_tosa() {
  std::map<std::pair<std::string_view, std::string_view>, const ModelTensor*> layers;
  for (const ModelTensor& layer : model_.layers) layers[{layer.block, layer.name}] = &layer;
  for (const Block& block : model_.graph->blocks) {
    for (size_t position = 0; position < block.operators.size(); ++position) {
      const Operator& op = block.operators[position];
      if (op.op == Op::constant || op.op == Op::const_shape) continue;
      rows_.push_back({printable(block.name), position, std::string(name_of(op.op)), op.inputs, op.outputs});
      for (const std::string& name : op.outputs) rows_.back().layers.push_back(layers[{block.name, name}]);
    }
  }
  input_keys_ = model_.graph->main().inputs;
  output_keys_ = model_.graph->main().outputs;
}

std::string ModelSummary::format() const {
  return model_.source ? "TFLite" : "TOSA " + to_string(model_.graph->version);
}

std::map<std::string, size_t> ModelSummary::counts() const {
  std::map<std::string, size_t> found;
  for (const Row& row : rows_) ++found[row.name];
  return found;
}

std::string ModelSummary::as_text(bool list_operators) const {
  std::string lines = text("{}: {}\n", printable(model_.path.string()), format());
  for (size_t i = 0; const ModelTensor& input : model_.inputs) {
    lines += text("Input {}: {}{}\n", i++, describe(input),
                  input.dynamic_axes.empty() ? "" : ", dynamic axes " + to_string(input.dynamic_axes));
  }
  for (size_t i = 0; const ModelTensor& output : model_.outputs)
    lines += text("Output {}: {}\n", i++, describe(output));
  if (verdict_.ok()) lines += text("Needs: {}; level {}\n", feature_names(features_, ", "), level_.name);
  if (const auto names = variable_names(*model_.graph); !names.empty()) {
    lines += text("Variables: {}\n", join(names));
  }
  lines += text("Operators: {}\n", rows_.size());
  for (const auto& [name, count] : counts()) lines += text("  {:5} {}\n", count, name);
  for (const std::string* block = nullptr;
       const Row& row : list_operators ? std::span(rows_) : std::span<const Row>()) {
    if (block == nullptr || *block != row.block) lines += text("Block {}:\n", *(block = &row.block));
    lines += text("  {:5} {}", row.position, row.name);
    for (const ModelTensor* layer : row.layers) {
      if (layer != nullptr) lines += text(" -> {} {}", layer->stem, describe(*layer));
    }
    lines += '\n';
  }
  if (!unsupported_.empty()) lines += text("Cannot run:\n  {}\n", join(unsupported_, "\n  "));
  return lines;
}

std::string ModelSummary::as_json(std::string_view extra) const {
  Json json = {{"version", kSummaryVersion},
               {"format", format()},
               {"inputs", json_list(model_.inputs)},
               {"outputs", json_list(model_.outputs)},
               {"valid", verdict_.ok()}};
  if (verdict_.ok()) {
    json["profiles"] = names_of(features_ & feature::kProfiles);
    json["extensions"] = names_of(features_ & feature::kExtensions);
    json["level"] = level_.name;
  }
  json["variables"] = variable_names(*model_.graph);
  json["operator_counts"] = counts();
  json["unsupported"] = unsupported_;
  json.update(Json::parse(extra));
  Json& operators = json["operators"] = Json::array();
  for (const Row& row : rows_) {
    Json outputs = Json::array();
    for (const ModelTensor* layer : row.layers) {
      if (layer != nullptr) outputs.push_back(json_of(*layer));
    }
    operators.push_back(
        {{"block", row.block}, {"index", row.position}, {"name", row.name}, {"outputs", outputs}});
  }
  return json.dump(2) + '\n';
}

std::string ModelSummary::as_dot() const {
  struct Source {
    std::string node;
    const ModelTensor* tensor;
  };
  std::map<std::pair<std::string_view, std::string_view>, Source> sources;
  std::map<std::string_view, std::string> nodes;  // Of each block.
  const auto add_port = [&](const std::string& node, const ModelTensor& port) {
    nodes[kMainBlock] +=
        text("    {} [shape=ellipse, label={}];\n", node, dot_string({port.name, port.type_and_shape()}));
  };
  for (size_t i = 0; i < model_.inputs.size(); ++i) {
    add_port(text("in{}", i), model_.inputs[i]);
    sources[{kMainBlock, input_keys_[i]}] = {text("in{}", i), nullptr};
  }
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    nodes[row.block] +=
        text("    op{} [label={}];\n", i, dot_string({text("{} {}", row.position, row.name)}));
    for (size_t k = 0; k < row.outputs.size(); ++k)
      sources[{row.block, row.outputs[k]}] = {text("op{}", i), row.layers[k]};
  }
  std::string edges;
  const auto add_edge = [&](std::string_view block, std::string_view key, const std::string& target) {
    const auto found = sources.find({block, key});
    if (found == sources.end()) return;
    const ModelTensor* tensor = found->second.tensor;
    edges += text("  {} -> {} [label={}];\n", found->second.node, target,
                  dot_string({tensor != nullptr ? tensor->type_and_shape() : ""}));
  };
  for (size_t i = 0; i < rows_.size(); ++i) {
    for (const std::string& key : rows_[i].inputs) add_edge(rows_[i].block, key, text("op{}", i));
  }
  for (size_t i = 0; i < model_.outputs.size(); ++i) {
    add_port(text("out{}", i), model_.outputs[i]);
    add_edge(kMainBlock, output_keys_[i], text("out{}", i));
  }
  std::string dot = "digraph model {\n  node [shape=box];\n";
  for (size_t i = 0; const auto& [block, lines] : nodes) {
    dot += text("  subgraph cluster_{} {{\n    label={};\n{}  }}\n", i++, dot_string({std::string(block)}),
                lines);
  }
  return dot + edges + "}\n";
}

}  // namespace tosakit
