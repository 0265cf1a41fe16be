// The four convolutions and MATMUL.
#include <algorithm>
#include <atomic>

#include "graph/window_axes.h"
#include "kernels/tuned_dot_product.h"
#include "reference_model/ops/nodes.h"
#include "reference_model/ops/prepared.h"

namespace tosakit {
namespace {

// One of the equal parts of a tensor, flattened.
Tensor part_of(const Tensor& tensor, int64_t part, int64_t parts) {
  const size_t size = tensor.byte_size() / parts;
  return {tensor.type(), {tensor.size() / parts}, tensor.buffer().slice(part * size, size)};
}

class DotProductNode : public GraphNode {
 public:
  explicit DotProductNode(NodeSetup setup)
      : GraphNode(std::move(setup)),
        problem_(describe_problem()),
        parts_(op() == Op::matmul ? input().shape()[0] : 1) {}

  void eval() override {
    if (target() != Target::literal && run_tuned(output(), nullptr)) return;
    const Tensor inputs = activations();
    const Tensor weight = summand(1);
    output().allocate();
    for (int64_t part = 0; part < parts_; ++part) {
      Tensor results = part_of(output(), part, parts_);
      const auto violation = literal_dot_product(problem_, part_of(inputs, part, parts_),
                                                 part_of(weight, part, parts_), bias(), results);
      if (!violation) continue;
      violate_at(violation->rule, output(), part * results.size() + violation->offset,
                 text("a partial sum of {} terms{} is outside {}", problem_.terms(),
                      op() == Op::matmul ? "" : " and the bias", name_of(problem_.accumulator)));
    }
  }

  bool absorb(GraphNode& follower) override {
    if (rescale_ == nullptr && follower.op() == Op::rescale && output().type() == DType::int32) {
      rescale_ = &follower;
    } else if (rescale_ != nullptr && clamp_ == nullptr && follower.op() == Op::clamp) {
      clamp_ = &follower;
    } else {
      return false;
    }
    return true;
  }

  bool eval_fused() override {
    const auto kernel =
        epilogue_.get([&] { return std::make_shared<RescaleKernel>(epilogue_params(), target()); });
    return run_tuned((clamp_ != nullptr ? clamp_ : rescale_)->output(), kernel.get());
  }

 private:
  [[nodiscard]] DotProblem describe_problem() const {
    const bool is_matmul = op() == Op::matmul;
    const size_t first_zero_point = is_matmul ? 2 : 3;
    DotProblem problem{
        .batches = is_matmul ? 1 : input().shape()[0],
        .input_channels = input().shape().back(),
        .output_channels = output().shape().back(),
        .depthwise = op() == Op::depthwise_conv2d,
        .channels_last = op() == Op::depthwise_conv2d || is_matmul,
        .multiply_padding = gives_bounds(),
        .input = input().type(),
        .accumulator = is_matmul ? output().type() : setup().context.stored_type(attributes().acc_type),
        .output = output().type(),
        .input_zp = zero_point(first_zero_point),
        .weight_zp = zero_point(first_zero_point + 1)};
    if (is_matmul) {
      problem.axes[2] = {.input = input().shape()[1], .output = input().shape()[1]};
    } else {
      std::ranges::copy_backward(window_axes(op(), attributes(), operands().inputs, operands().outputs[0]),
                                 problem.axes.end());
    }
    return problem;
  }

  [[nodiscard]] Tensor activations() const {
    return summand(0, op() == Op::matmul || attributes().local_bound);
  }
  [[nodiscard]] Tensor bias() const {
    return op() == Op::matmul ? Tensor::zeros(output().type(), {1}) : summand(2);
  }

  [[nodiscard]] RescaleParams epilogue_params() const {
    RescaleParams params = rescale_params(*rescale_);
    if (clamp_ == nullptr) return params;
    // A RESCALE from int32 is signed, so the CLAMP's range lies inside its own.
    params.clip = {static_cast<int64_t>(decode_scalar(params.output, clamp_->attributes().min_val)),
                   static_cast<int64_t>(decode_scalar(params.output, clamp_->attributes().max_val))};
    return params;
  }

  bool run_tuned(Tensor& results, const RescaleKernel* rescale) {
    const Tensor inputs = activations();
    const Tensor weight = summand(1);
    const Tensor biases = bias();
    const bool constant =
        operands().inputs[1].constant && (op() == Op::matmul || operands().inputs[2].constant);
    results.allocate();
    kernels_.resize(constant ? parts_ : 0);
    std::atomic<bool> sound = true;
    const auto run_parts = [&](size_t begin, size_t end, ThreadPool& threads) {
      for (auto part = static_cast<int64_t>(begin); part < static_cast<int64_t>(end) && sound; ++part) {
        const auto make = [&] {
          return std::make_shared<TunedDotProduct>(problem_, part_of(weight, part, parts_), biases, target(),
                                                   threads);
        };
        const std::shared_ptr<const TunedDotProduct> kernel = constant ? kernels_[part].get(make) : make();
        if (!kernel->run(part_of(inputs, part, parts_).data(), part_of(results, part, parts_).mutable_data(),
                         rescale, threads)) {
          sound = false;
        }
      }
    };
    if (static_cast<size_t>(parts_) < 2 * pool().size()) {
      run_parts(0, parts_, pool());
    } else {
      pool().for_ranges(parts_, kThreadGrain / (inputs.size() / parts_ + weight.size() / parts_),
                        [&](size_t begin, size_t end) {
                          ThreadPool this_thread;
                          run_parts(begin, end, this_thread);
                        });
    }
    return sound;
  }

  DotProblem problem_;
  int64_t parts_;  // Each batch of a MATMUL has its own weights, so is a problem of its own.
  std::vector<Prepared<TunedDotProduct>> kernels_;
  Prepared<RescaleKernel> epilogue_;
  const GraphNode* rescale_ = nullptr;
  const GraphNode* clamp_ = nullptr;
};

}  // namespace

NodePtr make_dot_product(NodeSetup setup) { return std::make_unique<DotProductNode>(std::move(setup)); }

}  // namespace tosakit
