#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tosakit::npu {

// Bytes that are needed from one step to another, both included.
struct Area {
  std::string name;
  int64_t bytes = 0;
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  int64_t address = 0;

  void use(int64_t step);
  [[nodiscard]] bool is_used() const { return first <= last; }
  // Areas start and end at multiples of 16.
  [[nodiscard]] int64_t end() const;
};

// Gives areas that are live together different addresses, and returns the size of the whole.
int64_t allocate(std::span<Area* const> areas);

// Places as many as fit in `capacity`, preferring the earlier ones, and returns those.
std::vector<Area*> allocate_within(std::span<Area* const> areas, int64_t capacity);

// The areas that are live when the most bytes are, largest first.
std::vector<const Area*> live_at_peak(std::span<Area* const> areas);

}  // namespace tosakit::npu
