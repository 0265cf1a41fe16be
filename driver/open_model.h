#pragma once

#include "driver/loaded_model.h"
#include "driver/model_file.h"

namespace tosakit {

// Reads any model that the project knows. `lowering` matters only for a .tflite.
Result<LoadedModel> open_model(const Path& path, const tflite::LoweringOptions& lowering = {});
Result<LoadedModel> open_model(const ModelFile& file, const tflite::LoweringOptions& lowering = {});

// "tflite" or "litert", in either case. Throws VerdictError.
tflite::Release release_named(std::string_view name);

}  // namespace tosakit
