#pragma once

#include "verif/report/results.h"
#include "verif/sweep/oracle.h"

namespace tosakit::verif {

struct JudgeOptions {
  // What the system claims. A case that needs more is skipped.
  Features features = feature::kAll;
  Level level = kLevelNone;
  double timeout = 60;  // Seconds for each case.
  const std::atomic<bool>* stop = nullptr;
};

struct Judgement {
  Row row;  // With the outcome and what explains it, but not the case's labels.
  std::vector<Tensor> results;
  std::vector<Expectation> expectations;
};

// Why the case is not for this system, going by its descriptor. Empty if it is.
std::string reason_to_skip(const Case& test, const JudgeOptions& options);

// Runs one case on the system, and holds the response against the specification.
Judgement judge(const Case& test, const System& system, const JudgeOptions& options = {});

Row broken_case(std::string detail);

}  // namespace tosakit::verif
