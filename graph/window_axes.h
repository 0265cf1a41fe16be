#pragma once

#include <vector>

#include "core/window.h"
#include "graph/checker.h"

namespace tosakit {

// The spatial axes of a convolution or pool, outermost first.
std::vector<WindowAxis> window_axes(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                                    const Operand& output);

// For an operator that takes its window as shape operands: the attributes with that window in them.
Attributes window_from_operands(Op op, Attributes attributes, std::span<const Operand> inputs);

}  // namespace tosakit
