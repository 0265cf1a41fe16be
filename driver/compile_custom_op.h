#pragma once

#include "driver/npu_partition.h"
#include "graph/graph.h"

// A partition of a compiled .tosa is a CUSTOM operator whose attributes hold all that it needs.
namespace tosakit {

inline constexpr std::string_view kPartitionDomain = "tosakit";

Attributes npu_attributes(const NpuPartition& partition);

// It has no partitions if the graph was not compiled. Throws VerdictError if one is damaged.
NpuProgram find_npu_program(const Graph& graph);

}  // namespace tosakit
