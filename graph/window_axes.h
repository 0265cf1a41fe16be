#pragma once

#include <vector>

#include "core/window.h"
#include "graph/checker.h"

namespace tosakit {

// The spatial axes of a convolution or pool, outermost first.
std::vector<WindowAxis> window_axes(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                                    const Operand& output);

}  // namespace tosakit
