// Operators that reduce or scan axes.
#include <bit>
#include <set>

#include "tflite/lower/float_math.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

// The axes in input 1, which may be negative or repeated.
class Reduction {
 public:
  explicit Reduction(Node& node) : x(node.input()), node_(node) {
    for (const int64_t axis : node.integers(1)) {
      if (x.rank() > 0) axes_.insert(x.axis(axis));
    }
  }

  [[nodiscard]] Value along_each(Value y, FunctionRef<Value(const Value&, int64_t)> step) const {
    for (const int64_t axis : axes_) y = step(y, axis);
    return y;
  }
  [[nodiscard]] Value apply(Op op, const Value& y) const {
    return along_each(y, [op](const Value& part, int64_t axis) { return reduce(op, part, axis); });
  }

  [[nodiscard]] int64_t count() const {
    int64_t elements = 1;
    for (const int64_t axis : axes_) elements *= x.shape[axis];
    return elements;
  }

  void finish(const Value& y) const {
    Shape shape;
    for (int64_t axis = 0; axis < y.rank(); ++axis) {
      if (node_.option<bool>(0) || !axes_.contains(axis)) shape.push_back(y.shape[axis]);
    }
    node_.set_output(reshape(y, shape));
  }

  Value x;

 private:
  Node& node_;
  std::set<int64_t> axes_;
};

template <Op kOp>
void direct(Node& node) {
  const Reduction reduction(node);
  reduction.finish(reduction.apply(kOp, reduction.x));
}

// The division is folded into the multiplier, which keeps as many bits as it can.
Scale divided(Scale scale, int64_t count) {
  const int spare =
      std::min<int>(std::bit_width(static_cast<uint64_t>(count)) - 1, kMaxScaleShift - scale.shift);
  return {static_cast<int32_t>((int64_t{scale.multiplier} << spare) / count), scale.shift + spare};
}

template <bool kMean>
void sum(Node& node) {
  const Reduction reduction(node);
  const Value& x = reduction.x;
  const int64_t count = reduction.count();
  if (is_float(x.type) || x.type == DType::int32) {
    const Value total = reduction.apply(Op::reduce_sum, x);
    const Value divisor = Term(static_cast<double>(count)).beside(total);
    if (!kMean) return reduction.finish(total);
    return reduction.finish(is_float(x.type) ? divide(total, divisor) : binary(Op::intdiv, total, divisor));
  }
  const Affine in = node.input_affine();
  const Affine out = node.output_affine();
  const Value total = reduction.apply(Op::reduce_sum, centered(x, in.zero_point));
  const Scale scale = scale_of(double{in.scale} / out.scale);
  reduction.finish(rescale(total, {.scales = {kMean ? divided(scale, count) : scale},
                                   .type = out.type,
                                   .output_zp = out.zero_point,
                                   .bound = count << bit_width(x.type)}));
}

// REDUCE_PRODUCT takes no integers, so halves are multiplied together.
Value integer_product(const Value& x, int64_t axis, Type type) {
  const int64_t half = x.dim(axis) / 2;
  if (half == 0) return x;
  const Value products = multiply_as(type, slice_axis(x, axis, 0, half), slice_axis(x, axis, half, half));
  return integer_product(concat({products, slice_axis(x, axis, 2 * half, x.dim(axis) % 2)}, axis), axis,
                         type);
}

void reduce_prod(Node& node) {
  if (node.type() == Type::float32) return direct<Op::reduce_product>(node);
  const Reduction reduction(node);
  reduction.finish(reduction.along_each(
      reduction.x, [&](const Value& x, int64_t axis) { return integer_product(x, axis, node.type()); }));
}

template <bool kLargest>
void arg_extreme(Node& node) {
  Value x = node.input();
  const int64_t axis = x.axis(node.integer(1));
  if (x.type == DType::boolean) x = cast(x, DType::int8);
  if (!kLargest) x = is_float(x.type) ? -x : unary(Op::bitwise_not, x);
  if (x.type == DType::int32) x = cast(equal(x, reduce(Op::reduce_max, x, axis)), DType::int8);
  node.set_output(node.emitter().emit(Op::argmax, {x}, DType::int32, without_axis(x.shape, axis),
                                      {.axis = static_cast<int32_t>(axis), .nan_mode = NanMode::ignore}));
}

// Each step adds what lies twice as far back as the step before.
void cumsum(Node& node) {
  enum : uint8_t { kExclusive, kReverse };
  Value x = node.input();
  const int64_t axis = x.axis(node.integer(1));
  const int64_t length = x.shape[axis];
  const auto delayed = [&](int64_t distance) {
    const Shape padding = with_dim(Shape(2 * x.shape.size()), 2 * axis, distance);
    return slice_axis(pad(x, padding, scalar(node.emitter(), x.type, 0)), axis, 0, length);
  };
  if (node.option<bool>(kReverse)) x = reverse(x, axis);
  if (node.option<bool>(kExclusive)) x = delayed(1);
  for (int64_t distance = 1; distance < length; distance *= 2) x = x + delayed(distance);
  node.set_output(node.option<bool>(kReverse) ? reverse(x, axis) : x);
}

constexpr OperatorRule kRules[] = {
    {"ARG_MAX", arg_extreme<true>, kNumbers | kBool},     {"ARG_MIN", arg_extreme<false>, kNumbers | kBool},
    {"CUMSUM", cumsum, kFloat | kWideIntegers},           {"MEAN", sum<true>, kNumbers},
    {"REDUCE_ALL", direct<Op::reduce_all>, kBool},        {"REDUCE_ANY", direct<Op::reduce_any>, kBool},
    {"REDUCE_MAX", direct<Op::reduce_max>, kNumbers},     {"REDUCE_MIN", direct<Op::reduce_min>, kNumbers},
    {"REDUCE_PROD", reduce_prod, kFloat | kWideIntegers}, {"SUM", sum<false>, kNumbers},
};

}  // namespace

OperatorRules reduction_rules() { return kRules; }

}  // namespace tosakit::tflite
