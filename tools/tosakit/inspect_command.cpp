#include "driver/inspection.h"
#include "driver/open_model.h"
#include "system_flags.h"

namespace tosakit {
namespace {

struct Arguments {
  Path model;
  bool operators = false;
  bool json = false;
  bool dot = false;
  bool commands = false;
  npu::SystemChoice system;
};

void inspect(const Arguments& arguments) {
  if (arguments.json + arguments.dot + arguments.commands > 1)
    fail("choose one of --json, --dot and --commands");
  LoadedModel model = open_model(arguments.model).value();
  if (arguments.commands) return print(list_commands(model));
  const Inspection inspection(std::move(model), arguments.system);
  print(arguments.json  ? inspection.as_json()
        : arguments.dot ? inspection.as_dot()
                        : inspection.as_text(arguments.operators));
  inspection.verdict().throw_unless_ok();
}

}  // namespace

void add_inspect_command(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.subcommand("inspect", "Show a model's inputs, outputs, operators and needs");
  command.text("model", "MODEL", "A .tflite, .tosa, .json or Vela's .npz", arguments->model).required();
  command.flag("--operators", "List each operator, with its outputs", arguments->operators);
  command.flag("--json", "As JSON", arguments->json);
  command.flag("--dot", "As a drawing for Graphviz", arguments->dot);
  command.flag("--commands", "Disassemble a compiled model's command streams", arguments->commands);
  add_system_flags(command, arguments->system);
  command.action([arguments] { return verdict_of([&] { inspect(*arguments); }); });
}

}  // namespace tosakit
