#include "kernels/bf16_dot_product.h"

#include <algorithm>
#include <vector>

namespace tosakit {
namespace {

constexpr int64_t kLanes = 16;
using Lanes = std::array<float, kLanes>;

// Rounding a product or sum of two bf16 values to fp32 first changes nothing. A NaN has no low bits to carry.
float rounded(float value) {
  const auto word = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((word + 0x7fffU + (word >> 16 & 1)) & 0xffff0000U);
}

// As [group of channels][term].
std::vector<Lanes> packed_weights(const DotProblem& problem, const float* weight) {
  const int64_t terms = problem.terms();
  std::vector<Lanes> packed(divide_up(problem.output_channels, kLanes) * terms);
  for (int64_t channel = 0; channel < problem.output_channels; ++channel) {
    for (int64_t term = 0; term < terms; ++term) {
      packed[channel / kLanes * terms + term][channel % kLanes] =
          weight[problem.channels_last ? term * problem.output_channels + channel : channel * terms + term];
    }
  }
  return packed;
}

// The input pixel that each tap of an output pixel reads, or -1 for padding.
void find_sources(const DotProblem& problem, int64_t pixel, std::vector<int64_t>& sources) {
  const auto& [depth, height, width] = problem.axes;
  const int64_t row = pixel / width.output;
  const int64_t plane = row / height.output;
  sources.clear();
  for (int64_t tap = 0; tap < problem.taps(); ++tap) {
    const int64_t d = depth.source(plane % depth.output, tap / width.kernel / height.kernel);
    const int64_t y = height.source(row % height.output, tap / width.kernel % height.kernel);
    const int64_t x = width.source(pixel % width.output, tap % width.kernel);
    const int64_t batch = plane / depth.output;
    sources.push_back(
        std::min({d, y, x}) < 0 ? -1 : ((batch * depth.input + d) * height.input + y) * width.input + x);
  }
}

Lanes add_products(Lanes sums, const float* values, const Lanes* weights, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t lane = 0; lane < kLanes; ++lane)
      sums[lane] = rounded(sums[lane] + rounded(values[i] * weights[i][lane]));
  }
  return sums;
}

}  // namespace

void bf16_dot_product(const DotProblem& problem, const Tensor& input, const Tensor& weight, Tensor& output,
                      ThreadPool& pool) {
  constexpr int64_t kGrain = 1 << 16;
  const std::vector<Lanes> weights = packed_weights(problem, weight.data<float>());
  const int64_t depth = problem.input_channels;
  pool.for_ranges(problem.pixels(), kGrain / weight.size(), [&](size_t begin, size_t end) {
    std::vector<int64_t> sources;
    for (auto pixel = static_cast<int64_t>(begin); pixel < static_cast<int64_t>(end); ++pixel) {
      find_sources(problem, pixel, sources);
      const Lanes* next = weights.data();
      for (int64_t first = 0; first < problem.output_channels; first += kLanes) {
        Lanes sums{};
        for (const int64_t source : sources) {
          if (source >= 0) sums = add_products(sums, input.data<float>() + source * depth, next, depth);
          next += depth;
        }
        std::transform(sums.begin(), sums.begin() + std::min(kLanes, problem.output_channels - first),
                       output.mutable_data<float>() + pixel * problem.output_channels + first,
                       canonical<float>);
      }
    }
  });
}

}  // namespace tosakit
