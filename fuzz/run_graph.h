#pragma once

#include <algorithm>
#include <cstdlib>

#include "reference_model/model_runner.h"

namespace tosakit::fuzz {

inline Buffer as_buffer(const uint8_t* data, size_t size) {
  return Buffer::copy_of(std::as_bytes(std::span(data, size)));
}

// Checks any graph. Runs one that is small, and aborts unless the tuned and literal kernels agree.
inline void run_graph(const Graph& graph) {
  constexpr int64_t kMaxElements = 2048;
  const auto shared = std::make_shared<const Graph>(graph);
  const bool small = std::ranges::all_of(graph.blocks, [](const Block& block) {
    return std::ranges::all_of(block.tensors,
                               [](const TensorDef& def) { return def.tensor.size() <= kMaxElements; });
  });
  const auto outputs_with = [&](Target target) {
    return capture([&] {
      ModelRunner runner = ModelRunner::load(shared, {.target = target, .max_loop_iterations = 20}).value();
      if (!small) fail("too large to run");
      std::vector<Tensor> inputs;
      for (const ModelRunner::Port& port : runner.inputs()) {
        Tensor& input = inputs.emplace_back(Tensor::uninitialized(port.type, port.shape));
        for (int64_t i = 0; i < input.size(); ++i) input.set_integer(i, i % 5);
      }
      return runner.run(std::move(inputs)).value();
    });
  };
  Result<std::vector<Tensor>> tuned = outputs_with(best_target());
  Result<std::vector<Tensor>> literal = outputs_with(Target::literal);
  if (tuned.verdict().message() != literal.verdict().message() ||
      (tuned.ok() && tuned.value() != literal.value()))
    std::abort();
}

}  // namespace tosakit::fuzz
