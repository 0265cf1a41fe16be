#include "driver/npu_partition.h"

#include <algorithm>
#include <set>

#include "driver/npu_arena.h"
#include "npu/isa/instruction.h"
#include "tflite/lowering.h"

namespace tosakit {
namespace {

// The first inputs of an ethos-u operator. The real ones follow.
enum Operand : uint8_t { kPayload, kConstants, kScratch, kFastScratch, kFirstInput };

// Vela's Python core declares a fast scratch even where there is no fast memory. A corrupt stream is reported
// when it is loaded.
bool uses_fast_scratch(const npu::Payload& payload) {
  using enum npu::Code;
  constexpr npu::Code kRegionCodes[] = {ifm_region,   ifm2_region,     ofm_region,     weight_region,
                                        scale_region, dma0_src_region, dma0_dst_region};
  auto instructions = capture([&] { return npu::read_instructions(payload.words); });
  return instructions.ok() &&
         std::ranges::any_of(instructions.value(), [&](const npu::Instruction& instruction) {
           const uint64_t ignored = npu::field::dma0_dst_region_mode.mask()
                                    << npu::field::dma0_dst_region_mode.first;
           return (instruction.value & ~ignored) == npu::kFastRegion &&
                  std::ranges::count(kRegionCodes, instruction.code) != 0;
         });
}

class PartitionReader {
 public:
  PartitionReader(const tflite::Model& model, const Arena& arena, int32_t subgraph, int32_t position)
      : arena_(arena),
        tensors_(model.subgraphs[subgraph].tensors),
        op_(model.subgraphs[subgraph].operators[position]),
        later_(std::span(model.subgraphs[subgraph].operators).subspan(position + 1)),
        partition_{.subgraph = subgraph, .position = position} {}

  NpuPartition read() && {
    if (op_.inputs.size() < kFirstInput || std::ranges::count(op_.inputs, tflite::kNoTensor) != 0)
      fail("it lacks some of its inputs: the payload, the constants, and two scratch tensors come first");
    partition_.payload = npu::parse_payload(tensors_[op_.inputs[kPayload]].data.bytes());
    npu::MemoryPlan& plan = partition_.plan;
    plan.constants = tensors_[op_.inputs[kConstants]].data;
    plan.sizes[npu::kScratchRegion] = byte_size(tensors_[op_.inputs[kScratch]]);
    if (op_.inputs[kFastScratch] != op_.inputs[kScratch])
      plan.sizes[npu::kFastRegion] = byte_size(tensors_[op_.inputs[kFastScratch]]);
    if (const int64_t scratch = offset_of(op_.inputs[kScratch]); scratch != 0)
      fail("its scratch tensor is at arena offset {}; only 0 is supported", scratch);

    for (const int32_t tensor : std::span(op_.inputs).subspan(kFirstInput)) {
      if (tensors_[tensor].data.size() > 0) continue;  // The stream has its own copy of a constant.
      plan.inputs.push_back(partition_.inputs[tensor] = place(tensor, "input", npu::kInputRegion));
      if (tensors_[tensor].is_variable) partition_.outputs[tensor] = plan.inputs.back();
    }
    for (const int32_t tensor : op_.outputs) {
      partition_.outputs[tensor] = place(tensor, "output", npu::kOutputRegion);
      if (!is_finished_later(tensor) && !is_reshaped_input(tensor))
        plan.outputs.push_back(partition_.outputs[tensor]);
    }
    if (partition_.payload.separate_io) return std::move(partition_);
    plan.preserved = arena_.bystanders(partition_.subgraph, partition_.position);
    partition_.cpu_writes = arena_.cpu_writes_before(partition_.subgraph, partition_.position);
    return std::move(partition_);
  }

 private:
  // Vela's Python core leaves such an output where it is, and may give the stream nothing to do.
  [[nodiscard]] bool is_reshaped_input(int32_t tensor) const {
    const tflite::TensorInfo& output = tensors_[tensor];
    const npu::Placement& place = partition_.outputs.at(tensor);
    return std::ranges::any_of(partition_.inputs, [&](const auto& entry) {
      const tflite::TensorInfo& input = tensors_[entry.first];
      return entry.second.region == place.region && entry.second.bytes == place.bytes &&
             input.type == output.type && input.quantization == output.quantization &&
             input.shape != output.shape;
    });
  }

  // Several partitions may each write a part of one concatenation.
  [[nodiscard]] bool is_finished_later(int32_t tensor) const {
    return std::ranges::any_of(
        later_, [&](const tflite::Operation& op) { return std::ranges::count(op.outputs, tensor) != 0; });
  }

  [[nodiscard]] int64_t offset_of(int32_t tensor) const {
    const auto bytes = arena_.bytes_of({partition_.subgraph, tensor});
    if (!bytes)
      fail("the model's OfflineMemoryAllocation has no offset for tensor {} '{}'", tensor,
           tensors_[tensor].name);
    return bytes->begin;
  }

  // `own_region` is where the tensor goes if inputs and outputs have regions of their own.
  npu::Placement place(int32_t tensor, std::string_view role, int own_region) {
    const tflite::TensorInfo& info = tensors_[tensor];
    npu::Placement place{text("{} tensor {} '{}'", role, tensor, info.name),
                         npu::kScratchRegion,
                         {offset_of(tensor), byte_size(info)}};
    if (partition_.payload.separate_io && !info.is_variable) place.region = own_region;
    // The run-time makes room for the tensor, even where it lies beyond the scratch tensor.
    partition_.plan.sizes[place.region] = std::max(partition_.plan.sizes[place.region], place.bytes.end());
    return place;
  }

  const Arena& arena_;
  const std::vector<tflite::TensorInfo>& tensors_;
  const tflite::Operation& op_;
  std::span<const tflite::Operation> later_;
  NpuPartition partition_;
};

}  // namespace

NpuProgram find_npu_program(const tflite::Model& model) {
  NpuProgram program;
  std::optional<Arena> arena;
  std::set<const std::byte*> counted;
  std::set<TensorId> fast_tensors;
  for (int32_t subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const std::vector<tflite::Operation>& operators = model.subgraphs[subgraph].operators;
    for (int32_t position = 0; position < std::ssize(operators); ++position) {
      const tflite::Operation& op = operators[position];
      if (!is_npu_operator(op)) continue;
      if (!arena) arena.emplace(model);
      const std::string name = tflite::describe_operator(model, subgraph, position);
      NpuPartition& partition = program.partitions.emplace_back(
          about(name, [&] { return PartitionReader(model, *arena, subgraph, position).read(); }));
      partition.name = name;
      if (uses_fast_scratch(partition.payload))
        program.fast_size = std::max(program.fast_size, partition.plan.sizes[npu::kFastRegion]);
      if (op.inputs[kFastScratch] != op.inputs[kScratch])
        fast_tensors.insert({subgraph, op.inputs[kFastScratch]});
      if (const Buffer& constants = partition.plan.constants; counted.insert(constants.data()).second)
        program.constants_size += static_cast<int64_t>(constants.size());
    }
  }
  if (!arena) return program;
  program.arena_size = arena->size(fast_tensors);
  program.arena_verdict = verdict_of([&] { arena->check(); });
  return program;
}

}  // namespace tosakit
