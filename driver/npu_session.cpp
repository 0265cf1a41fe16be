#include "driver/npu_session.h"

#include <algorithm>
#include <map>

namespace tosakit {

NpuSession::NpuSession(const NpuProgram& program, Target target) : arena_verdict_(program.arena_verdict) {
  for (const NpuPartition& partition : program.partitions) names_.push_back(partition.name);
  const Verdict strict = verdict_of([&] { load(program, target, true); });
  if (strict.ok()) return;
  // If the streams pass now, it was the arena that failed them.
  load(program, target, false);
  if (arena_verdict_.ok()) arena_verdict_ = strict;
}

void NpuSession::load(const NpuProgram& program, Target target, bool checks_arena) {
  std::array<int64_t, npu::kRegions> sizes{};
  for (const NpuPartition& partition : program.partitions)
    std::ranges::transform(sizes, partition.plan.sizes, sizes.begin(), std::ranges::max);

  simulators_.clear();
  std::map<int32_t, npu::Regions> subgraphs;
  for (const NpuPartition& partition : program.partitions) {
    npu::Regions& regions = subgraphs.try_emplace(partition.subgraph, sizes).first->second;
    for (const npu::ByteRange& range : partition.cpu_writes) regions.forget(npu::kScratchRegion, range);
    npu::MemoryPlan plan = partition.plan;
    if (!checks_arena) plan.preserved.clear();
    simulators_.push_back(about(partition.name, [&] {
      return npu::Simulator::load(partition.payload, plan, target, &regions).value();
    }));
  }
}

std::vector<std::string> NpuSession::notes() const {
  std::vector<std::string> all;
  for (size_t i = 0; i < simulators_.size(); ++i) {
    for (const std::string& line : simulators_[i].notes().lines())
      all.push_back(text("{}: {}", names_[i], line));
  }
  return all;
}

}  // namespace tosakit
