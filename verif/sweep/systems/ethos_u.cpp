#include <algorithm>

#include "driver/compile.h"
#include "driver/npu_model.h"
#include "verif/sweep/system.h"

namespace tosakit::verif {
namespace {

Response run_on(const npu::Accelerator& accelerator, const Case& test, const Deadline& deadline) {
  // Half of the cases, picked by name, take the schedule with cascades.
  const bool is_small =
      std::ranges::count_if(test.name, [](char letter) { return letter % 2 == 1; }) % 2 == 1;
  Result<Compilation> compiled =
      compile_graph(*test.graph, {.hardware = {&accelerator, npu::load_system_config({}, accelerator)},
                                  .goal = is_small ? Goal::size : Goal::performance,
                                  .level = test.expects_error ? kLevel8K : kLevelNone});
  if (!compiled.ok()) return response_of(compiled.verdict());
  Compilation& compilation = compiled.value();
  if (compilation.program.partitions.empty()) {
    return {
        .kind = Response::Kind::unsupported,
        .detail = compilation.operators.empty() ? "it has only constants" : compilation.operators[0].reason};
  }
  Case changed = test;
  changed.graph = std::make_shared<const Graph>(std::move(compilation.graph));
  LoadedModel model{.graph = changed.graph};
  attach_npu_to_graph(model);
  RunOptions options;
  model.add_kernels(options);
  return response_of(interpret(changed, std::move(options), deadline));
}

}  // namespace

// Each case is compiled, and what is left on the CPU runs in the interpreter.
void add_ethos_u_systems(BuiltInSystems& systems) {
  for (const npu::Accelerator& accelerator : npu::all_accelerators()) {
    systems[std::string(accelerator.name)] = {[&accelerator](const Case& test, const Deadline& deadline) {
      return run_on(accelerator, test, deadline);
    }};
  }
}

}  // namespace tosakit::verif
