#pragma once

#include "npu/compiler/lower/value.h"

namespace tosakit::npu {

// A function of a 16-bit x, given for each of its values by a constant, if one of the NPU's own curves is
// exactly that.
std::optional<Value> match_curve(const Value& x, const Value& table);

}  // namespace tosakit::npu
