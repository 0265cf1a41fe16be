#pragma once

#include "graph/checker.h"

namespace tosakit {

// Whether the operator is one of the 1.1 draft's that compute a shape.
bool computes_shape(Op op);

// The result of such an operator, which has been checked. All but DIM need their inputs' values. Throws
// VerdictError.
Tensor computed_shape(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                      const Level& level);

}  // namespace tosakit
