// CONV2D_BLOCK_SCALED and MATMUL_T_BLOCK_SCALED, which sum each block's products before they scale them.
#include <algorithm>
#include <cmath>

#include "core/block_scale.h"
#include "graph/window_axes.h"
#include "reference_model/ops/draft_nodes.h"

namespace tosakit {
namespace {

// Values and their scales, as fp32 or fp64.
template <class T>
struct Blocks {
  Tensor values;
  Tensor scales;

  // Adds the products of `count` blocks, from block `own` of these and block `others` of the others.
  [[nodiscard]] T add_products(T sum, int64_t own, const Blocks& other, int64_t others, int64_t count) const {
    for (int64_t block = 0; block < count; ++block) {
      const T* a = values.data<T>() + (own + block) * kBlockLength;
      const T* b = other.values.template data<T>() + (others + block) * kBlockLength;
      T products = 0;
      for (int64_t i = 0; i < kBlockLength; ++i) products += a[i] * b[i];
      sum += products * (scales.data<T>()[own + block] * other.scales.template data<T>()[others + block]);
    }
    return sum;
  }
};

// With the scales applied. None is below fp32's smallest normal value, since that is the type they are read
// in.
template <class T>
Blocks<T> magnitudes(const Tensor& values, const Tensor& scales) {
  Blocks<T> result{converted_floats(with_scales(values, scales), DType::fp64),
                   Tensor::uninitialized(DType::fp64, scales.shape())};
  std::fill_n(result.scales.template mutable_data<double>(), scales.size(), 1.0);
  const double least = float_format(DType::fp32).normal_min;
  for (double& value : std::span(result.values.template mutable_data<double>(), values.size()))
    value = std::max(std::abs(value), least);
  return result;
}

class BlockwiseDotProductNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    output().allocate();
    output().type() == DType::fp64 ? compute<double>() : compute<float>();
  }

 private:
  template <class T>
  void compute() const {
    const auto blocks_at = [&](size_t index) {
      if (gives_bounds()) return magnitudes<T>(input(index), input(index + 1));
      return Blocks<T>{converted(input(index), output().type(), target()),
                       converted(input(index + 1), output().type(), target())};
    };
    const Blocks<T> a = blocks_at(0);
    const Blocks<T> b = blocks_at(2);
    const int64_t depth = input(1).shape().back();
    const int64_t columns = output().shape().back();
    const bool convolves = op() == Op::conv2d_block_scaled;
    const std::vector<WindowAxis> axes =
        convolves ? window_axes(op(), attributes(), operands().inputs, operands().outputs[0])
                  : std::vector<WindowAxis>();
    const Tensor bias = convolves ? summand(4) : Tensor();
    pool().for_ranges(
        output().size() / columns, kThreadGrain / input(2).size(), [&](size_t begin, size_t end) {
          for (auto row = static_cast<int64_t>(begin); row < static_cast<int64_t>(end); ++row) {
            const int64_t matrix = convolves ? 0 : row / input().shape()[1] % input(2).shape()[0];
            for (int64_t column = 0; column < columns; ++column) {
              output().mutable_data<T>()[row * columns + column] = canonical(
                  convolves ? window_sum(a, b, axes, row, column) + bias.data<T>()[column % bias.size()]
                            : a.add_products(0, row * depth, b, (matrix * columns + column) * depth, depth));
            }
          }
        });
  }

  template <class T>
  T window_sum(const Blocks<T>& image, const Blocks<T>& weights, std::span<const WindowAxis> axes,
               int64_t pixel, int64_t channel) const {
    const WindowAxis& height = axes[0];
    const WindowAxis& width = axes[1];
    const int64_t depth = image.scales.shape().back();
    const int64_t batch = pixel / width.output / height.output;
    T sum = 0;
    for (int64_t ky = 0; ky < height.kernel; ++ky) {
      const int64_t y = height.source(pixel / width.output % height.output, ky);
      for (int64_t kx = 0; kx < width.kernel && y >= 0; ++kx) {
        const int64_t x = width.source(pixel % width.output, kx);
        if (x < 0) continue;
        sum = image.add_products(sum, ((batch * height.input + y) * width.input + x) * depth, weights,
                                 ((channel * height.kernel + ky) * width.kernel + kx) * depth, depth);
      }
    }
    return sum;
  }
};

}  // namespace

NodePtr make_blockwise_dot_product(NodeSetup setup) {
  return std::make_unique<BlockwiseDotProductNode>(std::move(setup));
}

}  // namespace tosakit
