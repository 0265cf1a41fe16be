#include "driver/run_model.h"
#include "model_flags.h"

namespace tosakit {

void add_run_command(const Command& program) {
  struct Arguments {
    RunRequest request;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  RunRequest& request = arguments->request;
  const Command command = program.subcommand("run", "Run a model");
  add_model_flags(command, request);
  command.text("-o,--output", "DIR", "Where to write runNN_outK.npy", request.output_folder);
  command.text("--dump", "DIR", "Where to write the output of every operator", request.dump_folder);
  command.number("--repeat", "Time this many further inferences", request.repeat, 1, 100'000'000);
  command.flag("--profile", "Time each operator", request.profile);
  command.flag("--json", "Print the times as JSON", arguments->json);
  command.action([arguments, &request] {
    return verdict_of([&] {
      const RunReport report = run_model(request).value();
      print(arguments->json ? report.as_json() : report.as_text(request.repeat > 0 || request.profile));
      print_notes(report.notes);
      report.late_verdict.throw_unless_ok();
    });
  });
}

}  // namespace tosakit
