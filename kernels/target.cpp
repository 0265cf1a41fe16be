#include "kernels/target.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tosakit {
namespace {

#ifdef __x86_64__
bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
}

// Clang 16's __builtin_cpu_supports does not know this one.
bool has_avx_vnni() {
  static const bool present = [] {  // Asking the CPU is slow in a virtual machine.
    unsigned words[4] = {};
    return __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]) != 0 &&
           (words[0] & bit_AVXVNNI) != 0;
  }();
  return present;
}
#endif

bool is_supported(Target target) {
#ifdef __x86_64__
  if (target == Target::avx2) return has_avx2();
  if (target == Target::avx2_vnni) return has_avx2() && has_avx_vnni();
  if (target == Target::avx512) return has_avx512();
  if (target == Target::avx512_vnni) return has_avx512() && __builtin_cpu_supports("avx512vnni");
#endif
  return target <= Target::baseline;
}

constexpr Target kFastest = Target::avx512_vnni;

}  // namespace

std::vector<Target> supported_targets() {
  std::vector<Target> targets;
  for (int number = 0; number <= static_cast<int>(kFastest); ++number) {
    if (is_supported(static_cast<Target>(number))) targets.push_back(static_cast<Target>(number));
  }
  return targets;
}

Target best_target() {
  Target target = kFastest;
  while (!is_supported(target)) target = static_cast<Target>(static_cast<int>(target) - 1);
  return target;
}

std::string_view name_of(Target target) {
  constexpr std::string_view kNames[] = {"literal", "baseline", "avx2", "avx2_vnni", "avx512", "avx512_vnni"};
  return kNames[static_cast<size_t>(target)];
}

}  // namespace tosakit
