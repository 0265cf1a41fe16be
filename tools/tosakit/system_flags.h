#pragma once

#include "npu/isa/system_config.h"
#include "tools/cli/command.h"

namespace tosakit {

// Vela's --config, --system-config and --memory-mode.
void add_system_flags(const Command& command, npu::SystemChoice& choice);

}  // namespace tosakit
