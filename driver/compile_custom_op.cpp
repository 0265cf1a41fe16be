#include "driver/compile_custom_op.h"

#include "core/flat_writer.h"
#include "driver/compile_partition.h"
#include "driver/npu_arena.h"

namespace tosakit {
namespace {

constexpr const char* kIdentifier = "TKEU";
constexpr uint32_t kVersion = 1;

// The fields of the FlatBuffer. The ports are lists of offsets and sizes in the arena.
enum : uint8_t { kVersionField, kPayload, kConstants, kArenaSize, kFastSize, kInputs, kOutputs };

NpuPartition read_partition(const Operator& op) {
  const Buffer bytes = Buffer::copy_of(std::as_bytes(std::span(op.attributes.implementation_attrs)));
  const FlatTable table = FlatTable::root(bytes, kIdentifier, "compiled partition");
  if (const auto version = table.scalar<uint32_t>(kVersionField); version != kVersion)
    fail("a compiled partition has version {}, and only {} is known", version, kVersion);
  NpuPartition partition{.name = op.location, .payload = npu::parse_payload(table.bytes(kPayload).bytes())};
  npu::MemoryPlan& plan = partition.plan;
  plan.constants = table.bytes(kConstants);
  plan.sizes[npu::kScratchRegion] = table.scalar<uint32_t>(kArenaSize);
  plan.sizes[npu::kFastRegion] = table.scalar<uint32_t>(kFastSize);
  const auto read_ports = [&](size_t field, const std::vector<std::string>& names) {
    const std::vector<uint32_t> numbers = table.vector<uint32_t>(field);
    if (numbers.size() != 2 * names.size())
      fail("a compiled partition does not have the operands that it was compiled for");
    std::vector<npu::Placement> ports;
    for (size_t i = 0; i < names.size(); ++i)
      ports.push_back({text("'{}'", names[i]), npu::kScratchRegion, {numbers[2 * i], numbers[2 * i + 1]}});
    return ports;
  };
  plan.inputs = read_ports(kInputs, op.inputs);
  plan.outputs = read_ports(kOutputs, op.outputs);
  return partition;
}

}  // namespace

Attributes npu_attributes(const NpuPartition& partition) {
  FlatWriter writer;
  const auto write_ports = [&](const std::vector<npu::Placement>& ports) {
    std::vector<uint32_t> numbers;
    for (const npu::Placement& port : ports)
      numbers.insert(numbers.end(),
                     {static_cast<uint32_t>(port.bytes.begin), static_cast<uint32_t>(port.bytes.size)});
    return writer.vector(numbers);
  };
  const npu::MemoryPlan& plan = partition.plan;
  const Buffer bytes =
      writer.finish(writer.table({{kVersionField, kVersion},
                                  {kPayload, writer.bytes(npu::write_payload(partition.payload), 16)},
                                  {kConstants, writer.bytes(plan.constants.bytes(), 16)},
                                  {kArenaSize, static_cast<uint32_t>(plan.sizes[npu::kScratchRegion])},
                                  {kFastSize, static_cast<uint32_t>(plan.sizes[npu::kFastRegion])},
                                  {kInputs, write_ports(plan.inputs)},
                                  {kOutputs, write_ports(plan.outputs)}}),
                    kIdentifier);
  return {.operator_name = std::string(kNpuOperatorName),
          .domain_name = std::string(kPartitionDomain),
          .implementation_attrs = {bytes.data<uint8_t>(), bytes.data<uint8_t>() + bytes.size()}};
}

NpuProgram find_npu_program(const Graph& graph) {
  NpuProgram program;
  for (const Block& block : graph.blocks) {
    for (const Operator& op : block.operators) {
      if (op.op == Op::custom && op.attributes.domain_name == kPartitionDomain &&
          op.attributes.operator_name == kNpuOperatorName)
        add_partition(program, read_partition(op));
    }
  }
  return program;
}

}  // namespace tosakit
