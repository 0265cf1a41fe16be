#pragma once

#include <memory>
#include <span>

#include "core/thread_pool.h"
#include "kernels/target.h"
#include "npu/isa/payload.h"
#include "npu/simulator/findings.h"
#include "npu/simulator/regions.h"

namespace tosakit::npu {

// Runs one command stream, bit for bit, over its memory regions. A hazard is an unpredictable verdict, and a
// corrupt or unsupported stream is a failure; both name the command.
class Simulator {
 public:
  // Decodes the stream and checks it for hazards. Without `shared`, it has regions of its own.
  static Result<Simulator> load(const Payload& payload, const MemoryPlan& plan, Target target = best_target(),
                                Regions* shared = nullptr);

  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  // Where the caller puts one of the plan's inputs, or finds an output. Regions start as zeros, and keep
  // their bytes from run to run. The stream may overwrite its inputs.
  [[nodiscard]] std::span<std::byte> bytes(const Placement& place);

  Verdict run(ThreadPool& pool);

  // Grows when a run meets unsettled behaviour that depends on the data.
  [[nodiscard]] const Notes& notes() const;

 private:
  struct State;

  explicit Simulator(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tosakit::npu
