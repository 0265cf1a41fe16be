#include "npu/isa/accelerator.h"

#include <bit>

#include "core/verdict.h"

namespace tosakit::npu {
namespace {

constexpr OutputCosts kCosts32{2, 3, 3, 3, 6, 1, 2, 1};
constexpr OutputCosts kCosts64{1, 1.5, 1.5, 1.5, 3, 0.5, 1, 1};
constexpr OutputCosts kCosts128{0.75, 1.25, 0.75, 0.75, 1.5, 0.25, 0.5, 1};
constexpr OutputCosts kCosts256{0.625, 1.125, 0.5, 0.375, 0.75, 0.125, 0.25, 1};

constexpr Accelerator kAccelerators[] = {
    {"ethos-u55-32", Product::u55, 32, 1, 16, {1, 1, 4}, {2, 4, 4, 4}, kCosts32},
    {"ethos-u55-64", Product::u55, 64, 1, 16, {1, 1, 8}, {2, 4, 4, 8}, kCosts64},
    {"ethos-u55-128", Product::u55, 128, 1, 24, {1, 2, 8}, {4, 8, 8, 12}, kCosts128},
    {"ethos-u55-256", Product::u55, 256, 1, 48, {2, 2, 8}, {8, 16, 16, 20}, kCosts256},
    {"ethos-u65-256", Product::u65, 256, 1, 48, {2, 2, 8}, {8, 16, 16, 20}, kCosts256},
    {"ethos-u65-512", Product::u65, 512, 2, 48, {2, 2, 8}, {8, 16, 16, 20}, kCosts256},
};

constexpr int kProductShift = 28;
constexpr uint32_t kU85 = 2;

}  // namespace

uint32_t Accelerator::config_word() const {
  return std::countr_zero(static_cast<unsigned>(macs)) | (banks * cores) << 8 |
         static_cast<uint32_t>(product) << kProductShift;
}

std::span<const Accelerator> all_accelerators() { return kAccelerators; }

const Accelerator& find_accelerator(std::string_view name) {
  for (const Accelerator& accelerator : kAccelerators) {
    if (accelerator.name == name) return accelerator;
  }
  fail("'{}' is not one of the accelerators {}", name,
       join(kAccelerators, ", ", [](const Accelerator& known) { return known.name; }));
}

const Accelerator& accelerator_for_config(uint32_t config_word) {
  for (const Accelerator& accelerator : kAccelerators) {
    if (accelerator.config_word() == config_word) return accelerator;
  }
  if (config_word >> kProductShift == kU85) {
    fail("it was compiled for the Ethos-U85 (ethos-u85-{}); only the Ethos-U55 and Ethos-U65 are supported",
         1 << (config_word & 0xf));
  }
  fail("its configuration word {:#010x} is that of no Ethos-U55 or Ethos-U65", config_word);
}

}  // namespace tosakit::npu
