#include "driver/open_model.h"

#include "driver/npu_archive.h"
#include "driver/npu_model.h"
#include "serialization/tosa_serialization_handler.h"
#include "tflite/reader.h"

namespace tosakit {
namespace {

LoadedModel read_any(const Path& path, const tflite::LoweringOptions& lowering) {
  const Buffer bytes = read_file(path, FileAccess::map);
  const std::string extension = lower_case(path.extension().string());
  if (is_zip(bytes) || extension == ".npz")
    return about(path.string(), [&] { return model_from_archive(path); });
  if (tflite::is_tflite(path, bytes)) {
    return about(path.string(), [&] {
      LoadedModel model = model_from_tflite(tflite::read_model(bytes), lowering);
      model.path = path;
      attach_npu(model);
      return model;
    });
  }
  Graph graph = TosaSerializationHandler::load_file(path, FileAccess::map).value();
  return about(path.string(), [&] {
    LoadedModel model = model_from_graph(std::move(graph));
    model.path = path;
    attach_npu_to_graph(model);
    return model;
  });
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
