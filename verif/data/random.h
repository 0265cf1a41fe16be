#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace tosakit::verif {

// FNV-1a. Unlike std::hash, it is the same everywhere.
constexpr uint64_t digest(std::string_view bytes, uint64_t state = 0xcbf29ce484222325) {
  for (const char byte : bytes) state = (state ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return state;
}

// SplitMix64. The standard's distributions differ between libraries, so these are our own. For the same
// reason, never draw twice among the arguments of one call or the operands of one expression.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    const __uint128_t count = __uint128_t{static_cast<uint64_t>(high) - static_cast<uint64_t>(low)} + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(low) + static_cast<uint64_t>((bits() * count) >> 64));
  }
  int32_t small(int64_t low, int64_t high) { return static_cast<int32_t>(between(low, high)); }
  double real(double low, double high) {
    const double share = static_cast<double>(bits() >> 11) * 0x1p-53;
    return low * (1 - share) + high * share;
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class Range = std::initializer_list<int>>
  auto pick(const Range& items) {
    return std::begin(items)[between(0, std::ssize(items) - 1)];
  }

  std::vector<int32_t> permutation(size_t count) {
    std::vector<int32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = std::ssize(order) - 1; i > 0; --i) std::swap(order[i], order[between(0, i)]);
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace tosakit::verif
