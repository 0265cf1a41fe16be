#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "reference_model/model_runner.h"

namespace tosakit::fuzz {

inline Buffer as_buffer(const uint8_t* data, size_t size) {
  return Buffer::copy_of(std::as_bytes(std::span(data, size)));
}

[[noreturn]] inline void finding(const std::string& what) {
  std::fputs((what + "\n").c_str(), stderr);
  std::abort();
}

inline bool is_small(const Graph& graph, int64_t most_elements) {
  return std::ranges::all_of(graph.blocks, [&](const Block& block) {
    return std::ranges::all_of(block.tensors,
                               [&](const TensorDef& def) { return def.tensor.size() <= most_elements; });
  });
}

inline std::vector<Tensor> some_inputs(const ModelRunner& runner) {
  std::vector<Tensor> inputs;
  for (const ModelRunner::Port& port : runner.inputs()) {
    Tensor& input = inputs.emplace_back(Tensor::uninitialized(port.type, port.shape));
    for (int64_t i = 0; i < input.size(); ++i) input.set_integer(i, i % 5);
  }
  return inputs;
}

// Checks any graph. Runs one that is small, on which the tuned and literal kernels must agree.
inline void run_graph(const Graph& graph) {
  constexpr int64_t kMaxElements = 2048;
  const auto shared = std::make_shared<const Graph>(graph);
  const auto outputs_with = [&](Target target) {
    return capture([&] {
      ModelRunner runner = ModelRunner::load(shared, {.target = target, .max_loop_iterations = 20}).value();
      if (!is_small(graph, kMaxElements)) fail("too large to run");
      return runner.run(some_inputs(runner)).value();
    });
  };
  Result<std::vector<Tensor>> tuned = outputs_with(best_target());
  Result<std::vector<Tensor>> literal = outputs_with(Target::literal);
  if (tuned.verdict().message() != literal.verdict().message() ||
      (tuned.ok() && tuned.value() != literal.value()))
    finding(
        text("the kernels disagree: '{}' and '{}'", tuned.verdict().message(), literal.verdict().message()));
}

}  // namespace tosakit::fuzz
