#include "serialization/tosa_serialization_handler.h"

#include "graph/versions.h"
#include "serialization/tosa_binary.h"
#include "serialization/tosa_json.h"

namespace tosakit {
namespace {

bool names_json(const Path& path) { return lower_case(path.extension().string()) == ".json"; }

Buffer in_lowest_version(const Graph& graph, bool for_json) {
  const size_t most_inline = for_json ? SIZE_MAX : kMostInlineData;  // JSON has nothing after the graph.
  const SpecVersion version = lowest_version(graph);
  return version == graph.version ? write_tosa(graph, most_inline)
                                  : write_tosa({version, graph.blocks}, most_inline);
}

}  // namespace

Result<Graph> TosaSerializationHandler::load_file(const Path& path, FileAccess access) {
  return capture([&] {
    const Buffer bytes = read_file(path, access);
    return about(path.string(),
                 [&] { return read_tosa(names_json(path) ? json_to_binary(bytes.chars()) : bytes); });
  });
}

Result<Graph> TosaSerializationHandler::from_binary(const Buffer& bytes) {
  return capture([&] { return read_tosa(bytes); });
}

Result<Graph> TosaSerializationHandler::from_json(std::string_view json) {
  return capture([&] { return read_tosa(json_to_binary(json)); });
}

Verdict TosaSerializationHandler::save_file(const Graph& graph, const Path& path) {
  return verdict_of([&] {
    const Buffer bytes = in_lowest_version(graph, names_json(path));
    names_json(path) ? write_file(path, binary_to_json(bytes)) : write_file(path, bytes.chars());
  });
}

Result<Buffer> TosaSerializationHandler::to_binary(const Graph& graph) {
  return capture([&] { return in_lowest_version(graph, false); });
}

Result<std::string> TosaSerializationHandler::to_json(const Graph& graph) {
  return capture([&] { return binary_to_json(in_lowest_version(graph, true)); });
}

}  // namespace tosakit
