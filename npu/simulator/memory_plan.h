#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "npu/isa/operation.h"

namespace tosakit::npu {

struct Placement {
  std::string name;  // For reports, such as "output 'logits'".
  int region = kScratchRegion;
  ByteRange bytes;
};

// The memory that a stream is given, and what its caller expects of it.
struct MemoryPlan {
  Buffer constants;
  std::array<int64_t, kRegions> sizes{};  // Of the regions that may be written.
  std::vector<Placement> inputs;          // The caller writes them before each run.
  std::vector<Placement> outputs;         // Streams must write every byte of them.
  std::vector<Placement> preserved;       // Belong to someone else meanwhile.

  [[nodiscard]] int64_t size_of(int region) const {
    return region == kConstantRegion ? static_cast<int64_t>(constants.size()) : sizes[region];
  }
};

}  // namespace tosakit::npu
