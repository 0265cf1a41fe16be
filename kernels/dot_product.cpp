#include "kernels/dot_product.h"

namespace tosakit {
namespace {

// Values are held as doubles, which every operand and every legal sum fits exactly.
double rounded(DType type, double value) {
  switch (type) {
    case DType::fp16: return to_double(Half::round(value));
    case DType::bf16: return to_double(BFloat16::round(value));
    case DType::fp32: return static_cast<float>(value);
    default: return value;
  }
}

bool overflows(DType type, double value) {
  return !is_float(type) && !range_of(type).contains(static_cast<int64_t>(value));
}

class LiteralSums {
 public:
  LiteralSums(const DotProblem& problem, const Tensor& input, const Tensor& weight)
      : problem_(problem), input_(input.reals()), weight_(weight.reals()) {}

  // Nothing if a partial sum overflows. `at` is the output's batch, depth, height, width and channel.
  [[nodiscard]] std::optional<double> sum(const Shape& at) const {
    const auto& [depth, height, width] = problem_.axes;
    std::optional<double> acc = 0;
    int64_t tap = 0;
    for (int64_t kd = 0; kd < depth.kernel; ++kd) {
      for (int64_t ky = 0; ky < height.kernel; ++ky) {
        for (int64_t kx = 0; kx < width.kernel && acc; ++kx, ++tap) {
          const int64_t d = depth.source(at[1], kd);
          const int64_t y = height.source(at[2], ky);
          const int64_t x = width.source(at[3], kx);
          if (d >= 0 && y >= 0 && x >= 0) {
            const int64_t pixel = ((at[0] * depth.input + d) * height.input + y) * width.input + x;
            acc = add_tap(*acc, &input_[pixel * problem_.input_channels], tap, at);
          } else if (problem_.multiply_padding) {
            acc = add_tap(*acc, nullptr, tap, at);
          }
        }
      }
    }
    return acc;
  }

 private:
  std::optional<double> add_tap(double acc, const double* pixel, int64_t tap, const Shape& at) const {
    const DotProblem& p = problem_;
    const int64_t oc = at[4];
    const double* weights = &weight_[p.weights_per_batch ? at[0] * terms_ * p.output_channels : 0];
    const int64_t count = p.depthwise ? 1 : p.input_channels;
    const int64_t first = p.depthwise ? oc / (p.output_channels / p.input_channels) : 0;
    for (int64_t ic = 0; ic < count; ++ic) {
      const int64_t term = tap * count + ic;
      const double value = pixel != nullptr ? pixel[first + ic] - p.input_zp : 0;
      const double weight =
          weights[p.channels_last ? term * p.output_channels + oc : oc * terms_ + term] - p.weight_zp;
      acc = rounded(p.accumulator, acc + rounded(p.accumulator, value * weight));
      if (overflows(p.accumulator, acc)) return std::nullopt;
    }
    return acc;
  }

  const DotProblem& problem_;
  const int64_t terms_ = problem_.terms();
  std::vector<double> input_;
  std::vector<double> weight_;
};

}  // namespace

std::optional<Violation> literal_dot_product(const DotProblem& problem, const Tensor& input,
                                             const Tensor& weight, const Tensor& bias, Tensor& output) {
  const LiteralSums sums(problem, input, weight);
  const auto& [depth, height, width] = problem.axes;
  const Shape shape{problem.batches, depth.output, height.output, width.output, problem.output_channels};
  for (int64_t offset = 0; offset < output.size(); ++offset) {
    const Shape at = index_at(shape, offset);
    const std::optional<double> sum = sums.sum(at);
    if (!sum) return Violation{Rule::accumulator_overflow, offset};
    const double result = rounded(problem.output, *sum) + bias.real_at(bias.size() == 1 ? 0 : at.back());
    if (overflows(problem.output, result)) return Violation{Rule::accumulator_overflow, offset};
    output.set_real(offset, canonical(result));
  }
  return std::nullopt;
}

}  // namespace tosakit
