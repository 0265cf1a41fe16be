#pragma once

#include <memory>
#include <unordered_map>

#include "npu/simulator/machine.h"

namespace tosakit::npu {

// Runs CONV and DEPTHWISE. Weights are decoded and packed when they are first met, and again only if their
// bytes change. The stripes of one layer share them.
class Convolutions {
 public:
  void run(const Machine& machine, const Step& step);

 private:
  class Filter;

  std::unordered_map<const Step*, std::shared_ptr<Filter>> by_step_;
  std::unordered_multimap<size_t, std::weak_ptr<Filter>> by_hash_;
};

}  // namespace tosakit::npu
