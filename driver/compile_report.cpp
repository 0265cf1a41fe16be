#include "driver/compile_report.h"

#include <algorithm>
#include <cmath>

#include "core/printable.h"
#include "npu/isa/cycle_model.h"

namespace tosakit {
namespace {

int64_t count_in(const std::map<std::string, int64_t>& counts, std::string_view memory) {
  const auto found = counts.find(std::string(memory));
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

std::string csv_text(const std::string& words) {
  std::string cell = words.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : words) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string list_cpu_operators(std::span<const PlacedOperator> operators, bool all) {
  constexpr size_t kMostListed = 3;
  std::map<std::string_view, std::vector<const PlacedOperator*>> by_reason;
  for (const PlacedOperator& op : operators) {
    if (!op.reason.empty()) by_reason[op.reason].push_back(&op);
  }
  std::string lines;
  for (const auto& [reason, kept] : by_reason) {
    lines += text("  {} on the CPU because {}\n", kept.size(), printable(reason));
    const size_t listed = all ? kept.size() : std::min(kept.size(), kMostListed);
    for (const PlacedOperator* op : std::span(kept).first(listed))
      lines += text("    {}\n", printable(op->description));
    if (listed < kept.size()) lines += text("    and {} more\n", kept.size() - listed);
  }
  return lines;
}

std::string describe_placement(const Compilation& compilation, bool all) {
  std::set<std::string> kernels;
  size_t on_npu = 0;
  for (const PlacedOperator& op : compilation.operators) {
    if (op.reason.empty()) ++on_npu;
    kernels.insert(op.reason.empty() ? "custom ethos-u" : printable(op.kernel));
  }
  const size_t partitions = compilation.program.partitions.size();
  const std::string count =
      on_npu == 0 ? "Nothing runs on the NPU"
                  : text("{} of {} operators run on the NPU", on_npu, compilation.operators.size());
  return text("{}{}\n{}{}", count, partitions > 1 ? text(", in {} partitions", partitions) : "",
              list_cpu_operators(compilation.operators, all),
              kernels.empty() || compilation.format == OutputFormat::raw
                  ? ""
                  : text("Kernels that the firmware needs: {}\n", join(kernels)));
}

CompileSummary::CompileSummary(const Compilation& compilation, const CompileOptions& options)
    : hardware_(options.hardware) {
  const NpuProgram& program = compilation.program;
  bytes_[hardware_.memory_of(npu::kScratchRegion).name] += program.arena_size;
  bytes_[hardware_.memory_of(npu::kFastRegion).name] += program.fast_size;
  int64_t& stored = bytes_[hardware_.memory_of(npu::kConstantRegion).name] += program.constants_size;
  for (const NpuPartition& partition : program.partitions) {
    stored += static_cast<int64_t>(std::span(partition.payload.words).size_bytes());
    const std::vector<npu::Step> steps = npu::decode_stream(partition.payload.words, *hardware_.accelerator);
    const npu::CycleEstimate estimate = npu::estimate_cycles(steps, *hardware_.accelerator, hardware_.system);
    cycles_ += estimate.cycles;
    for (const npu::StepTiming& step : estimate.steps) {
      macs_ += step.macs;
      for (size_t port = 0; port < step.traffic.size(); ++port) {
        const std::string& memory = hardware_.system.ports[port].name;
        traffic_[memory] += step.traffic[port].read + step.traffic[port].written;
        busy_[memory] += std::llround(step.traffic[port].cycles);
      }
    }
  }
}

std::string CompileSummary::as_text() const {
  const npu::SystemConfig& system = hardware_.system;
  std::string lines = text("For {}, {}, {}:\n", hardware_.accelerator->name, printable(system.name),
                           printable(system.memory_mode));
  for (const MemoryNames& memory : kMemories) {
    if (const int64_t bytes = count_in(bytes_, memory.setting); bytes > 0)
      lines += text("  {:<15}{:>12.2f} KiB\n", memory.title, bytes / kKibibyte);
  }
  return lines + text("  {:<15}{:>12} (estimated; {:.3f} ms)\n", "NPU cycles", cycles_,
                      cycles_ * 1000 / system.core_clock);
}

std::string CompileSummary::as_csv(const std::string& network) const {
  std::vector<std::string> names;
  std::vector<std::string> values;
  const auto add = [&](std::string name, const auto& value) {
    names.push_back(std::move(name));
    values.push_back(text("{}", value));
  };
  const auto title_of = [&](int region) {
    return std::ranges::find(kMemories, hardware_.memory_of(region).name, &MemoryNames::setting)->title;
  };
  const npu::SystemConfig& system = hardware_.system;
  const npu::Accelerator& accelerator = *hardware_.accelerator;
  const double seconds = cycles_ / system.core_clock;
  add("experiment", "default");
  add("network", csv_text(network));
  add("accelerator_configuration",
      text("Ethos_U{}_{}", accelerator.product == npu::Product::u55 ? 55 : 65, accelerator.macs));
  add("system_config", csv_text(system.name));
  add("memory_mode", csv_text(system.memory_mode));
  add("core_clock", text("{:.1f}", system.core_clock));
  add("weights_storage_area", title_of(npu::kConstantRegion));
  add("feature_map_storage_area", title_of(npu::kScratchRegion));
  add("inferences_per_second", cycles_ == 0 ? 0 : 1 / seconds);
  add("batch_size", 1);
  add("inference_time", seconds);
  for (const MemoryNames& memory : kMemories)
    add(text("{}_memory_used", memory.column), count_in(bytes_, memory.setting) / kKibibyte);
  for (const MemoryNames& memory : kMemories)
    add(text("{}_total_bytes", memory.column), count_in(traffic_, memory.setting));
  add("nn_macs", macs_);
  add("nn_tops", cycles_ == 0 ? 0 : 2e-12 * macs_ / seconds);
  for (const MemoryNames& memory : kMemories)
    add(text("cycles_{}_access", memory.column), count_in(busy_, memory.setting));
  add("cycles_total", cycles_);
  return text("{}\n{}\n", join(names, ","), join(values, ","));
}

}  // namespace tosakit
