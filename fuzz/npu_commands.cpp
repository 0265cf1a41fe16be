#include "npu/isa/cycle_model.h"
#include "npu/simulator/simulator.h"
#include "run_graph.h"

// Two bytes give the length of a driver payload, and the constants follow that. The tuned and literal kernels
// must agree on a stream that passes its checks.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  constexpr int64_t kRegionSize = 16384;
  if (size < 2 || data[0] + data[1] * 256U > size - 2) return -1;
  const size_t length = data[0] + data[1] * 256;
  npu::MemoryPlan plan{.constants = fuzz::as_buffer(data + 2 + length, size - 2 - length)};
  for (const int region : {npu::kScratchRegion, npu::kFastRegion}) {
    plan.sizes[region] = kRegionSize;
    plan.inputs.push_back({"memory", region, {0, kRegionSize}});
  }
  static_cast<void>(verdict_of([&] {
    const npu::Payload payload = npu::parse_payload(fuzz::as_buffer(data + 2, length).bytes());
    const npu::Accelerator& accelerator = *payload.accelerator;
    for (const npu::Instruction& instruction : npu::read_instructions(payload.words))
      npu::disassemble(instruction);
    const auto memory_with = [&](Target target) {
      npu::Simulator simulator = npu::Simulator::load(payload, plan, target).value();
      const std::span<std::byte> memory = simulator.bytes(plan.inputs[0]);
      for (size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<std::byte>(i * i / 7);
      ThreadPool pool;
      simulator.run(pool).throw_unless_ok();
      return std::vector(memory.begin(), memory.end());
    };
    if (memory_with(best_target()) != memory_with(Target::literal)) fuzz::finding("the kernels disagree");
    npu::estimate_cycles(npu::decode_stream(payload.words, accelerator), accelerator,
                         npu::load_system_config({}, accelerator));
  }));
  return 0;
}
