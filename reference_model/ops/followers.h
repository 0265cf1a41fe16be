#pragma once

#include "reference_model/ops/nodes.h"

namespace tosakit {

// The operators that a producer can apply to its results on their way out: a RESCALE of wide integers and a
// CLAMP after that, or a CLAMP of fp32 or fp64.
class Followers {
 public:
  bool absorb(const GraphNode& producer, const GraphNode& follower) {
    const DType type = producer.output().type();
    if (clamp_ != nullptr) return false;
    if (follower.op() == Op::rescale && rescale_ == nullptr &&
        (type == DType::int32 || type == DType::int48)) {
      rescale_ = &follower;
    } else if (follower.op() == Op::clamp &&
               (rescale_ != nullptr || type == DType::fp32 || type == DType::fp64)) {
      clamp_ = &follower;
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] Tensor& output() const { return (clamp_ != nullptr ? clamp_ : rescale_)->output(); }

  [[nodiscard]] ElementParams clamp_params() const { return tosakit::clamp_params(*clamp_); }

  [[nodiscard]] RescaleKernel rescale_kernel() const {
    RescaleParams params = rescale_params(*rescale_);
    if (clamp_ !=
        nullptr) {  // A RESCALE from wide integers is signed, so the CLAMP's range lies inside its own.
      const ElementParams limits = clamp_params();
      params.clip = {static_cast<int64_t>(limits.min), static_cast<int64_t>(limits.max)};
    }
    return {std::move(params), rescale_->options().target};
  }

 private:
  const GraphNode* rescale_ = nullptr;
  const GraphNode* clamp_ = nullptr;
};

}  // namespace tosakit
