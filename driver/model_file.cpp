#include "driver/model_file.h"

#include "driver/npu_archive.h"
#include "serialization/tosa_serialization_handler.h"
#include "tflite/reader.h"

namespace tosakit {

bool ModelFile::is_tflite() const { return tflite::is_tflite(name, bytes); }

bool ModelFile::is_archive() const {
  return is_zip(bytes) || lower_case(name.extension().string()) == ".npz";
}

Graph ModelFile::graph() const {
  // A FlatBuffer begins with an aligned offset, which '{' is not.
  const bool is_json = lower_case(name.extension().string()) == ".json" || bytes.chars().starts_with('{');
  return (is_json ? TosaSerializationHandler::from_json(bytes.chars())
                  : TosaSerializationHandler::from_binary(bytes))
      .value();
}

}  // namespace tosakit
