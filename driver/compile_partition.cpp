#include "driver/compile_partition.h"

#include <algorithm>

#include "driver/compile_state.h"
#include "npu/compiler/lower.h"

namespace tosakit {
namespace {

int64_t cache_size_of(const CompileOptions& options) {
  return options.arena_cache_size.value_or(options.hardware.system.arena_cache_size.value_or(INT64_MAX));
}

int64_t budget_for(const CompileOptions& options, int region) {
  return options.hardware.memory_of(region).name == "Sram" ? options.sram_budget.value_or(INT64_MAX)
                                                           : INT64_MAX;
}

[[noreturn]] void fail_budget(std::span<npu::Area* const> areas, int64_t needed, int64_t budget) {
  constexpr size_t kMostListed = 12;
  const std::vector<const npu::Area*> live = npu::live_at_peak(areas);
  const std::string listed =
      join(std::span(live).first(std::min(live.size(), kMostListed)), "",
           [](const npu::Area* area) { return text("\n  {:>9} {}", area->bytes, area->name); });
  fail("it needs {} bytes of SRAM, and the budget is {}. Live at the peak, in bytes:{}{}", needed, budget,
       listed, live.size() > kMostListed ? text("\n  and {} smaller", live.size() - kMostListed) : "");
}

}  // namespace

PartitionDraft::PartitionDraft(Block operators, size_t state_count)
    : block(std::move(operators)), states(state_count), program(npu::lower(block)) {}

void PartitionDraft::make_schedule(const CompileOptions& options, int64_t target,
                                   std::vector<bool> kept_inputs) {
  const int64_t cache_size = std::min(cache_size_of(options), budget_for(options, npu::kFastRegion));
  kept_inputs.resize(program.inputs.size() - states);
  kept_inputs.resize(program.inputs.size(), true);
  schedule = npu::schedule(program, options.hardware, {target, cache_size, std::move(kept_inputs)});
}

npu::Payload PartitionDraft::make_payload(const CompileOptions& options, npu::ConstantPool& constants) const {
  const npu::Accelerator* accelerator = options.hardware.accelerator;
  npu::Payload payload{accelerator, npu::emit(program, schedule, *accelerator, constants), options.payload,
                       options.separate_io, static_cast<uint64_t>(schedule.cache_bytes)};
  for (size_t i = states; i > 0; --i) {
    const npu::Area& next = schedule.areas[program.outputs.rbegin()[i - 1]];
    append_copy(payload, {next.address, next.bytes}, schedule.areas[program.inputs.rbegin()[i - 1]].address);
  }
  return payload;
}

std::string reason_against(const Block& block) {
  return verdict_of([&] { npu::lower(block); }).detail;
}

int64_t fit_arena(const CompileOptions& options, FunctionRef<std::vector<npu::Area*>(int64_t)> plan) {
  constexpr int kMostAttempts = 5;
  const int64_t budget = budget_for(options, npu::kScratchRegion);
  const int64_t wanted =
      std::min(cache_size_of(options), budget_for(options, options.hardware.fastest_region()));
  const int64_t limit = options.hardware.has_cache() ? budget : wanted;
  int64_t target = options.goal == Goal::size ? 0 : wanted;
  for (int attempt = 1;; ++attempt) {
    const std::vector<npu::Area*> areas = plan(target);
    const int64_t size = npu::allocate(areas);
    if (size > INT32_MAX) fail("it needs an arena of {} bytes, and the limit is 2 GiB", size);
    if (size > budget && target == 0) fail_budget(areas, size, budget);
    if (size <= limit || target == 0) return size;
    // Gaps and the CPU's tensors take room that the schedule does not see.
    target = attempt < kMostAttempts ? std::max<int64_t>(target - attempt * (size - limit), 0) : 0;
  }
}

NpuPartition compile_alone(const Block& block, const CompileOptions& options, size_t states) {
  PartitionDraft draft(block, states);
  npu::Schedule& schedule = draft.schedule;
  NpuPartition partition{.name = "the NPU partition"};
  npu::MemoryPlan& plan = partition.plan;
  const auto separate = [&](std::span<const size_t> ports, int region) {
    plan.sizes[region] = 0;
    for (const size_t port : ports.first(ports.size() - states)) {
      schedule.regions[port] = region;
      schedule.areas[port].address = plan.sizes[region];
      plan.sizes[region] = schedule.areas[port].end();
    }
  };
  plan.sizes[npu::kScratchRegion] = fit_arena(options, [&](int64_t target) {
    draft.make_schedule(options, target);
    if (options.separate_io) separate(draft.program.inputs, npu::kInputRegion);
    if (options.separate_io) separate(draft.program.outputs, npu::kOutputRegion);
    std::vector<npu::Area*> areas;
    for (size_t i = 0; i < schedule.areas.size(); ++i) {
      if (schedule.areas[i].is_used() && schedule.regions[i] == npu::kScratchRegion)
        areas.push_back(&schedule.areas[i]);
    }
    return areas;
  });
  plan.sizes[npu::kFastRegion] = schedule.cache_bytes;
  const auto place = [&](size_t port) {
    const npu::Area& area = schedule.areas[port];
    return npu::Placement{text("'{}'", area.name), schedule.regions[port], {area.address, area.bytes}};
  };
  std::ranges::transform(draft.program.inputs, std::back_inserter(plan.inputs), place);
  std::ranges::transform(draft.program.outputs, std::back_inserter(plan.outputs), place);
  std::copy(plan.inputs.end() - states, plan.inputs.end(), plan.outputs.end() - states);
  npu::ConstantPool constants;
  partition.payload = draft.make_payload(options, constants);
  plan.constants = Buffer::copy_of(constants.bytes());
  return partition;
}

void add_partition(NpuProgram& program, NpuPartition partition) {
  const auto& sizes = partition.plan.sizes;
  program.arena_size = std::max(
      program.arena_size, sizes[npu::kScratchRegion] + sizes[npu::kInputRegion] + sizes[npu::kOutputRegion]);
  program.fast_size = std::max(program.fast_size, sizes[npu::kFastRegion]);
  program.constants_size += static_cast<int64_t>(partition.plan.constants.size());
  // Partitions of one subgraph would share their regions.
  partition.subgraph = static_cast<int32_t>(program.partitions.size());
  program.partitions.push_back(std::move(partition));
}

}  // namespace tosakit
