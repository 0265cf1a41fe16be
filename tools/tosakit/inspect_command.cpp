#include "driver/open_model.h"
#include "driver/summary.h"
#include "tools/cli/command.h"

namespace tosakit {
namespace {

struct Arguments {
  Path model;
  bool operators = false;
  bool json = false;
  bool dot = false;
};

void inspect(const Arguments& arguments) {
  if (arguments.json && arguments.dot) fail("choose one of --json and --dot");
  const LoadedModel model = open_model(arguments.model).value();
  const ModelSummary summary(model);
  print(arguments.json  ? summary.as_json()
        : arguments.dot ? summary.as_dot()
                        : summary.as_text(arguments.operators));
  summary.verdict().throw_unless_ok();
}

}  // namespace

void add_inspect_command(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.subcommand("inspect", "Show a model's inputs, outputs, operators and needs");
  command.text("model", "MODEL", "A .tflite, .tosa or .json file", arguments->model).required();
  command.flag("--operators", "List each operator, with its outputs", arguments->operators);
  command.flag("--json", "As JSON", arguments->json);
  command.flag("--dot", "As a drawing for Graphviz", arguments->dot);
  command.action([arguments] { return verdict_of([&] { inspect(*arguments); }); });
}

}  // namespace tosakit
