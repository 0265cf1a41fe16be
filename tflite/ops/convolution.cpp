// Convolutions, pools and matrix products.
#include <cmath>

#include "tflite/lower/dot_product.h"
#include "tflite/lower/float_math.h"

namespace tosakit::tflite {
namespace {

// The fields with which the options of every 2-D window begin.
enum : uint8_t { kPadding, kStrideWidth, kStrideHeight };

// The largest product of an activation and a weight, each less its zero point.
int64_t largest_product(DType input) { return (input == DType::int8 ? 255 : 32768) * int64_t{255}; }

// The operands of a weighted sum, and how its sums become the output.
class Weighted {
 public:
  Weighted(const Node& node, size_t input_index, size_t bias_index, int64_t channel_axis)
      : x(node.input(input_index)),
        weights(node.input(1)),
        channels(weights.dim(channel_axis)),
        node_(node),
        quantization_(node.input_info(1).quantization) {
    const Type type = node.type(input_index);
    if (weights.size() == 0) fail("its weights are empty");
    if (type == Type::float32 && !is_float(weights.type)) {
      fail("it has float inputs and quantized weights (dynamic-range quantization)");
    }
    const bool is_signed = type == Type::int8 || type == Type::int16;
    if (!is_signed || node.type(1) != Type::int4) node.expect_type(1, is_signed ? Type::int8 : type);
    if (node.has_input(bias_index)) read_bias(bias_index);
    if (type == Type::float32) return;
    input_ = node.input_affine(input_index);
    const size_t count = quantization_.scales.size();
    if (count != 1 && std::cmp_not_equal(count, channels)) {
      fail("its weights have {} scales for {} channels", count, channels);
    }
  }

  [[nodiscard]] bool per_channel() const { return quantization_.scales.size() > 1; }
  [[nodiscard]] int32_t input_zp() const { return input_.zero_point; }
  // Only the kernels for uint8, and FULLY_CONNECTED per tensor, look at it.
  [[nodiscard]] int32_t weight_zp() const {
    if (is_float(x.type) || per_channel() || !(is_dense || node_.type(1) == Type::uint8)) return 0;
    return node_.input_affine(1).zero_point;
  }

  [[nodiscard]] std::vector<double> factors(int64_t first, int64_t count) const {
    const double output_scale = node_.output_affine().scale;
    std::vector<double> all;
    const std::span<const float> scales = quantization_.scales;
    for (const float scale : per_channel() ? scales.subspan(first, count) : scales)
      all.push_back(double{input_.scale} * scale / output_scale);
    return all;
  }

  [[nodiscard]] int64_t bound() const {
    return largest_bias_ + weights.size() / channels * largest_product(x.type);
  }

  // SLICE does not take int48.
  [[nodiscard]] std::optional<Value> bias_part(int64_t first, int64_t count) const {
    if (!bias || count == channels) return bias;
    const Value whole = reshape(*bias, {channels});
    const Tensor* elements = x.emitter->literal(whole);
    if (elements == nullptr) return slice_axis(whole, 0, first, count);
    const size_t size = element_size(whole.type);
    return x.emitter->constant({whole.type, {count}, elements->buffer().slice(first * size, count * size)});
  }

  // Scales the sums of the channels from `first` on. Two cases multiply the scales in single precision.
  [[nodiscard]] Value output(Value sums, int64_t first = 0) const {
    if (is_float(sums.type)) return sums;
    const Affine out = node_.output_affine();
    Rescaling how{.scales = {}, .type = out.type, .output_zp = out.zero_point, .bound = bound()};
    if ((node_.type(1) == Type::uint8 || is_dense) && !per_channel()) {
      how.scales = {scale_of(double{input_.scale * quantization_.scales[0]} / out.scale)};
    } else {
      std::ranges::transform(factors(first, sums.dim(-1)), std::back_inserter(how.scales), scale_of);
    }
    if (sums.type == DType::int48 && narrow_sums) sums = rescale(sums, {.scales = {for_int48(kUnitScale)}});
    if (sums.type == DType::int48) std::ranges::transform(how.scales, how.scales.begin(), for_int48);
    return rescale(sums, how);
  }

  Value x;
  Value weights;
  int64_t channels;
  std::optional<Value> bias;
  bool is_dense = false;
  bool narrow_sums = false;  // TFLite sums int16 products in 32 bits if that is the type of the bias.

 private:
  void read_bias(size_t index) {
    const TensorInfo& info = node_.input_info(index);
    if (element_count(info.shape) == 0) return;
    if (is_float(x.type) || !node_.is_known(index)) {
      bias = node_.input(index);
      largest_bias_ = INT32_MAX;
      return;
    }
    if (info.type != Type::int64) node_.expect_type(index, Type::int32);
    narrow_sums = info.type == Type::int32;
    const DType type = sum_type(x.type);
    const Tensor given =
        info.type == Type::int64 && info.data ? constant_tensor(info, type) : node_.known(index);
    const Shape values = given.integers();
    for (const int64_t value : values) largest_bias_ = std::max(largest_bias_, std::abs(value));
    bias = x.emitter->constant(given.type() == type ? given : Tensor::of(type, given.shape(), values));
  }

  const Node& node_;
  const Quantization& quantization_;
  Affine input_{};
  int64_t largest_bias_ = 0;
};

// The dilations' fields follow the activation's.
Tiling tile_2d(const Node& node, const Weighted& parts, size_t activation_field) {
  expect_rank(parts.weights, 4);
  const auto window = [&](int64_t axis, size_t stride_field, size_t dilation_field) {
    return Window{parts.weights.dim(axis), node.option<int32_t>(stride_field),
                  node.option(dilation_field, 1)};
  };
  return tile_windows(
      parts.x,
      {window(1, kStrideHeight, activation_field + 2), window(2, kStrideWidth, activation_field + 1)},
      node.option<Padding>(kPadding));
}

void conv_2d(Node& node) {
  enum : uint8_t { kActivation = 3, kBiasType = 6 };
  Weighted parts(node, 0, 2, 0);
  parts.narrow_sums |= node.option<Type>(kBiasType) == Type::int32;
  const Tiling tiling = tile_2d(node, parts, kActivation);
  const int64_t depth = parts.weights.dim(3);
  const int64_t groups = parts.x.dim(3) / depth;
  if (groups == 0 || groups * depth != parts.x.dim(3) || parts.channels % groups != 0) {
    fail("weights {} do not suit an input {}", to_string(parts.weights.shape), to_string(parts.x.shape));
  }
  const int64_t width = parts.channels / groups;
  std::vector<Value> sums;
  for (int64_t group = 0; group < groups; ++group) {
    sums.push_back(convolve(Op::conv2d, slice_axis(tiling.input, 3, group * depth, depth),
                            folded(slice_axis(parts.weights, 0, group * width, width)),
                            parts.bias_part(group * width, width), with_dim(tiling.output, 3, width),
                            tiling.attributes, parts.input_zp(), parts.weight_zp()));
    sums.back() = parts.output(sums.back(), group * width);
  }
  node.set_output(node.activated(concat(sums, 3), kActivation));
}

void depthwise_conv_2d(Node& node) {
  enum : uint8_t { kActivation = 4 };
  const Weighted parts(node, 0, 2, -1);
  const Tiling tiling = tile_2d(node, parts, kActivation);
  // The depth multiplier among the options is often wrong, and TFLite ignores it.
  const int64_t depth = std::max<int64_t>(parts.x.dim(3), 1);
  const Value weights =
      reshape(parts.weights, {parts.weights.dim(1), parts.weights.dim(2), depth, parts.channels / depth});
  const Value sums = convolve(Op::depthwise_conv2d, tiling.input, weights, parts.bias,
                              with_dim(tiling.output, 3, parts.channels), tiling.attributes, parts.input_zp(),
                              parts.weight_zp());
  node.set_output(node.activated(parts.output(sums), kActivation));
}

void conv_3d(Node& node) {
  enum : uint8_t { kDepth = 1, kWidth, kHeight, kActivation, kDilations = kActivation };
  const Weighted parts(node, 0, 2, -1);
  expect_rank(parts.weights, 5);
  std::vector<Window> windows;
  for (const size_t field : {kDepth, kHeight, kWidth}) {
    windows.push_back({parts.weights.dim(std::ssize(windows)), node.option<int32_t>(field),
                       node.option(kDilations + field, 1)});
  }
  const Tiling tiling = tile_windows(parts.x, windows, node.option<Padding>(kPadding));
  const Value sums = convolve(Op::conv3d, tiling.input, folded(transpose(parts.weights, {4, 0, 1, 2, 3})),
                              parts.bias, with_dim(tiling.output, 4, parts.channels), tiling.attributes);
  node.set_output(node.activated(sums, kActivation));
}

void transpose_conv(Node& node) {
  enum : uint8_t { kActivation = 3, kBiasType };
  Weighted parts(node, 2, 3, 0);
  parts.narrow_sums |= node.option<Type>(kBiasType) == Type::int32;
  expect_rank(parts.x, 4);
  expect_rank(parts.weights, 4);
  Shape shape = node.integers(0);
  if (shape.size() != 4) fail("its output shape is {}", to_string(shape));
  shape = {parts.x.dim(0), shape[1], shape[2], parts.channels};
  Attributes attributes;
  for (const int64_t axis : {1, 2}) {
    // The padding is that of the convolution which this one reverses.
    const Window window{parts.weights.dim(axis),
                        node.option<int32_t>(axis == 1 ? kStrideHeight : kStrideWidth)};
    const int64_t before =
        std::max<int64_t>(window.overhang(shape[axis], node.option<Padding>(kPadding)), 0) / 2;
    const int64_t whole = (parts.x.dim(axis) - 1) * window.stride + window.kernel;
    attributes.pad.push_back(static_cast<int32_t>(-before));
    attributes.pad.push_back(static_cast<int32_t>(shape[axis] + before - whole));
    attributes.stride.push_back(static_cast<int32_t>(window.stride));
  }
  const Value sums = convolve(Op::transpose_conv2d, parts.x, parts.weights, parts.bias, shape, attributes,
                              parts.input_zp(), parts.weight_zp());
  node.set_output(node.activated(parts.output(sums), kActivation));
}

void fully_connected(Node& node) {
  enum : uint8_t { kActivation, kWeightsFormat, kKeepDims, kBiasType = 4 };
  if (node.option<uint8_t>(kWeightsFormat) != 0) fail("its weights are shuffled");
  Weighted parts(node, 0, 2, 0);
  parts.is_dense = true;
  parts.narrow_sums |= node.option<Type>(kBiasType) == Type::int32;
  const int64_t depth = parts.weights.dim(1);
  const int64_t rows = parts.x.size() / depth;
  Value y = dense(reshape(parts.x, {1, 1, rows, depth}), parts.weights, parts.bias, parts.input_zp(),
                  parts.weight_zp());
  y = node.is_litert() && !is_float(y.type)
          ? rescale_as_double(y, parts.factors(0, parts.channels), node.output_affine(), parts.bound())
          : parts.output(y);
  const Shape shape = node.option<bool>(kKeepDims) ? with_dim(parts.x.shape, parts.x.axis(-1), parts.channels)
                                                   : Shape{rows, parts.channels};
  node.set_output(reshape(node.activated(y, kActivation), shape));
}

void batch_matmul(Node& node) {
  const auto operand = [&](size_t index) {
    const Value x = node.input(index);
    Shape order = sequence(x.rank());
    if (node.option<bool>(index)) std::swap(order[x.axis(-2)], order[x.axis(-1)]);
    return folded(transpose(x, order));
  };
  Value a = operand(0);
  Value b = operand(1);
  if (a.type == DType::int16 && b.type == DType::int8) {
    b = cast(b, a.type);
  } else {
    node.expect_type(1, node.type(0));
  }
  if (a.dim(-1) != b.dim(-2)) fail("it cannot multiply {} by {}", to_string(a.shape), to_string(b.shape));
  const Shape batch = broadcast_shape(axes_of(a.shape, 0, a.axis(-2)), axes_of(b.shape, 0, b.axis(-2)));
  const Shape shape = joined({batch, {a.dim(-2), b.dim(-1)}});
  const auto stacked = [&](const Value& x) {
    const Shape matrix{x.dim(-2), x.dim(-1)};
    return reshape(broadcast_to(x, joined({batch, matrix})), joined({{element_count(batch)}, matrix}));
  };
  if (span_of(b.shape, 0, b.axis(-2)) == 1) {
    a = reshape(a, {1, span_of(a.shape, 0, a.axis(-1)), a.dim(-1)});
    b = reshape(b, {1, b.dim(-2), b.dim(-1)});
  } else {
    a = stacked(a);
    b = stacked(b);
  }
  const auto zero_point = [&](size_t index) {
    return scalar(node.emitter(), a.type, is_float(a.type) ? 0 : node.input_affine(index).zero_point);
  };
  Value y = node.emitter().emit(Op::matmul, {a, b, zero_point(0), zero_point(1)}, sum_type(a.type),
                                with_dim(a.shape, 2, b.dim(2)));
  if (y.type != node.output_type()) {
    const Affine out = node.output_affine();
    const Scale scale = scale_of(double{node.input_affine(0).scale * node.input_affine(1).scale} / out.scale);
    y = rescale(y, {.scales = {y.type == DType::int48 ? for_int48(scale) : scale},
                    .type = out.type,
                    .output_zp = out.zero_point,
                    .bound = a.dim(2) * largest_product(a.type)});
  }
  node.set_output(reshape(y, shape));
}

enum : uint8_t { kPoolWidth = 3, kPoolHeight, kPoolActivation };

Value pool(const Node& node, Op op, const Value& x) {
  const Window height{node.option<int32_t>(kPoolHeight), node.option<int32_t>(kStrideHeight)};
  const Window width{node.option<int32_t>(kPoolWidth), node.option<int32_t>(kStrideWidth)};
  Tiling tiling = tile_windows(x, {height, width}, node.option<Padding>(kPadding));
  tiling.attributes.kernel = {static_cast<int32_t>(height.kernel), static_cast<int32_t>(width.kernel)};
  tiling.attributes.dilation = {};
  std::vector<Value> inputs = {tiling.input};
  if (op == Op::avg_pool2d) {
    // AVG_POOL2D multiplies by a reciprocal, which rounds as TFLite's division does while sums are below
    // 2^29.
    const int64_t count = std::min(height.kernel, x.dim(1)) * std::min(width.kernel, x.dim(2));
    if (!is_float(x.type) && count > (1 << 29) / (x.type == DType::int8 ? 255 : 32768)) {
      fail("its window of {} elements is too large to average exactly", count);
    }
    // TFLite averages the stored numbers, whatever their zero point.
    inputs.insert(inputs.end(), 2, scalar(node.emitter(), x.type, -offset_of(node.type())));
    tiling.attributes.acc_type = is_float(x.type) ? x.type : DType::int32;
  }
  return node.emitter().emit(op, inputs, x.type, tiling.output, tiling.attributes);
}

template <Op kOp>
void pool_2d(Node& node) {
  node.set_output(node.activated(pool(node, kOp, node.input()), kPoolActivation));
}

void l2_pool_2d(Node& node) {
  const Value x = node.input();
  node.set_output(node.activated(square_root(pool(node, Op::avg_pool2d, x * x)), kPoolActivation));
}

constexpr OperatorRule kRules[] = {
    {"AVERAGE_POOL_2D", pool_2d<Op::avg_pool2d>, kReal},
    {"BATCH_MATMUL", batch_matmul, kFloat | kInt8 | kInt16},
    {"CONV_2D", conv_2d, kReal},
    {"CONV_3D", conv_3d, kFloat},
    {"DEPTHWISE_CONV_2D", depthwise_conv_2d, kReal},
    {"FULLY_CONNECTED", fully_connected, kReal},
    {"L2_POOL_2D", l2_pool_2d, kFloat},
    {"MAX_POOL_2D", pool_2d<Op::max_pool2d>, kReal},
    {"TRANSPOSE_CONV", transpose_conv, kReal, 2},
};

}  // namespace

OperatorRules convolution_rules() { return kRules; }

}  // namespace tosakit::tflite
