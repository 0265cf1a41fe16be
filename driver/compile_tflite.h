#pragma once

#include "driver/compile_partition.h"
#include "npu/compiler/partition.h"

// The stages of compiling a .tflite. All throw VerdictError.
namespace tosakit {

// An operator of the compiled model: one of the source's, or a partition.
struct CompiledOperator {
  int32_t position = 0;  // In the source, if it is on the CPU.
  std::optional<PartitionDraft> draft;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<std::byte> payload;
};

// Tensors keep the source's numbers until the file is written.
struct CompiledSubgraph {
  std::vector<CompiledOperator> operators;
  std::vector<int32_t> offsets;  // Of each tensor in the arena, or -1.
};

struct CompiledModel {
  std::vector<CompiledSubgraph> subgraphs;
  int64_t arena_size = 0;
  int64_t cache_size = 0;
  npu::ConstantPool constants;
};

// The order of a subgraph's operators that has the fewest partitions, and keeps less waiting between them.
std::vector<npu::Group> choose_turns(const tflite::Subgraph& graph, std::span<const npu::Task> tasks);

// Schedules every partition, and places the tensors of all subgraphs in one arena.
void plan_arena(const tflite::Model& source, const CompileOptions& options, CompiledModel& model,
                Compilation& result);

// `file` is the source's.
Buffer write_compiled_model(const Buffer& file, const tflite::Model& source, const CompiledModel& model);

}  // namespace tosakit
