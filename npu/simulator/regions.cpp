#include "npu/simulator/regions.h"

#include <algorithm>
#include <cstdlib>

#include "core/verdict.h"

namespace tosakit::npu {

Buffer allocate_region(int64_t size) {
  Buffer::expect_room(size);
  auto* bytes = static_cast<std::byte*>(std::calloc(size + 1, 1));
  if (bytes == nullptr) fail("out of memory for a region of {} bytes", size);
  return {std::shared_ptr<std::byte>(bytes, std::free), static_cast<size_t>(size)};
}

Regions::Regions(const std::array<int64_t, kRegions>& sizes) {
  for (int region = 0; region < kRegions; ++region) {
    bytes_[region] = allocate_region(sizes[region]);
    states_[region] = allocate_region(sizes[region]);
  }
}

void Regions::forget(int region, const ByteRange& range) {
  const auto size = static_cast<int64_t>(states_[region].size());
  State* const states = states_[region].data<State>();
  std::fill(states + std::clamp<int64_t>(range.begin, 0, size),
            states + std::clamp<int64_t>(range.end(), 0, size), unwritten);
}

}  // namespace tosakit::npu
