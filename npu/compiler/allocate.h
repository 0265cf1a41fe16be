#pragma once

#include <span>
#include <string>
#include <vector>

#include "npu/isa/operation.h"

namespace tosakit::npu {

inline constexpr int64_t kAreaAlignment = 16;

// Bytes that are needed from one step to another, both included.
struct Tenancy {
  ByteRange bytes;
  int64_t first = 0;
  int64_t last = 0;

  [[nodiscard]] bool meets(int64_t from, int64_t to) const { return first <= to && from <= last; }
};

// Memory whose parts each have a life of their own, so that one area can grow into what another has left.
struct Area {
  std::string name;
  int64_t bytes = 0;
  std::vector<Tenancy> parts;  // In order, and counted from the area's start.
  // If it lies inside another area.
  Area* host = nullptr;
  int64_t offset = 0;
  bool prefers_low = false;  // It is best placed below the areas that it trades bytes with.
  bool is_reserve = false;   // It only keeps room free for weights.
  bool is_rolling = false;
  int64_t address = 0;

  void use(int64_t step) { use({{0, bytes}, step, step}); }
  // A byte is live from its first use to its last.
  void use(const Tenancy& added);
  [[nodiscard]] bool is_used() const { return !parts.empty(); }
  [[nodiscard]] int64_t end() const;
};

// Gives bytes that are live together different addresses, and returns the size of the whole. The search for
// a smaller one ends early once it is within `enough`.
int64_t allocate(std::span<Area* const> areas, int64_t enough = 0);

// The most bytes that are live at any step that is not excluded. There is an entry for each step.
int64_t peak_outside(std::span<Area* const> areas, const std::vector<bool>& is_excluded);
int64_t peak_outside(std::vector<Area>& areas, const std::vector<bool>& is_excluded);

// The areas that are live when the most bytes are, and those bytes, largest first.
std::vector<std::pair<const Area*, int64_t>> live_at_peak(std::span<Area* const> areas);

// What placed areas leave free of a memory.
class FreeSpace {
 public:
  FreeSpace(std::vector<Tenancy> taken, int64_t capacity);

  // Of the gaps that stay free from one step to another.
  [[nodiscard]] int64_t largest_gap(int64_t first, int64_t last) const;
  // Takes the start of the lowest that is large enough.
  std::optional<int64_t> take(int64_t bytes, int64_t first, int64_t last);

 private:
  template <class Visit>
  void for_each_gap(int64_t first, int64_t last, Visit is_done) const;

  std::vector<Tenancy> taken_;  // By address.
  int64_t capacity_;
};

}  // namespace tosakit::npu
