#include "driver/open_model.h"

#include "driver/npu_model.h"
#include "tflite/reader.h"

namespace tosakit {
namespace {

LoadedModel read_any(const ModelFile& file, const tflite::LoweringOptions& lowering) {
  if (file.is_archive()) return model_from_archive(file);
  LoadedModel model = file.is_tflite() ? model_from_tflite(tflite::read_model(file.bytes), lowering)
                                       : model_from_graph(file.graph());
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
