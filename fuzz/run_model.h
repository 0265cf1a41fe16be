#pragma once

#include "driver/session.h"
#include "run_graph.h"

namespace tosakit::fuzz {

// Runs a small model twice, with its NPU partitions in the simulator.
inline void run_model(const LoadedModel& model) {
  constexpr int64_t kMaxElements = 65536;
  if (!is_small(*model.graph, kMaxElements)) return;
  Session session = Session::open(model, {.max_loop_iterations = 20}).value();
  for (int run = 0; run < 2; ++run) session.run(some_inputs(session.runner())).value();
}

}  // namespace tosakit::fuzz
