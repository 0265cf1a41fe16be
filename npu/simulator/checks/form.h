#pragma once

#include "npu/simulator/findings.h"

namespace tosakit::npu {

// Checks what an operation's own registers decide: limits, types, alignment, and blocks in SHRAM.
void check_form(const Step& step, const Accelerator& accelerator, Notes& notes);

}  // namespace tosakit::npu
