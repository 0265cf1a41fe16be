#pragma once

#include <span>

#include "graph/graph.h"

namespace tosakit::verif {

// Changes, in place, as few of a legal operator's input elements as it takes to meet its REQUIREs. The sums
// of convolutions and MATMUL are left to the caller. No two inputs may share their elements.
void make_defined(Op op, const Attributes& attributes, std::span<Tensor> inputs, DType output);

}  // namespace tosakit::verif
