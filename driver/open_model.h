#pragma once

#include "driver/loaded_model.h"
#include "driver/model_file.h"

namespace tosakit {

// Reads any model that the project knows. `lowering` matters only for a .tflite.
Result<LoadedModel> open_model(const Path& path, const tflite::LoweringOptions& lowering = {});
Result<LoadedModel> open_model(const ModelFile& file, const tflite::LoweringOptions& lowering = {});

}  // namespace tosakit
