#include "system_flags.h"

namespace tosakit {

void add_system_flags(const Command& command, npu::SystemChoice& choice) {
  command
      .option("--config", "FILE", "An INI file in Vela's format (default: the standard systems)",
              [&choice](const std::string& file) { choice.files.emplace_back(file); })
      .accumulating();
  command.text("--system-config", "NAME", "Such as Ethos_U55_High_End_Embedded", choice.system_config);
  command.text("--memory-mode", "NAME", "Sram_Only, Shared_Sram, Dedicated_Sram or one from --config",
               choice.memory_mode);
}

}  // namespace tosakit
