#pragma once

#include "npu/simulator/memory_plan.h"

namespace tosakit::npu {

// Zeros that take no memory until they are touched.
Buffer allocate_region(int64_t size);

// The regions that may be written. The streams of one model share them, because one may leave values there
// for a later one. They must be loaded in the order in which they run. Copies share their bytes.
class Regions {
 public:
  // What the checks know of a byte.
  enum State : uint8_t {
    unwritten,
    input,
    written,
    doubtful,  // The hardware may have overwritten it, with the unused lanes of a brick.
  };

  explicit Regions(const std::array<int64_t, kRegions>& sizes);

  [[nodiscard]] const Buffer& bytes(int region) const { return bytes_[region]; }
  [[nodiscard]] const Buffer& states(int region) const { return states_[region]; }

  // Says that between the last stream loaded and the next, something else writes here.
  void forget(int region, const ByteRange& range);

 private:
  std::array<Buffer, kRegions> bytes_;
  std::array<Buffer, kRegions> states_;
};

}  // namespace tosakit::npu
