// FFT2D and RFFT2D, as the specification's direct sums: a fast transform would add in another order.
#include <algorithm>
#include <cmath>

#include "kernels/fourier.h"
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

  // The rows are numbered through all the batches.
  void rows(Target target, int64_t begin, int64_t end, int64_t outputs, T* real_sums, T* imag_sums) const {
    const FourierLanes<T> kernel = find_fourier_lanes<T>(target);
    const auto lanes = static_cast<int64_t>(kernel.lanes);
    std::vector<T> operands(4 * width_ * lanes);
    std::vector<T> sums(2 * outputs * lanes);
    for (int64_t first = begin; first < end; first += lanes) {
      const int64_t count = std::min(lanes, end - first);
      std::ranges::fill(sums, 0);
      for (int64_t iy = 0; iy < height_; ++iy) {
        for (int64_t lane = 0; lane < count; ++lane) fill_lane(first + lane, iy, lanes, &operands[lane]);
        kernel.add_row({operands.data(), sums.data(), static_cast<size_t>(width_),
                        static_cast<size_t>(outputs), imag_ != nullptr, bounds_});
      }
      for (int64_t i = 0; i < count * outputs; ++i) {
        real_sums[first * outputs + i] = canonical(sums[i % outputs * 2 * lanes + i / outputs]);
        imag_sums[first * outputs + i] = canonical(sums[(i % outputs * 2 + 1) * lanes + i / outputs]);
      }
    }
  }

 private:
  void fill_lane(int64_t row, int64_t iy, int64_t lanes, T* lane) const {
    const int64_t turn_y = iy * (row % height_) % height_ * (period_ / height_);
    const int64_t offset = (row - row % height_ + iy) * width_;
    const int64_t step_x = period_ / width_;
    const T no_sine = bounds_ ? weight(0) : 0;
    for (int64_t x = 0, turn_x = 0; x < width_; ++x, turn_x += step_x, lane += 4 * lanes) {
      lane[0] = real_[offset + x];
      lane[lanes] = imag_ != nullptr ? imag_[offset + x] : 0;
      lane[2 * lanes] = cos_[turn_y + turn_x];
      lane[3 * lanes] = imag_ != nullptr || !is_half_turn(turn_y, turn_x) ? sin_[turn_y + turn_x] : no_sine;
    }
  }

  // There the sine is exactly zero, and RFFT2D has no term.
  [[nodiscard]] bool is_half_turn(int64_t turn_y, int64_t turn_x) const {
    return (2 * (turn_y | turn_x) & (period_ - 1)) == 0;
  }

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
      if (!is_half_turn(turn_y, turn_x)) {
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
    T* real_sums = output(0).template mutable_data<T>();
    T* imag_sums = output(1).template mutable_data<T>();
    pool().for_ranges(shape[0] * shape[1], 8 * kThreadGrain / (shape[1] * shape[2]) / shape[2],
                      [&](size_t first, size_t last) {
                        const auto begin = static_cast<int64_t>(first);
                        const auto end = static_cast<int64_t>(last);
                        if (target() != Target::literal)
                          return transform.rows(target(), begin, end, shape[2], real_sums, imag_sums);
                        for (int64_t row = begin; row < end; ++row)
                          transform.row(row / shape[1], row % shape[1], shape[2], real_sums + row * shape[2],
                                        imag_sums + row * shape[2]);
                      });
  }
};

}  // namespace

NodePtr make_fft(NodeSetup setup) { return std::make_unique<FftNode>(std::move(setup)); }

}  // namespace tosakit
