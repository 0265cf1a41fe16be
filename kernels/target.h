#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tosakit {

// What computes a result. All give the same bytes.
enum class Target : uint8_t {
  literal,   // Plain loops that read like the specification.
  baseline,  // SSSE3 on x86-64, NEON on AArch64.
  avx2,
  avx2_vnni,
  avx512,
  avx512_vnni,
};

// Those that this CPU can run, slowest first.
std::vector<Target> supported_targets();
Target best_target();

std::string_view name_of(Target target);

}  // namespace tosakit
