#include "core/buffer.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/verdict.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#endif

namespace tosakit {

void Buffer::expect_room(size_t size) {
  constexpr size_t kAnyMachine = 1 << 28;
  struct sysinfo machine {};
  if (size < kAnyMachine || ::sysinfo(&machine) != 0) return;
  const size_t memory = (machine.totalram + machine.totalswap) * machine.mem_unit;
  if (size > memory) fail("out of memory: {} bytes are needed, and this machine has {}", size, memory);
}

Buffer Buffer::allocate(size_t size) {
  expect_room(size);  // The system may promise more than it has, and end the process when that is used.
  constexpr size_t kAlignment = 64;
  constexpr size_t kHugePage = 2 << 20;
  constexpr size_t kHugeFrom = 2 * kHugePage;
  // Aligned by hand, because aligned_alloc leaves fragments that keep freed blocks from being reused.
  void* block = size < PTRDIFF_MAX - kAlignment ? std::malloc(size + kAlignment) : nullptr;
  if (block == nullptr) fail("out of memory: cannot allocate {} bytes", size);
  if (size >= kHugeFrom) {  // Fresh small pages cost more than filling them does.
    const size_t to_page = -reinterpret_cast<uintptr_t>(block) % kHugePage;
    ::madvise(static_cast<std::byte*>(block) + to_page, (size - to_page) / kHugePage * kHugePage,
              MADV_HUGEPAGE);
  }
  const size_t skip = -reinterpret_cast<uintptr_t>(block) % kAlignment;
  // So that AddressSanitizer sees an overrun into the slack.
  ASAN_POISON_MEMORY_REGION(block, skip);
  ASAN_POISON_MEMORY_REGION(static_cast<std::byte*>(block) + skip + size, kAlignment - skip);
  return {{static_cast<std::byte*>(block) + skip, [block](std::byte*) { std::free(block); }}, size};
}

Buffer Buffer::copy_of(std::span<const std::byte> bytes) {
  Buffer copy = allocate(bytes.size());
  std::ranges::copy(bytes, copy.data());
  return copy;
}

}  // namespace tosakit
