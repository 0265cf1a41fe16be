#pragma once

#include <type_traits>

#include "kernels/target.h"

namespace tosakit {

// A variant is null if the build's own baseline supersedes it, or if it is another architecture's.
template <class Function>
Function* choose_variant(Target target, Function* baseline, std::type_identity_t<Function>* avx2,
                         std::type_identity_t<Function>* avx512) {
  if (target >= Target::avx512 && avx512 != nullptr) return avx512;
  return target >= Target::avx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace tosakit

// The copy of a Highway function that was compiled for a Target. Highway's own dispatch is a global
// choice; this lets runners with different targets live side by side.
#define TOSAKIT_VARIANT(target, function) \
  choose_variant(target, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))
