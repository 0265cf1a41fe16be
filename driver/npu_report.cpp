#include "driver/npu_report.h"

#include <nlohmann/json.hpp>

#include "core/printable.h"
#include "driver/npu_arena.h"
#include "driver/npu_session.h"
#include "graph/declaration.h"

namespace tosakit {
namespace {

using Json = nlohmann::ordered_json;

// A model with no fast scratch cannot have been meant for the U65's default mode, which has one.
npu::SystemConfig choose_system(npu::SystemChoice choice, const NpuProgram& program) {
  if (choice.memory_mode.empty() && program.fast_size == 0) choice.memory_mode = "Shared_Sram";
  return npu::load_system_config(choice, *program.partitions[0].payload.accelerator);
}

std::vector<int64_t> list_of(const npu::Extent& size) { return {size.height, size.width, size.depth}; }

}  // namespace

NpuReport::NpuReport(const LoadedModel& model, npu::SystemChoice choice)
    : program_(*model.npu),
      accelerator_(*program_.partitions[0].payload.accelerator),
      system_(choose_system(std::move(choice), program_)) {
  for (const NpuPartition& partition : program_.partitions) {
    std::vector<npu::Step> steps = about(text("{}: {}", model.path.string(), partition.name), [&] {
      return npu::decode_stream(partition.payload.words, accelerator_);
    });
    partitions_.push_back({partition, std::move(steps)});
    command_bytes_ += static_cast<int64_t>(std::span(partition.payload.words).size_bytes());
  }
  verdict_ = verdict_of([&] {
    about(model.path.string(), [&] {
      const NpuSession session(program_, best_target());
      notes_ = session.notes();
      session.arena_verdict().throw_unless_ok();
    });
  });
  for (Timed& timed : partitions_) {
    timed.estimate = npu::estimate_cycles(timed.steps, accelerator_, system_);
    cycles_ += timed.estimate.cycles;
    for (const npu::StepTiming& timing : timed.estimate.steps) macs_ += timing.macs;
  }
  for (const tflite::Subgraph& subgraph :
       model.source ? std::span(model.source->subgraphs) : std::span<const tflite::Subgraph>()) {
    for (const tflite::Operation& op : subgraph.operators) {
      if (is_npu_operator(op)) continue;
      ++cpu_operators_;
      ++cpu_kernels_[printable(op.name)];
    }
  }
  for (const Block& block : model.source ? std::span<const Block>() : model.graph->blocks) {
    for (const Operator& op : block.operators) {
      if (op.op == Op::constant || op.op == Op::const_shape ||
          op.attributes.operator_name == kNpuOperatorName)
        continue;
      ++cpu_operators_;
      ++cpu_kernels_[std::string(name_of(op.op))];
    }
  }
}

// Of the arena and the fast scratch.
int64_t NpuReport::bytes_in(std::string_view memory) const {
  return (system_.ports[system_.arena_port].name == memory ? program_.arena_size : 0) +
         (system_.ports[system_.cache_port].name == memory ? program_.fast_size : 0);
}

double NpuReport::mac_use(int64_t macs, int64_t cycles) const {
  return cycles == 0 ? 0 : static_cast<double>(macs) / static_cast<double>(cycles) / accelerator_.macs;
}

std::string NpuReport::table_of(const Timed& timed) const {
  constexpr std::string_view kRow = "  {:<8} {:<16} {:>14} {:>10} {:>7} {:>18} {:>18}\n";
  std::string lines = text(kRow, "Command", "Operation", "OFM", "Cycles", "MAC use",
                           system_.ports[0].name + " bytes", system_.ports[1].name + " bytes");
  for (size_t i = 0; i < timed.steps.size(); ++i) {
    const npu::Operation& operation = timed.steps[i].operation;
    if (std::holds_alternative<npu::Wait>(operation)) continue;
    const npu::StepTiming& timing = timed.estimate.steps[i];
    const auto* op = std::get_if<npu::KernelOp>(&operation);
    const auto moved = [&](size_t port) { return timing.traffic[port].read + timing.traffic[port].written; };
    lines +=
        text(kRow, text("{:#06x}", timed.steps[i].offset), npu::name_of(operation),
             op != nullptr ? join(list_of(op->size), "x") : "", timing.cycles,
             timing.macs > 0 ? text("{:.1f}%", 100 * mac_use(timing.macs, timing.end - timing.start)) : "",
             moved(0), moved(1));
  }
  return lines;
}

std::string NpuReport::as_text() const {
  std::string lines;
  for (const Timed& timed : partitions_) {
    lines += text("NPU partition {}: {} cycles\n{}", printable(timed.partition.name), timed.estimate.cycles,
                  table_of(timed));
  }
  lines += text("Accelerator: {}, in {} with {}\n", accelerator_.name, system_.name, system_.memory_mode);
  lines += text("SRAM: {} bytes\n", bytes_in("Sram"));
  if (bytes_in("Dram") > 0) lines += text("DRAM: {} bytes\n", bytes_in("Dram"));
  lines += text("Flash: {} bytes of weights and other constants, and {} of commands\n",
                program_.constants_size, command_bytes_);
  lines += text("Cycles: {} ({:.3f} ms), an estimate for the NPU alone, with each partition run once\n",
                cycles_, 1e3 * cycles_ / system_.core_clock);
  lines += text("MACs: {}, {:.1f}% of what those cycles allow\n", macs_, 100 * mac_use(macs_, cycles_));
  lines += text("CPU operators: {}\n", cpu_operators_);
  lines += text("Kernels to register: {}", kNpuOperatorName);
  for (const auto& [name, count] : cpu_kernels_) lines += ", " + name;
  lines += '\n';
  for (const std::string& note : notes_) lines += text("Note: {}\n", note);
  return lines;
}

std::string NpuReport::as_json() const {
  Json partitions = Json::array();
  for (const Timed& timed : partitions_) {
    Json operations = Json::array();
    for (size_t i = 0; i < timed.steps.size(); ++i) {
      const npu::Operation& operation = timed.steps[i].operation;
      if (std::holds_alternative<npu::Wait>(operation)) continue;
      const npu::StepTiming& timing = timed.estimate.steps[i];
      Json& row =
          operations.emplace_back(Json{{"offset", timed.steps[i].offset}, {"name", npu::name_of(operation)}});
      if (const auto* op = std::get_if<npu::KernelOp>(&operation))
        row.update({{"ofm", list_of(op->size)}, {"block", list_of(op->block)}});
      row.update({{"cycles", timing.cycles},
                  {"start", timing.start},
                  {"end", timing.end},
                  {"macs", timing.macs},
                  {"mac_use", mac_use(timing.macs, timing.end - timing.start)},
                  {"bytes_read", {timing.traffic[0].read, timing.traffic[1].read}},
                  {"bytes_written", {timing.traffic[0].written, timing.traffic[1].written}}});
    }
    partitions.push_back({{"name", printable(timed.partition.name)},
                          {"cycles", timed.estimate.cycles},
                          {"operations", std::move(operations)}});
  }
  const Json json = {{"accelerator", accelerator_.name},
                     {"system_config", printable(system_.name)},
                     {"memory_mode", printable(system_.memory_mode)},
                     {"ports", Json::array({system_.ports[0].name, system_.ports[1].name})},
                     {"sram_bytes", bytes_in("Sram")},
                     {"dram_bytes", bytes_in("Dram")},
                     {"flash_bytes", program_.constants_size},
                     {"command_bytes", command_bytes_},
                     {"cycles", cycles_},
                     {"inference_ms", 1e3 * cycles_ / system_.core_clock},
                     {"macs", macs_},
                     {"mac_use", mac_use(macs_, cycles_)},
                     {"cpu_operators", cpu_operators_},
                     {"cpu_kernels", cpu_kernels_},
                     {"hazard", verdict_.ok() ? Json() : Json(printable(verdict_.message()))},
                     {"notes", notes_},
                     {"partitions", std::move(partitions)}};
  return json.dump();
}

std::string disassemble(const NpuProgram& program) {
  std::string lines;
  for (const NpuPartition& partition : program.partitions) {
    lines +=
        text("NPU partition {}, for {}\n", printable(partition.name), partition.payload.accelerator->name);
    for (const npu::Instruction& instruction :
         about(partition.name, [&] { return npu::read_instructions(partition.payload.words); }))
      lines += text("  {}\n", npu::disassemble(instruction));
  }
  return lines;
}

}  // namespace tosakit
