#pragma once

#include "graph/graph.h"
#include "npu/compiler/program.h"

namespace tosakit::npu {

// Lowers, fuses and flattens a valid block whose operators are in an order in which they can run. The program
// computes exactly what TOSA defines. Throws VerdictError, with the reason, if the NPU cannot.
Program lower(const Block& block);

// A Markdown table of the operators that have a lowering, and of those that have none.
std::string list_lowerings();

}  // namespace tosakit::npu
