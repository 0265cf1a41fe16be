#pragma once

#include <string>
#include <vector>

#include "driver/npu_partition.h"
#include "npu/simulator/simulator.h"

namespace tosakit {

// A simulator for each partition of a compiled model. Those of one subgraph share their regions.
class NpuSession {
 public:
  // Throws VerdictError for a corrupt stream, and for any hazard but an overlap in the arena.
  NpuSession(const NpuProgram& program, Target target);

  [[nodiscard]] npu::Simulator& simulator(size_t partition) { return simulators_[partition]; }

  // Whether tensors that are live together keep clear of each other. A run keeps them apart even if they do
  // not, so its outputs are what the model would give with a sound arena.
  [[nodiscard]] const Verdict& arena_verdict() const { return arena_verdict_; }
  // The unsettled behaviour that has been met so far.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  void load(const NpuProgram& program, Target target, bool checks_arena);

  std::vector<std::string> names_;
  std::vector<npu::Simulator> simulators_;
  Verdict arena_verdict_;
};

}  // namespace tosakit
