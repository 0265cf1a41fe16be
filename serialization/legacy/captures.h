#pragma once

#include "graph/graph.h"

namespace tosakit::legacy {

// A nested block could read the tensors of those that enclose it, and in 1.0 it sees only its inputs. This
// makes such tensors operands. It leaves alone what has no one meaning, as where two operators run one block,
// and what is illegal, which is then reported in the file's own terms.
void pass_captures(Graph& graph);

}  // namespace tosakit::legacy
