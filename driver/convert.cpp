#include "driver/convert.h"

#include "core/printable.h"
#include "driver/open_model.h"
#include "driver/session.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit {
namespace {

std::vector<Shape> shapes_with_batch(const LoadedModel& model, int64_t batch) {
  std::vector<Shape> shapes;
  bool changed = false;
  for (const ModelTensor& input : model.inputs) {
    shapes.push_back(input.shape);
    if (input.dynamic_axes.empty() || input.dynamic_axes[0] != 0) continue;
    shapes.back()[0] = batch;
    changed = true;
  }
  if (!changed) fail("{}: no input has a dynamic batch", model.path.string());
  return shapes;
}

Buffer serialized(const Graph& graph, bool as_json) {
  if (!as_json) return TosaSerializationHandler::to_binary(graph).value();
  const std::string json = TosaSerializationHandler::to_json(graph).value();
  return Buffer::copy_of(std::as_bytes(std::span(json)));
}

}  // namespace

Result<Conversion> convert_model(const ModelFile& file, const Path& output, const ConvertOptions& options) {
  return capture([&] {
    const std::string extension = lower_case(output.extension().string());
    if (extension != ".tosa" && extension != ".json")
      fail("{}: the result must be named .tosa or .json", output.string());
    LoadedModel model = open_model(file, {.release = options.release}).value();
    if (options.batch != 0) {
      const std::vector<Shape> shapes = shapes_with_batch(model, static_cast<int64_t>(options.batch));
      model = open_model(file, {shapes, options.release}).value();
    }
    // A TOSA file is converted as it is, so that an illegal test case stays one.
    if (model.source) validate(model).throw_unless_ok();
    Conversion conversion{serialized(*model.graph, extension == ".json")};
    for (const tflite::CustomNode& node : model.custom_nodes)
      conversion.notes.push_back(
          printable(text("{} became a CUSTOM operator: {}", node.location, node.reason)));
    return conversion;
  });
}

}  // namespace tosakit
