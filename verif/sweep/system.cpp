#include "verif/sweep/system.h"

#include <algorithm>

#include "reference_model/model_runner.h"

namespace tosakit::verif {

// The build lists these in systems.def, from the files in systems/.
#define SYSTEMS(add) void add(BuiltInSystems& systems);
#include "systems.def"
#undef SYSTEMS

BuiltInSystems built_in_systems() {
  BuiltInSystems systems;
#define SYSTEMS(add) add(systems);
#include "systems.def"
#undef SYSTEMS
  return systems;
}

Result<std::vector<Tensor>> interpret(const Case& test, RunOptions options, const Deadline& deadline) {
  // As in Arm's runner: some of its negative cases are illegal only by a rank beyond that level.
  if (test.expects_error) options.level = kLevel8K;
  options.on_iteration = [&deadline] {
    if (deadline.passed()) fail("a loop was still running when the time was up");
  };
  return capture([&] {
    ModelRunner runner = ModelRunner::load(test.graph, std::move(options)).value();
    const std::vector<Tensor> computed = runner.run(input_values(test)).value();
    if (test.expects_error) runner.validate_all_blocks().throw_unless_ok();
    std::vector<Tensor> results;
    for (const CaseOutput& output : test.outputs) {
      const auto port = std::ranges::find(runner.outputs(), output.name, &ModelRunner::Port::name);
      if (!output.variable && port == runner.outputs().end())
        fail("the graph has no output '{}'", output.name);
      results.push_back(output.variable ? runner.variable(output.name).value()
                                        : computed[port - runner.outputs().begin()]);
    }
    return results;
  });
}

Response response_of(Result<std::vector<Tensor>> run) {
  if (run.ok()) return {.results = std::move(run).value()};
  const Verdict& verdict = run.verdict();
  if (verdict.status == Status::error) return {.kind = Response::Kind::illegal, .detail = verdict.message()};
  return {.kind = Response::Kind::failed,
          .cause = verdict.status == Status::unpredictable ? "unpredictable" : "error",
          .detail = verdict.message()};
}

}  // namespace tosakit::verif
