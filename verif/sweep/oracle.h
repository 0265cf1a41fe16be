#pragma once

#include "verif/check/compare.h"
#include "verif/sweep/system.h"

namespace tosakit::verif {

// What one output of a positive case is held to.
struct Expectation {
  Criterion criterion;
  Reference reference;
  bool is_approximate = false;  // Neither the case nor the specification gives a bound.
};

// One for each of the case's outputs, or the interpreter's verdict on the case.
Result<std::vector<Expectation>> expectations_of(const Case& test, RunOptions options,
                                                 const Deadline& deadline);

// The case as a system sees it that flushes subnormal inputs to zero. Nothing if it has none.
std::optional<Case> with_subnormals_flushed(const Case& test);

}  // namespace tosakit::verif
