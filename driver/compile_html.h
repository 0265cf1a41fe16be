#pragma once

#include "driver/compile.h"

namespace tosakit {

// One web page, with no scripts and nothing to fetch, of a compilation whose options wanted profiles: SRAM
// against cycles, memory over time, and the cycles of each operator.
std::string as_html(const Compilation& compilation, const CompileOptions& options,
                    const std::string& network);

}  // namespace tosakit
