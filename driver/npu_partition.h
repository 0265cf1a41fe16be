#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/verdict.h"
#include "npu/isa/payload.h"
#include "npu/simulator/memory_plan.h"
#include "tflite/model.h"

namespace tosakit {

// One command stream of a compiled model, and the memory that it runs on.
struct NpuPartition {
  std::string name;  // For reports.
  npu::Payload payload;
  npu::MemoryPlan plan;
  // In a .tflite: its operator, and where each of that operator's real inputs and outputs lies, by tensor.
  int32_t subgraph = 0;
  int32_t position = 0;
  std::map<int32_t, npu::Placement> inputs;
  std::map<int32_t, npu::Placement> outputs;
  // What the CPU has written to region 1 since the subgraph's previous partition.
  std::vector<npu::ByteRange> cpu_writes;
};

// What a compiled model asks of the NPU and of memory.
struct NpuProgram {
  std::vector<NpuPartition> partitions;
  int64_t arena_size = 0;
  int64_t fast_size = 0;
  int64_t constants_size = 0;  // Of all partitions, with shared constants counted once.
  // A clash between the tensors that the CPU writes. Those of a partition are found in its stream.
  Verdict arena_verdict;
};

// It has no partitions if the model was not compiled. Throws VerdictError if one is damaged or for another
// NPU.
NpuProgram find_npu_program(const tflite::Model& model);

}  // namespace tosakit
