#include "driver/open_model.h"

#include "driver/npu_model.h"
#include "graph/shape_inference.h"
#include "tflite/reader.h"

namespace tosakit {
namespace {

// A graph keeps its dynamic shapes until its inputs' are given.
LoadedModel model_with_shapes(Graph graph, const std::vector<Shape>& input_shapes) {
  if (!has_dynamic_shapes(graph)) return model_from_graph(std::move(graph));
  const LoadedModel declared = model_from_graph(graph);
  std::map<std::string, Shape> named;
  for (size_t i = 0; i < std::min(input_shapes.size(), declared.inputs.size()); ++i)
    named[declared.inputs[i].name] = input_shapes[i];
  LoadedModel model =
      named.empty() ? declared : model_from_graph(infer_shapes(std::move(graph), named).value());
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Shape& shape = declared.inputs[i].shape;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == kUnknownSize) model.inputs[i].dynamic_axes.push_back(axis);
    }
  }
  return model;
}

LoadedModel read_any(const ModelFile& file, const tflite::LoweringOptions& lowering) {
  if (file.is_archive()) return model_from_archive(file);
  LoadedModel model = file.is_tflite() ? model_from_tflite(tflite::read_model(file.bytes), lowering)
                                       : model_with_shapes(file.graph(), lowering.input_shapes);
  model.path = file.name;
  model.source ? attach_npu(model) : attach_npu_to_graph(model);
  return model;
}

}  // namespace

Result<LoadedModel> open_model(const Path& path, const tflite::LoweringOptions& lowering) {
  return capture([&] {
    return open_model(ModelFile{path, read_file(path, FileAccess::map)}, lowering).value();
  });
}

Result<LoadedModel> open_model(const ModelFile& file, const tflite::LoweringOptions& lowering) {
  return capture([&] { return about(file.name.string(), [&] { return read_any(file, lowering); }); });
}

}  // namespace tosakit
