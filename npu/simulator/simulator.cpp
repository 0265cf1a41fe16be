#include "npu/simulator/simulator.h"

#include <cstring>

#include "npu/isa/shram.h"
#include "npu/simulator/checks/stream_check.h"
#include "npu/simulator/convolution.h"
#include "npu/simulator/units.h"

namespace tosakit::npu {
namespace {

void run_dma(const Machine& machine, const DmaOp& op) {
  for (int64_t index = 0; op.length > 0 && index < op.runs(); ++index) {
    std::memmove(machine.at(op.target.region, op.run(op.target, index).begin),
                 machine.at(op.source.region, op.run(op.source, index).begin), op.length);
  }
}

}  // namespace

struct Simulator::State {
  const Accelerator& accelerator;
  Target target;
  std::vector<Step> steps;
  Notes notes;
  std::array<Buffer, kRegions + 1> regions;
  Convolutions convolutions;
};

Simulator::Simulator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

Result<Simulator> Simulator::load(const Payload& payload, const MemoryPlan& plan, Target target,
                                  Regions* shared) {
  return capture([&] {
    const Accelerator& accelerator = *payload.accelerator;
    auto state =
        std::make_unique<State>(State{accelerator, target, decode_stream(payload.words, accelerator)});
    Regions regions = shared != nullptr ? *shared : Regions(plan.sizes);
    state->notes = check_stream(state->steps, accelerator, plan, regions);
    for (int region = 0; region < kRegions; ++region)
      state->regions[region] = region == kConstantRegion ? plan.constants : regions.bytes(region);
    state->regions[kShram] = allocate_region(accelerator.banks * kBankSize);
    return Simulator(std::move(state));
  });
}

std::span<std::byte> Simulator::bytes(const Placement& place) {
  return {state_->regions[place.region].data() + place.bytes.begin, static_cast<size_t>(place.bytes.size)};
}

// The checks have shown that no overlap in time can matter, so each step runs to its end in turn.
Verdict Simulator::run(ThreadPool& pool) {
  State& state = *state_;
  const Machine machine{state.accelerator,        state.regions, state.target,
                        find_loops(state.target), pool,          state.notes};
  return verdict_of([&] {
    for (const Step& step : state.steps) {
      if (const auto* dma = std::get_if<DmaOp>(&step.operation)) run_dma(machine, *dma);
      const auto* op = std::get_if<KernelOp>(&step.operation);
      if (op == nullptr) continue;
      at_step(step, [&] {
        if (op->has_weights()) return state.convolutions.run(machine, step);
        op->is_elementwise() ? run_elementwise(machine, step) : run_pooling(machine, step);
      });
    }
  });
}

const Notes& Simulator::notes() const { return state_->notes; }

}  // namespace tosakit::npu
