// FFT2D and RFFT2D, as the specification's direct sums: a fast transform would add in another order.
#include <algorithm>
#include <cmath>

#include "kernels/math.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

template <class T>
class Transform {
 public:
  // `imag` is null for RFFT2D. For bounds, the inputs are magnitudes.
  Transform(const Tensor& real, const Tensor* imag, bool inverse, bool bounds)
      : real_(real.data<T>()),
        imag_(imag != nullptr ? imag->data<T>() : nullptr),
        height_(real.shape()[1]),
        width_(real.shape()[2]),
        period_(std::max(height_, width_)),
        bounds_(bounds) {
    // The two axes each add less than a turn.
    for (int64_t step = 0; step < 2 * period_; ++step) {
      const double angle =
          (inverse ? -2 : 2) * math::kPi * (static_cast<double>(step) / static_cast<double>(period_));
      cos_.push_back(weight(math::cos(angle)));
      sin_.push_back(weight(math::sin(angle)));
    }
  }

  // One output row. The outputs grow side by side, each in the specification's order.
  void row(int64_t batch, int64_t oy, int64_t outputs, T* real_sums, T* imag_sums) const {
    std::fill_n(real_sums, outputs, 0);
    std::fill_n(imag_sums, outputs, 0);
    for (int64_t iy = 0; iy < height_; ++iy) {
      const int64_t turn_y = iy * oy % height_ * (period_ / height_);
      for (int64_t ix = 0; ix < width_; ++ix) {
        add_input((batch * height_ + iy) * width_ + ix, turn_y, ix * (period_ / width_), outputs, real_sums,
                  imag_sums);
      }
    }
    std::transform(real_sums, real_sums + outputs, real_sums, canonical<T>);
    std::transform(imag_sums, imag_sums + outputs, imag_sums, canonical<T>);
  }

 private:
  [[nodiscard]] T weight(double value) const {
    return static_cast<T>(bounds_ ? std::max<double>(std::abs(value), std::numeric_limits<float>::min())
                                  : value);
  }

  void add_input(int64_t offset, int64_t turn_y, int64_t step_x, int64_t outputs, T* real_sums,
                 T* imag_sums) const {
    const T real = real_[offset];
    const T imag = imag_ != nullptr ? imag_[offset] : 0;
    const T negated = bounds_ ? real : -real;
    const int64_t wrap = period_ - 1;
    for (int64_t ox = 0, turn_x = 0; ox < outputs; ++ox, turn_x = (turn_x + step_x) & wrap) {
      const T cos = cos_[turn_y + turn_x];
      const T sin = sin_[turn_y + turn_x];
      if (imag_ != nullptr) {
        real_sums[ox] += real * cos + imag * sin;
        imag_sums[ox] += negated * sin + imag * cos;
        continue;
      }
      real_sums[ox] += real * cos;
      // At whole half turns the sine is exactly zero, and RFFT2D has no term.
      if ((2 * (turn_y | turn_x) & wrap) != 0) {
        imag_sums[ox] += negated * sin;
      } else if (bounds_) {
        imag_sums[ox] += negated * weight(0);
      }
    }
  }

  const T* real_;
  const T* imag_;
  int64_t height_;
  int64_t width_;
  int64_t period_;
  bool bounds_;
  std::vector<T> cos_;
  std::vector<T> sin_;
};

class FftNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override { input().type() == DType::fp64 ? run<double>() : run<float>(); }

 private:
  template <class T>
  void run() {
    const bool is_complex = op() == Op::fft2d;
    const Tensor real = summand(0, attributes().local_bound);
    const Tensor imag = is_complex ? summand(1, attributes().local_bound) : Tensor();
    const Transform<T> transform(real, is_complex ? &imag : nullptr, is_complex && attributes().inverse,
                                 gives_bounds());
    const Shape& shape = output().shape();
    output(0).allocate();
    output(1).allocate();
    pool().for_ranges(shape[0] * shape[1], kThreadGrain / (shape[1] * shape[2]) / shape[2],
                      [&](size_t begin, size_t end) {
                        for (auto row = static_cast<int64_t>(begin); row < static_cast<int64_t>(end); ++row) {
                          transform.row(row / shape[1], row % shape[1], shape[2],
                                        output(0).template mutable_data<T>() + row * shape[2],
                                        output(1).template mutable_data<T>() + row * shape[2]);
                        }
                      });
  }
};

}  // namespace

NodePtr make_fft(NodeSetup setup) { return std::make_unique<FftNode>(std::move(setup)); }

}  // namespace tosakit
