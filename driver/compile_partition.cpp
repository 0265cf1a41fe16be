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
  const auto live = npu::live_at_peak(areas);
  const std::string listed =
      join(std::span(live).first(std::min(live.size(), kMostListed)), "",
           [](const auto& area) { return text("\n  {:>9} {}", area.second, area.first->name); });
  fail("it needs {} bytes of SRAM, and the budget is {}. Live at the peak, in bytes:{}{}", needed, budget,
       listed, live.size() > kMostListed ? text("\n  and {} smaller", live.size() - kMostListed) : "");
}

}  // namespace

PartitionDraft::PartitionDraft(Block operators, size_t states)
    : npu::Partition{npu::lower(operators)}, block(std::move(operators)) {
  ports.states = states;
  ports.kept_inputs.resize(program.inputs.size() - states);
  ports.kept_inputs.resize(program.inputs.size(), true);
}

npu::Payload PartitionDraft::make_payload(const CompileOptions& options, npu::ConstantPool& constants) const {
  npu::Payload payload{options.hardware.accelerator, npu::emit(schedule, options.hardware, constants),
                       options.payload, options.separate_io, static_cast<uint64_t>(cache_bytes)};
  for (size_t i = ports.states; i > 0; --i) {
    const npu::Area& next = schedule.areas[program.outputs.rbegin()[i - 1]];
    append_copy(payload, {next.address, next.bytes}, schedule.areas[program.inputs.rbegin()[i - 1]].address);
  }
  return payload;
}

std::string reason_against(const Block& block) {
  return verdict_of([&] { npu::lower(block); }).detail;
}

npu::Fit fit_arena(std::span<npu::Partition* const> partitions, const CompileOptions& options,
                   FunctionRef<void(npu::Timeline&)> lay_out, Compilation* result) {
  const npu::Aim aim{options.goal == Goal::size,
                     std::min(cache_size_of(options), budget_for(options, options.hardware.fastest_region())),
                     options.wants_profile && result != nullptr};
  npu::Fit fit = npu::fit(partitions, options.hardware, aim, lay_out);
  if (fit.arena_bytes > INT32_MAX)
    fail("it needs an arena of {} bytes, and the limit is 2 GiB", fit.arena_bytes);
  if (const int64_t budget = budget_for(options, npu::kScratchRegion); fit.arena_bytes > budget)
    fail_budget(fit.timeline.areas(), fit.arena_bytes, budget);
  if (result == nullptr) return fit;
  for (const npu::Partition* partition : partitions) {
    const npu::Schedule& schedule = partition->schedule;
    std::vector<std::string>& origins = result->origins.emplace_back();
    for (const npu::Job& job : schedule.jobs)
      origins.push_back(schedule.program->layers[schedule.steps[job.step].layer].origin);
  }
  if (aim.wants_curve && !partitions.empty())
    result->profiles.push_back(npu::profile(partitions, options.hardware, fit));
  return fit;
}

NpuPartition compile_alone(const Block& block, const CompileOptions& options, size_t states,
                           Compilation* result) {
  PartitionDraft draft(block, states);
  draft.ports.are_separate = options.separate_io;
  npu::Schedule& schedule = draft.schedule;
  const npu::Fit fit = fit_arena(
      std::array<npu::Partition*, 1>{&draft}, options,
      [&](npu::Timeline& timeline) { timeline.run(schedule); }, result);
  NpuPartition partition{.name = "the NPU partition"};
  npu::MemoryPlan& plan = partition.plan;
  plan.sizes[npu::kScratchRegion] = fit.arena_bytes;
  plan.sizes[npu::kFastRegion] = fit.cache_bytes;
  const auto place = [&](size_t port) {
    npu::Area& area = schedule.areas[port];
    const int region = schedule.homes.regions[port];
    if (region != npu::kScratchRegion) {
      area.address = plan.sizes[region];
      plan.sizes[region] = area.end();
    }
    return npu::Placement{text("'{}'", area.name), region, {area.address, area.bytes}};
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
