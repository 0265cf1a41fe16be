#include "run_graph.h"
#include "serialization/tosa_serialization_handler.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  Result<Graph> graph = TosaSerializationHandler::from_binary(fuzz::as_buffer(data, size));
  if (graph.ok()) fuzz::run_graph(graph.value());
  return 0;
}
