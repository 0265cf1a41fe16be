#pragma once

#include "core/file.h"
#include "graph/graph.h"

namespace tosakit {

// A model's bytes, whether or not they came from a file.
struct ModelFile {
  Path name;  // For messages. Its extension tells the format of bytes that are too damaged to.
  Buffer bytes;

  [[nodiscard]] bool is_tflite() const;
  [[nodiscard]] bool is_archive() const;
  // The bytes as TOSA, in binary or JSON. Throws VerdictError.
  [[nodiscard]] Graph graph() const;
};

}  // namespace tosakit
