#pragma once

#include <string>

#include "graph/graph.h"

namespace tosakit {

// The first thing in the block that only the 1.1 draft has, such as "MATMUL_T" or "int64"; empty if there is
// none.
std::string draft_feature(const Block& block);

// 1.0, unless the graph needs the 1.1 draft. A graph that is stamped 1.0 keeps its stamp if a 1.0 file can
// hold it at all, so that one which 1.0's rules make illegal stays so.
SpecVersion lowest_version(const Graph& graph);

}  // namespace tosakit
