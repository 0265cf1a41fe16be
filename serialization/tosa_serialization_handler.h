#pragma once

#include <string>
#include <string_view>

#include "core/file.h"
#include "graph/graph.h"

namespace tosakit {

// Reads and writes TOSA graphs. A path that ends in ".json", in either case, holds FlatBuffers JSON, and
// any other a binary FlatBuffer.
class TosaSerializationHandler {
 public:
  static Result<Graph> load_file(const Path& path, FileAccess access = FileAccess::copy);
  // Constants share the buffer.
  static Result<Graph> from_binary(const Buffer& bytes);
  static Result<Graph> from_json(std::string_view json);

  // These three stamp the lowest version that expresses the graph: see lowest_version().
  static Verdict save_file(const Graph& graph, const Path& path);
  static Result<Buffer> to_binary(const Graph& graph);
  static Result<std::string> to_json(const Graph& graph);
};

}  // namespace tosakit
