#pragma once

#include "core/flat_table.h"
#include "graph/graph.h"

namespace tosakit::legacy {

// Reads a file of TOSA 0.60 to 0.80 as a TOSA 1.0 graph. Throws VerdictError.
Graph read_graph(const FlatTable& root);

}  // namespace tosakit::legacy
