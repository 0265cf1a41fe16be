#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tosakit {

// One loop of a copy. Steps are in elements; a source step may be 0 (repeat) or negative (reverse).
struct CopyAxis {
  int64_t count;
  int64_t source_step;
  int64_t target_step;
};

// All data movement: nested loops, outermost first, over elements of 1, 2, 4, 8 or 16 bytes. It rearranges
// `axes` as it merges them.
void strided_copy(const std::byte* source, std::byte* target, size_t element_size, std::span<CopyAxis> axes);

// Copies the numbered lines of `source` one after the other. `line_size` is in bytes.
void gather_lines(const std::byte* source, std::span<const int64_t> lines, size_t line_size,
                  std::byte* target);

}  // namespace tosakit
