#pragma once

#include "kernels/dot_engine.h"
#include "kernels/rescale.h"

namespace tosakit {

// The work of the operators that follow, done while the results are in the cache.
struct Epilogue {
  std::optional<RescaleKernel> rescale;
  std::optional<ElementKernel> add_and_clamp;  // For fp32 and fp64. It adds the bias.
};

// Gives the bytes of literal_dot_product(), from weights and a bias that it prepares once.
class TunedDotProduct {
 public:
  TunedDotProduct(const DotProblem& problem, const Tensor& weight, const Tensor& bias, Target target,
                  ThreadPool& pool);
  TunedDotProduct(const TunedDotProduct&) = delete;
  TunedDotProduct& operator=(const TunedDotProduct&) = delete;

  // False, with the output unfinished, where only the literal loops can tell the result: a rule is or may be
  // broken, or an infinite weight meets padding.
  [[nodiscard]] bool run(const std::byte* input, std::byte* output, const Epilogue& epilogue,
                         ThreadPool& pool) const;

 private:
  [[nodiscard]] bool padding_is_harmless(const Tensor& weight) const;
  void prepare_bias(const Tensor& bias, bool fits_accumulator, Target target);
  bool finish(std::byte* sums, std::byte* output, size_t count, const Epilogue& epilogue) const;

  DotProblem problem_;
  LaneLayout layout_;
  std::unique_ptr<DotEngine> engine_;  // Null if run() cannot succeed.
  Buffer initial_;
  Tensor bias_;  // For several pixels, in the type of the sums. It has no value if `initial_` includes it.
  std::optional<ElementKernel> add_;
  std::optional<ElementKernel> narrow_;
  std::optional<ElementKernel> widen_;
};

}  // namespace tosakit
