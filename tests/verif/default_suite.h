#pragma once

#include "verif/generate/generator.h"
#include "verif/sweep/judge.h"

namespace tosakit::verif {

inline std::vector<Case> generate_cases(const GenerateOptions& options) {
  std::vector<Case> cases;
  generate(options, [&](const Case& test) { cases.push_back(test); }).value();
  return cases;
}

inline const std::vector<Case>& default_suite() {
  static const std::vector<Case> cases = generate_cases({});
  return cases;
}

// The interpreter, on a case that `change` has altered.
inline Response run_changed(Case test, FunctionRef<void(Case&, Graph&)> change) {
  Graph graph = *test.graph;
  change(test, graph);
  test.graph = std::make_shared<const Graph>(std::move(graph));
  return response_of(interpret(test, {}, {}));
}

}  // namespace tosakit::verif
