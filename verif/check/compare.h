#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verif/check/criterion.h"

namespace tosakit::verif {

// What a result is compared with. For a float type, both tensors are fp64, or scaled_fp64.
struct Reference {
  Tensor values;
  Tensor bounds;  // Needs a value only if the criterion needs bounds.
};

// Why a result is not compliant.
struct Mismatch {
  std::string message;      // With the first wrong element, both values and the bound.
  std::vector<bool> wrong;  // For each element. Empty if the fault is the type, the shape or a statistic.
};

// Nothing if the result meets the criterion. Throws VerdictError if the reference is unfit to judge it by.
std::optional<Mismatch> compare(const Criterion& criterion, const Reference& reference, const Tensor& result);

}  // namespace tosakit::verif
