// A drop-in for Arm's program of the same name.
#include "graph/shape_inference.h"
#include "serialization/test_descriptor.h"
#include "serialization/tosa_serialization_handler.h"
#include "tools/cli/command.h"

namespace tosakit {
namespace {

void resolve(const Path& descriptor) {
  const TestDescriptor fields = read_test_descriptor(descriptor).value();
  if (!fields.tosa_file || !fields.shapes)
    fail("{}: it lacks \"{}\"", descriptor.string(), fields.tosa_file ? "shapes" : "tosa_file");
  // Arm's program looks only in the working directory.
  std::error_code ignored;
  const Path path = exists(Path(*fields.tosa_file), ignored) ? Path(*fields.tosa_file)
                                                             : descriptor.parent_path() / *fields.tosa_file;
  Graph graph = TosaSerializationHandler::load_file(path, FileAccess::map).value();
  graph = about(path.string(), [&] { return infer_shapes(std::move(graph), *fields.shapes).value(); });
  const Path resolved = path.parent_path() / ("resolved_" + path.filename().string());
  TosaSerializationHandler::save_file(graph, resolved).throw_unless_ok();
  print(text("Wrote {}\n", resolved.string()));
}

}  // namespace
}  // namespace tosakit

int main(int argc, char** argv) {
  using namespace tosakit;
  Path descriptor;
  const Command command(
      "infer_shapes",
      "Gives a graph with dynamic shapes the fixed ones that follow from its inputs' shapes, "
      "and writes it beside the original as resolved_NAME.");
  command.text("case", "FILE", R"(Such as {"tosa_file": "model.tosa", "shapes": {"x": [2, 8]}})", descriptor)
      .required();
  command.action([&] { return verdict_of([&] { resolve(descriptor); }); });
  return command.main(argc, argv);
}
