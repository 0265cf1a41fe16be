#include "driver/compile.h"

#include "serialization/tosa_serialization_handler.h"
#include "tflite/reader.h"

namespace tosakit {

std::string CompileOptions::reason_to_ignore(const std::string& name) const {
  return cpu_only || ignored_operators.contains(name) ? "the options keep it on the CPU" : "";
}

Result<Compilation> compile_file(const Path& path, const CompileOptions& options) {
  return capture([&] {
    const Buffer file = read_file(path);
    if (tflite::is_tflite(path, file))
      return about(path.string(), [&] { return compile_tflite(file, options).value(); });
    const Graph graph = TosaSerializationHandler::load_file(path).value();
    return about(path.string(), [&] { return compile_graph(graph, options).value(); });
  });
}

}  // namespace tosakit
