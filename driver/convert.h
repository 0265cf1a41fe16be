#pragma once

#include "driver/model_file.h"
#include "tflite/lowering.h"

namespace tosakit {

// Both matter only for a .tflite.
struct ConvertOptions {
  uint64_t batch = 0;  // The length of a dynamic batch. 0 leaves it as the file has it.
  tflite::Release release = tflite::Release::tflite_2_19;
};

struct Conversion {
  Buffer file;
  std::vector<std::string> notes;  // One for each operator that became a CUSTOM one.
};

// To current TOSA. `output` is not written: its name chooses between .tosa and .json.
Result<Conversion> convert_model(const ModelFile& file, const Path& output, const ConvertOptions& options);

}  // namespace tosakit
