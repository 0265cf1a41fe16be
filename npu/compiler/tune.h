#pragma once

#include "npu/compiler/layer_cost.h"
#include "npu/compiler/stripes.h"

namespace tosakit::npu {

// Puts the layers in another order, if that keeps far fewer bytes live.
void reorder(Program& program, const Accelerator& accelerator);

// Two programs that compute what a flattened one does, in forms that suit the hardware better. The first is
// the faster. The second has only the changes that cost little memory. Storages keep their positions.
std::array<Program, 2> tune(const Program& program, CostModel& costs, const Ports& ports);

}  // namespace tosakit::npu
