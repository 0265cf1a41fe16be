// The four convolutions and MATMUL.
#include <algorithm>
#include <atomic>
#include <utility>

#include "graph/window_axes.h"
#include "kernels/tuned_dot_product.h"
#include "reference_model/ops/followers.h"
#include "reference_model/ops/nodes.h"
#include "reference_model/ops/prepared.h"

namespace tosakit {
namespace {

class DotProductNode : public GraphNode {
 public:
  explicit DotProductNode(NodeSetup setup)
      : GraphNode(std::move(setup)), problem_(describe_problem()), tuned_problem_(problem_) {
    if (op() != Op::matmul || !worth_packing()) return;
    parts_ = std::exchange(tuned_problem_.batches, 1);
    tuned_problem_.weights_per_batch = false;
  }

  void eval() override {
    if (target() != Target::literal && run_tuned(output(), {})) return;
    output().allocate();
    if (const auto violation = literal_dot_product(problem_, activations(), summand(1), bias(), output())) {
      violate_at(violation->rule, output(), violation->offset,
                 text("a partial sum of {} terms{} is outside {}", problem_.terms(),
                      op() == Op::matmul ? "" : " and the bias", name_of(problem_.accumulator)));
    }
  }

  bool absorb(GraphNode& follower) override { return followers_.absorb(*this, follower); }

  bool eval_fused() override {
    const auto epilogue = epilogue_.get([&] { return std::make_shared<Epilogue>(make_epilogue()); });
    return run_tuned(followers_.output(), *epilogue);
  }

 private:
  [[nodiscard]] DotProblem describe_problem() const {
    const bool is_matmul = op() == Op::matmul;
    const size_t first_zero_point = is_matmul ? 2 : 3;
    DotProblem problem{
        .batches = input().shape()[0],
        .input_channels = input().shape().back(),
        .output_channels = output().shape().back(),
        .depthwise = op() == Op::depthwise_conv2d,
        .channels_last = op() == Op::depthwise_conv2d || is_matmul,
        .weights_per_batch = is_matmul,
        .reused = false,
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

  [[nodiscard]] bool has_constant_weights() const {
    return operands().inputs[1].constant && (op() == Op::matmul || operands().inputs[2].constant);
  }

  // Packing the weights of a MATMUL's batch pays only if they are used often.
  [[nodiscard]] bool worth_packing() const {
    constexpr int64_t kLeastRows = 4;
    constexpr int64_t kLeastProducts = 1 << 15;
    const int64_t rows = input().shape()[1];
    if (has_constant_weights() && problem_.batches == 1) return true;
    return rows >= kLeastRows && input(1).size() / problem_.batches >= kLeastProducts / rows;
  }

  [[nodiscard]] Epilogue make_epilogue() const {
    if (!is_float(output().type())) return {.rescale = followers_.rescale_kernel()};
    return {.add_and_clamp = ElementKernel(ElementOp::add_and_clamp, output().type(), output().type(),
                                           target(), followers_.clamp_params())};
  }

  // Packed weights are kept from the second run on, so that a single run holds only one node's at a time.
  void keep_kernels() {
    constexpr size_t kBudget = 128 << 20;
    const size_t size =
        input(1).size() * element_size(LaneLayout(tuned_problem_, input(1).type(), target()).operand);
    size_t& kept = setup().context.packed_bytes;
    if (kept + size > kBudget) return;
    kept += size;
    kernels_.resize(parts_);
    tuned_problem_.reused = true;
  }

  bool run_tuned(Tensor& results, const Epilogue& epilogue) {
    const Tensor magnitudes = gives_bounds() ? activations() : Tensor();
    const Tensor& inputs = gives_bounds() ? magnitudes : input();
    const Tensor weight_magnitudes = gives_bounds() ? summand(1) : Tensor();
    const Tensor& weight = gives_bounds() ? weight_magnitudes : input(1);
    results.allocate();
    if (has_constant_weights() && ++runs_ == 2) keep_kernels();
    std::atomic<bool> sound = true;
    const auto run_parts = [&](size_t begin, size_t end, ThreadPool& threads) {
      for (auto part = static_cast<int64_t>(begin); part < static_cast<int64_t>(end) && sound; ++part) {
        std::unique_ptr<TunedDotProduct> passing;
        std::unique_ptr<TunedDotProduct>& kernel = kernels_.empty() ? passing : kernels_[part];
        if (!kernel) {
          kernel = std::make_unique<TunedDotProduct>(tuned_problem_, part_of(weight, part, parts_), bias(),
                                                     target(), threads);
        }
        if (!kernel->run(inputs.data() + inputs.byte_size() / parts_ * part,
                         results.mutable_data() + results.byte_size() / parts_ * part, epilogue, threads)) {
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
  DotProblem tuned_problem_;
  int64_t parts_ = 1;  // Each batch of a MATMUL that is packed is a tuned problem of its own.
  uint64_t runs_ = 0;
  std::vector<std::unique_ptr<TunedDotProduct>> kernels_;
  Followers followers_;
  Prepared<Epilogue> epilogue_;
};

}  // namespace

NodePtr make_dot_product(NodeSetup setup) { return std::make_unique<DotProductNode>(std::move(setup)); }

}  // namespace tosakit
