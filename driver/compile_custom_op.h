#pragma once

#include "driver/npu_partition.h"
#include "reference_model/custom_ops.h"

// A partition of a compiled .tosa is a CUSTOM operator whose attributes hold all that it needs.
namespace tosakit {

Attributes npu_attributes(const NpuPartition& partition);

// It has no partitions if the graph was not compiled. Throws VerdictError if one is damaged.
NpuProgram find_npu_program(const Graph& graph);

// Makes the simulator the kernel of those operators.
void add_npu_custom_op(CustomOps& kernels);

}  // namespace tosakit
