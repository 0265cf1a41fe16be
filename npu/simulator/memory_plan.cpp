#include "npu/simulator/memory_plan.h"

#include <cstdlib>

#include "core/verdict.h"

namespace tosakit::npu {

Buffer allocate_region(int64_t size) {
  Buffer::expect_room(size);
  auto* bytes = static_cast<std::byte*>(std::calloc(size + 1, 1));
  if (bytes == nullptr) fail("out of memory for a region of {} bytes", size);
  return {std::shared_ptr<std::byte>(bytes, std::free), static_cast<size_t>(size)};
}

}  // namespace tosakit::npu
