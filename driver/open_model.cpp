#include "driver/open_model.h"

#include "serialization/tosa_serialization_handler.h"
#include "tflite/reader.h"

namespace tosakit {
namespace {

LoadedModel read_any(const Path& path, const tflite::LoweringOptions& lowering) {
  const Buffer bytes = read_file(path, FileAccess::map);
  if (tflite::is_tflite(bytes) || lower_case(path.extension().string()) == ".tflite") {
    return about(path.string(), [&] { return model_from_tflite(tflite::read_model(bytes), lowering); });
  }
  Graph graph = TosaSerializationHandler::load_file(path, FileAccess::map).value();
  return about(path.string(), [&] { return model_from_graph(std::move(graph)); });
}

}  // namespace

Result<LoadedModel> open_model(const Path& path, const tflite::LoweringOptions& lowering) {
  return capture([&] {
    LoadedModel model = read_any(path, lowering);
    model.path = path;
    return model;
  });
}

}  // namespace tosakit
