#include "verif/data/dot_product_sets.h"

#include <algorithm>
#include <cmath>

#include "graph/declaration.h"
#include "kernels/math.h"
#include "verif/data/values.h"

namespace tosakit::verif {
namespace {

// One of the specification's sequences of values from -1 to 1.
class Sequence {
 public:
  explicit Sequence(int number) : multiplier_((8U * number + 1) * 0x705A5E75U) {}

  double next() {
    state_ = state_ * multiplier_ + 1;
    const float magnitude = static_cast<float>(state_ & 0x7fffffffU) * 0x1p-31F;
    return state_ >> 31 != 0 ? -magnitude : magnitude;
  }

 private:
  uint32_t multiplier_;
  uint32_t state_ = 1;
};

// The largest value of the input's type whose square the output's type can hold.
double largest_factor(DType input, DType output) {
  const FloatFormat format = float_format(input);
  const double root = std::sqrt(float_format(output).normal_max);
  const double step = std::ldexp(1.0, std::ilogb(root) - format.fraction_bits);
  return std::min(std::floor(root / step) * step, format.normal_max);
}

// Gives the elements of one parameter (0 for data, 1 for weights, 2 for biases) in order.
class DataSet {
 public:
  DataSet(const DotProductInput& input, int parameter, DType type)
      : set_(input.set),
        parameter_(parameter),
        size_(input.kernel_size),
        root_(std::sqrt(static_cast<double>(size_))),
        largest_(largest_factor(type, input.output_type)),
        own_(3 * set_ + (set_ == 0 || set_ == 4 ? 1 : parameter)),
        shared_(3 * set_) {}

  // `tap` is the element's position in its dot product.
  double next(int64_t tap) {
    const double value = own_.next();
    if (set_ == 1) return large(value);
    if (parameter_ == 2) return 0;
    // In sets 0 and 4, each position is zero in either the data or the weights.
    const bool is_live = (shared_.next() < 0) == (parameter_ == 1);
    switch (set_) {
      case 0: return is_live ? value : 0;
      case 2: return tap == 0 ? 1 : value / root_;
      case 3: {
        const double fraction = own_.next();
        return tap == 0 ? (value < 0 ? -16 : 16) : math::exp(2 * value) * fraction;
      }
      case 4: return tap == size_ / 2 ? (is_live ? 0.5 : -0.5) : (is_live ? largest_ / root_ * value : 0);
      default: return largest_ / root_ * value;
    }
  }

 private:
  double large(double side) {
    const auto terms = static_cast<double>(size_ + 1);
    const double scale = parameter_ == 2 ? largest_ * largest_ / terms : largest_ / std::sqrt(terms);
    return scale * ((side < 0 ? -0.75 : 0.75) + 0.25 * own_.next());
  }

  int set_;
  int parameter_;
  int64_t size_;
  double root_;
  double largest_;
  Sequence own_;
  Sequence shared_;
};

// How many taps lie along each axis: 1 where the axis does not take part in the sum.
Shape taps_of(const Shape& shape, const DotProductInput& input) {
  Shape taps(shape.size(), 1);
  const auto set = [&](int64_t axis, int64_t count) {
    if (axis < 0 || axis >= std::ssize(taps) || count < 1)
      fail("{} has no data set for an input of shape {}", name_of(input.op), to_string(shape));
    taps[axis] = count;
  };
  const auto whole = [&](int64_t axis) {
    set(axis, axis >= 0 && axis < std::ssize(shape) ? shape[axis] : 0);
  };
  const bool is_depthwise = input.op == Op::depthwise_conv2d;
  if (input.op == Op::reduce_sum) {
    whole(input.axis);
  } else if (input.op == Op::matmul || input.op == Op::matmul_t) {
    whole(std::ssize(shape) - (input.op == Op::matmul && input.position == 1 ? 2 : 1));
  } else if (input.op == Op::fft2d || input.op == Op::rfft2d) {
    for (const int axis : {1, 2}) whole(axis);
  } else if (input.position == 0) {
    for (int64_t axis = 0; axis < std::ssize(input.kernel); ++axis) set(axis + 1, input.kernel[axis]);
    if (!is_depthwise) whole(std::ssize(shape) - 1);
  } else if (input.position == 1) {
    for (int64_t axis = is_depthwise ? 0 : 1; axis < (is_depthwise ? 2 : std::ssize(shape)); ++axis)
      whole(axis);
  }
  return taps;
}

}  // namespace

Tensor dot_product_values(const Tensor& like, const DotProductInput& input) {
  if (input.set < 0 || input.set >= kDotProductSets || input.kernel_size < 1 || !is_float(like.type()) ||
      !is_float(input.output_type)) {
    fail("there is no data set {} for {} with a kernel size of {}", input.set, name_of(like.type()),
         input.kernel_size);
  }
  // These have scales between their factors.
  if (input.op == Op::conv2d_block_scaled || input.op == Op::matmul_t_block_scaled) {
    DotProductInput plain = input;
    plain.op = input.op == Op::conv2d_block_scaled ? Op::conv2d : Op::matmul_t;
    plain.position /= 2;
    return dot_product_values(like, plain);
  }
  // FFT2D's imaginary parts are more data, which follow the real ones.
  const bool is_imaginary = input.op == Op::fft2d && input.position == 1;
  DataSet data(input, is_imaginary ? 0 : input.position, like.type());
  for (int64_t i = 0; is_imaginary && i < like.size(); ++i) data.next(0);

  const Shape& shape = like.shape();
  const Shape taps = taps_of(shape, input);
  Shape index(shape.size());
  return tabulate(like, [&](int64_t) {
    int64_t tap = 0;
    for (size_t axis = 0; input.set >= 2 && input.set <= 4 && axis < shape.size(); ++axis)
      tap = tap * taps[axis] + (index[axis] < taps[axis] ? index[axis] : index[axis] % taps[axis]);
    for (size_t axis = shape.size(); axis > 0 && ++index[axis - 1] == shape[axis - 1];) index[--axis] = 0;
    return data.next(tap);
  });
}

}  // namespace tosakit::verif
