#include "driver/compile_custom_op.h"
#include "driver/npu_arena.h"
#include "driver/npu_report.h"
#include "driver/open_model.h"
#include "driver/summary.h"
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
  const npu::SystemChoice& system = arguments.system;
  const bool has_system =
      !system.files.empty() || !system.system_config.empty() || !system.memory_mode.empty();
  if (!model.npu && (arguments.commands || has_system))
    fail("{}: it has no Ethos-U command stream; compile it first", model.path.string());
  if (arguments.commands) return print(about(model.path.string(), [&] { return disassemble(*model.npu); }));

  std::optional<NpuReport> compiled;
  if (model.npu) {
    compiled.emplace(model, system);
    // The summary only asks which operators have a kernel, and a hazard must not stop it.
    model.add_kernels = [](RunOptions& options) {
      for (const std::string_view domain : {tflite::kCustomDomain, kPartitionDomain})
        options.custom_ops.add(std::string(domain), std::string(kNpuOperatorName), {});
    };
  }
  const ModelSummary summary(model);
  print(arguments.json  ? summary.as_json(compiled ? compiled->as_json() : "{}")
        : arguments.dot ? summary.as_dot()
                        : summary.as_text(arguments.operators) + (compiled ? compiled->as_text() : ""));
  summary.verdict().throw_unless_ok();
  if (compiled) compiled->verdict().throw_unless_ok();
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
