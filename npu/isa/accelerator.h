#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tosakit::npu {

// The size of a feature map or of a part of one, or a position in it.
struct Extent {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  [[nodiscard]] constexpr int64_t area() const { return height * width; }
  [[nodiscard]] constexpr int64_t volume() const { return area() * depth; }
  friend auto operator<=>(const Extent&, const Extent&) = default;
};

enum class Product : uint8_t { u55, u65 };

// SHRAM is given out in multiples of so many banks.
struct Granules {
  int ifm;
  int ifm32;
  int accumulator32;
  int accumulator40;
};

// Cycles that one core's output unit spends on an element, by what it has to do.
struct OutputCosts {
  double unary32;
  double binary32;
  double multiply_to_32;
  double multiply;  // Or scale a 40-bit sum.
  double add;
  double maximum;
  double scale;
  double table;
};

struct Accelerator {
  std::string_view name;  // As Vela's --accelerator-config spells it.
  Product product;
  int macs;  // Of all cores, in a cycle, for 8-bit inputs.
  int cores;
  int banks;  // Of one core's SHRAM.
  Extent micro_block;
  Granules granules;
  OutputCosts output_costs;

  [[nodiscard]] int address_bits() const { return product == Product::u55 ? 32 : 40; }
  [[nodiscard]] int bus_bytes() const { return product == Product::u55 ? 8 : 16; }
  [[nodiscard]] size_t dmas_in_flight() const { return product == Product::u55 ? 1 : 2; }
  // What the driver compares with the hardware's CONFIG register.
  [[nodiscard]] uint32_t config_word() const;
};

inline constexpr size_t kKernelsInFlight = 2;
inline constexpr Extent kLargestBlock{32, 64, 128};

std::span<const Accelerator> all_accelerators();

// Both throw VerdictError if there is none.
const Accelerator& find_accelerator(std::string_view name);
const Accelerator& accelerator_for_config(uint32_t config_word);

}  // namespace tosakit::npu
