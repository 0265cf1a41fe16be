#include "tools/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace tosakit {

void tune_heap() {
  constexpr size_t kHugePage = 2 << 20;
  constexpr int kHugeHeap = 256 << 20;
  constexpr size_t kSmallCase = 64 << 10;
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kHugeHeap);

  // Allocates, and never touches, the heap up to a little before a huge page. A small case fits in that
  // little, and does not pay for clearing the page.
  char* const next = static_cast<char*>(::sbrk(0)) - ::mallinfo2().keepcost;
  const size_t gap = kHugePage + -reinterpret_cast<uintptr_t>(next) % kHugePage;
  static const void* volatile const skipped = std::malloc(gap - kSmallCase);

  // The heap grows by this much address space, and keeps it.
  void* volatile const grown = std::malloc(kSmallCase + kHugeHeap);
  std::free(grown);
  if (skipped != nullptr) ::madvise(next + gap, kHugeHeap, MADV_HUGEPAGE);

  ::mallopt(M_MMAP_MAX, 65536);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

}  // namespace tosakit
