#include "core/printable.h"
#include "driver/open_model.h"
#include "driver/session.h"
#include "model_flags.h"
#include "serialization/tosa_serialization_handler.h"

namespace tosakit {
namespace {

struct Arguments {
  Path input;
  Path output;
  uint64_t batch = 0;
  tflite::LoweringOptions lowering;
};

std::vector<Shape> shapes_with_batch(const LoadedModel& model, int64_t batch) {
  std::vector<Shape> shapes;
  bool changed = false;
  for (const ModelTensor& input : model.inputs) {
    shapes.push_back(input.shape);
    if (input.dynamic_axes.empty() || input.dynamic_axes[0] != 0) continue;
    shapes.back()[0] = batch;
    changed = true;
  }
  if (!changed) fail("{}: no input has a dynamic batch", model.path.string());
  return shapes;
}

void convert(const Arguments& arguments) {
  const std::string extension = lower_case(arguments.output.extension().string());
  if (extension != ".tosa" && extension != ".json") {
    fail("{}: the result must be named .tosa or .json", arguments.output.string());
  }
  LoadedModel model = open_model(arguments.input, arguments.lowering).value();
  if (arguments.batch != 0) {
    const std::vector<Shape> shapes = shapes_with_batch(model, static_cast<int64_t>(arguments.batch));
    model = open_model(arguments.input, {shapes, arguments.lowering.release}).value();
  }
  // A TOSA file is converted as it is, so that an illegal test case stays one.
  if (model.source) validate(model).throw_unless_ok();
  TosaSerializationHandler::save_file(*model.graph, arguments.output).throw_unless_ok();
  for (const tflite::CustomNode& node : model.custom_nodes) {
    print_notes({printable(text("{} became a CUSTOM operator: {}", node.location, node.reason))});
  }
}

}  // namespace

void add_convert_command(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command = program.subcommand("convert", "Write a model as TOSA 1.0");
  command.text("input", "MODEL", "A .tflite, .tosa or .json file", arguments->input).required();
  command.text("-o,--output", "FILE", "The .tosa or .json file to write", arguments->output).required();
  command.number("--batch", "The length of a .tflite's dynamic batch", arguments->batch, 1, INT32_MAX);
  add_release_flag(command, arguments->lowering.release);
  command.action([arguments] { return verdict_of([&] { convert(*arguments); }); });
}

}  // namespace tosakit
