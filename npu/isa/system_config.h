#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/file.h"
#include "npu/isa/accelerator.h"

namespace tosakit::npu {

// What is behind one of the NPU's two ports. Times are in the NPU's cycles.
struct Memory {
  std::string name;  // Sram, Dram, OnChipFlash or OffChipFlash.
  double bytes_per_cycle = 1;
  int64_t burst_length = 1;
  int64_t read_latency = 0;
  int64_t write_latency = 0;
};

// A System_Config and a Memory_Mode of Vela's INI format.
struct SystemConfig {
  std::string name;
  std::string memory_mode;
  double core_clock = 1;  // In hertz.
  std::array<Memory, 2> ports;
  // Positions in `ports`.
  size_t constant_port = 0;
  size_t arena_port = 0;
  size_t cache_port = 0;
  std::optional<int64_t> arena_cache_size;

  [[nodiscard]] size_t port_of(int region) const;
};

// Vela's --config, --system-config and --memory-mode. What is empty takes Vela's default.
struct SystemChoice {
  // Later files override earlier ones. Without any, and for "Arm/vela.ini", the standard systems are used.
  std::vector<Path> files;
  std::string system_config;
  std::string memory_mode;
};

// Throws VerdictError, with the file, section and key at fault.
SystemConfig load_system_config(const SystemChoice& choice, const Accelerator& accelerator);

}  // namespace tosakit::npu
