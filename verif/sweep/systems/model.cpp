#include "verif/sweep/system.h"

namespace tosakit::verif {

// The interpreter. Each set of kernels is judged by the other.
void add_model_systems(BuiltInSystems& systems) {
  const auto with_kernels = [](Target target) {
    return [target](const Case& test, const Deadline& deadline) {
      return response_of(interpret(test, {.target = target}, deadline));
    };
  };
  systems["reference"] = {with_kernels(best_target()), Target::literal};
  systems["literal"] = {with_kernels(Target::literal), best_target()};
}

}  // namespace tosakit::verif
