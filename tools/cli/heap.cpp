#include "tools/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace tosakit {

void tune_heap() {
  constexpr size_t kHugePage = 2 << 20;
  constexpr int kHugeHeap = 2 * kHugePage;
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
  ::mallopt(M_TOP_PAD, kHugeHeap + kHugePage);

  // Allocates, and never touches, the heap up to a little before a huge page. A small case fits in that
  // little, and does not pay for clearing the page.
  constexpr size_t kSmallCase = 64 << 10;
  char* const next = static_cast<char*>(::sbrk(0)) - ::mallinfo2().keepcost;
  const size_t gap = kHugePage + -reinterpret_cast<uintptr_t>(next) % kHugePage;
  static const void* volatile const skipped = std::malloc(gap - kSmallCase);
  if (skipped != nullptr) ::madvise(next + gap, kHugeHeap, MADV_HUGEPAGE);
}

}  // namespace tosakit
