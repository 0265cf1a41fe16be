#include "driver/compile_layers.h"

#include <map>
#include <utility>

#include "core/printable.h"
#include "driver/compile_report.h"

namespace tosakit {
namespace {

void add_to(npu::StepTiming& sum, const npu::StepTiming& more) {
  sum.cycles += more.cycles;
  sum.macs += more.macs;
  for (size_t port = 0; port < sum.traffic.size(); ++port)
    sum.traffic[port].cycles += more.traffic[port].cycles;
}

double percent(int64_t part, int64_t whole) { return whole == 0 ? 0 : 100.0 * part / whole; }

// Its rows are CSV.
std::string xml_table(std::string_view name, std::string_view header, std::string rows) {
  constexpr std::string_view kEnd = "]]>";
  constexpr std::string_view kSplitEnd = "]]]]><![CDATA[>";
  for (size_t at = 0; (at = rows.find(kEnd, at)) != std::string::npos; at += kSplitEnd.size())
    rows.replace(at, kEnd.size(), kSplitEnd);
  return text("<table name=\"{}\">\n<![CDATA[\n{}\n{}]]>\n</table>\n", name, header, rows);
}

}  // namespace

LayerReport::LayerReport(const Compilation& compilation, const npu::Hardware& hardware)
    : hardware_(hardware), partitions_(compilation.program.partitions.size()), rows_(compilation.operators) {
  std::map<std::string, size_t> row_of;
  for (size_t row = 0; row < rows_.size(); ++row) row_of.emplace(rows_[row].description, row);
  for (size_t partition = 0; partition < partitions_; ++partition) {
    const std::vector<npu::Step> steps =
        npu::decode_stream(compilation.program.partitions[partition].payload.words, *hardware.accelerator);
    const npu::CycleEstimate estimate = npu::estimate_cycles(steps, *hardware.accelerator, hardware.system);
    size_t kernel = 0;
    npu::StepTiming pending;
    for (size_t i = 0; i < steps.size(); ++i) {
      add_to(pending, estimate.steps[i]);
      const auto* op = std::get_if<npu::KernelOp>(&steps[i].operation);
      if (op == nullptr) continue;
      const auto [entry, is_new] =
          row_of.try_emplace(compilation.origins.at(partition).at(kernel++), rows_.size());
      if (is_new) rows_.push_back({.name = "copy", .description = entry->first});
      kicks_.push_back({partition, steps[i].offset, entry->second, *op, std::exchange(pending, {})});
    }
    if (!kicks_.empty()) add_to(kicks_.back().timing, pending);
  }
}

std::string LayerReport::as_csv() const {
  std::vector<npu::StepTiming> sums(rows_.size());
  std::vector<std::string> operations(rows_.size());
  npu::StepTiming total;
  for (const Kick& kick : kicks_) {
    add_to(sums[kick.row], kick.timing);
    add_to(total, kick.timing);
    if (operations[kick.row].empty()) operations[kick.row] = npu::name_of(kick.op);
  }
  std::string lines =
      "Original Operator,NNG Operator,Target,Op Cycles,Network% (cycles),SRAM AC,DRAM AC,OnFlash AC,"
      "OffFlash AC,MAC Count,Network% (MAC),Util% (MAC),Name\n";
  for (size_t row = 0; row < rows_.size(); ++row) {
    const npu::StepTiming& sum = sums[row];
    const auto busy = [&](const MemoryNames& memory) {
      double cycles = 0;
      for (size_t port = 0; port < sum.traffic.size(); ++port)
        cycles += hardware_.system.ports[port].name == memory.setting ? sum.traffic[port].cycles : 0;
      return text("{:.0f}", cycles);
    };
    lines +=
        text("{},{},{},{},{:.2f},{},{},{:.2f},{:.2f},{}\n", csv_text(rows_[row].name), operations[row],
             rows_[row].reason.empty() ? "NPU" : "CPU", sum.cycles, percent(sum.cycles, total.cycles),
             join(kMemories, ",", busy), sum.macs, percent(sum.macs, total.macs),
             percent(sum.macs, sum.cycles * hardware_.accelerator->macs), csv_text(rows_[row].description));
  }
  return lines;
}

std::string LayerReport::as_debug_database() const {
  std::string sources;
  for (size_t row = 0; row < rows_.size(); ++row) {
    sources += text("{},{},{},{}\n", row + 1, csv_text(printable(rows_[row].name)), rows_[row].position,
                    csv_text(printable(rows_[row].description)));
  }
  std::string streams;
  for (size_t partition = 0; partition < partitions_; ++partition) streams += text("{}\n", partition + 1);
  std::string operations;
  std::string queue;
  std::string groups;
  std::string costs;
  for (size_t id = 1; const Kick& kick : kicks_) {
    const npu::KernelOp& op = kick.op;
    operations += text("{},{},{},{},{},{},{},{}\n", id, kick.row + 1, npu::name_of(op), op.x.taps(),
                       op.y.taps(), op.size.width, op.size.height, op.size.depth);
    queue += text("{0},{1},{2},{2}\n", kick.offset, kick.partition + 1, id);
    groups += text("{0},{0}\n", id);
    costs += text("{0},{1},{0},{2},{3},{4},{4},{5}\n", id, kick.row + 1, npu::name_of(op),
                  csv_text(printable(rows_[kick.row].description)), kick.timing.cycles, kick.timing.macs);
    ++id;
  }
  return text(
      "<?xml version='1.0' encoding='UTF-8'?>\n<debug>\n{}{}{}{}{}{}</debug>\n",
      xml_table("source", "id,operator,ext_key,name", sources),
      xml_table("optimised", "id,source_id,operator,kernel_w,kernel_h,ofm_w,ofm_h,ofm_d", operations),
      xml_table("cmdstream", "id", streams), xml_table("group", "id,group_id", groups),
      xml_table("queue", "offset,cmdstream_id,optimised_id,scheduled_id", queue),
      xml_table("perf", "id,source_id,optimised_id,operator,name,op_cycles,npu_cycles,mac_count", costs));
}

}  // namespace tosakit
