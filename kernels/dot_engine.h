#pragma once

#include <memory>
#include <optional>

#include "core/thread_pool.h"
#include "kernels/dot_lanes.h"
#include "kernels/dot_product.h"

namespace tosakit {

// How a problem's operands are presented to the lanes.
struct LaneLayout {
  LaneLayout(const DotProblem& problem, DType weight_type, Target target);

  LaneFormat format;
  DotLanes kernels;
  DType operand;  // What inputs and weights are converted to.
  DType sum;      // int32, fp32 or fp64.
  size_t group;   // Operands in one lane.
  size_t padded_channels;
  int padding_byte;  // Of a converted zero point.
  // Empty where the tensor's own elements serve.
  std::optional<ElementKernel> convert_input;
  std::optional<ElementKernel> convert_weight;

  [[nodiscard]] size_t lane_size() const { return element_size(sum); }
  // Bytes for `count` lanes, and for the vectors that a kernel may touch past them.
  [[nodiscard]] size_t with_overhang(size_t count) const { return (count + 2 * kernels.lanes) * lane_size(); }
  // Turns a tensor's elements into operands.
  void stage_inputs(const std::byte* source, std::byte* target, size_t count) const;
  void stage_weights(const std::byte* source, std::byte* target, size_t count) const;
};

// Computes a problem's sums, before any rounding or bias, from weights that it has packed.
class DotEngine {
 public:
  // Takes the sums of whole pixels, from `first_pixel` on, and may overwrite them. Called on any thread.
  using Sink = FunctionRef<void(std::byte* sums, size_t first_pixel, size_t pixels)>;

  virtual ~DotEngine() = default;

  // For each channel, the sum of a window that lies wholly in the padding. The engines multiply padding like
  // any input, so this is what that adds.
  [[nodiscard]] virtual Buffer padding_sums() const = 0;

  // `initial` is where each channel's sum starts.
  virtual void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const = 0;

 protected:
  // Less work than this many multiply-adds is not worth another thread.
  static constexpr size_t kThreadGrain = 1 << 20;
};

// Each keeps references to `problem` and `layout`.
std::unique_ptr<DotEngine> make_gemm_engine(const DotProblem& problem, const LaneLayout& layout,
                                            const Tensor& weight, ThreadPool& pool);
std::unique_ptr<DotEngine> make_transposed_engine(const DotProblem& problem, const LaneLayout& layout,
                                                  const Tensor& weight, ThreadPool& pool);
std::unique_ptr<DotEngine> make_depthwise_engine(const DotProblem& problem, const LaneLayout& layout,
                                                 const Tensor& weight);
std::unique_ptr<DotEngine> make_unpacked_engine(const DotProblem& problem, const LaneLayout& layout,
                                                const Tensor& weight);

Buffer zeroed(size_t size);

}  // namespace tosakit
