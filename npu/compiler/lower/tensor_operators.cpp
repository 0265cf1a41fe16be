// Convolutions, pools, reductions and data movement.
#include <algorithm>

#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/curves.h"
#include "npu/compiler/lower/node.h"
#include "npu/compiler/lower/reductions.h"
#include "npu/compiler/lower/sampling.h"
#include "npu/compiler/lower/windows.h"

namespace tosakit::npu {
namespace {

// The last two spatial axes of the operator, which become the height and width of `x`.
std::array<WindowAxis, 2> windows_of(const Node& node, const Value& x, int64_t height, int64_t width) {
  const Attributes& given = node.attributes;
  std::array<WindowAxis, 2> windows{};
  for (size_t i = 0; i < 2; ++i) {
    const size_t axis = given.stride.size() - 2 + i;
    WindowAxis& window = windows[i];
    window.input = x.shape[i + 1];
    window.output = node.output().shape()[axis + 1];
    window.kernel = i == 0 ? height : width;
    window.stride = given.stride[axis];
    window.dilation = given.dilation.empty() ? 1 : given.dilation[axis];
    window.pad_before = given.pad[2 * axis];
    window.pad_after = given.pad[2 * axis + 1];
  }
  return windows;
}

Value slide(const Node& node, Function function, const Value& x, const Value& weights, const Shape& shape,
            const Shape& more_padding = Shape(8)) {
  std::array windows = windows_of(node, x, weights.shape[1], weights.shape[2]);
  Pieces pieces;
  for (size_t i = 0; i < 2; ++i) {
    windows[i].pad_before += more_padding[2 * i + 2];
    pieces[i] = node.op() == Op::transpose_conv2d ? split_transposed(windows[i]) : split_window(windows[i]);
  }
  return convolve(function, x, weights, node.zero_point(4), node.input(2), shape, pieces);
}

struct Image {
  Value x;  // Less its zero point.
  Shape padding = Shape(8);
};

// A PAD that writes the zero point around the image is left to the convolution's own padding.
Image image_of(const Node& node) {
  const int64_t zero_point = node.zero_point(3);
  if (const auto pad = node.producer(0, Op::pad); pad && pad->input(2).is_always(zero_point)) {
    const Shape padding = pad->known(1, "padding");
    if (padding[0] + padding[1] + padding[6] + padding[7] == 0) return {pad->input() + -zero_point, padding};
  }
  return {node.input() + -zero_point};
}

Value conv2d(const Node& node) {
  const Image image = image_of(node);
  return slide(node, Function::conv, image.x, node.input(1), node.output().shape(), image.padding);
}

Value transpose_conv2d(const Node& node) {
  return slide(node, Function::conv, node.input() + -node.zero_point(3), node.input(1),
               node.output().shape());
}

// A depth multiplier repeats the input's channels first.
Value depthwise_conv2d(const Node& node) {
  auto [x, padding] = image_of(node);
  const Shape& shape = node.output().shape();
  const Shape& kernel = node.input(1).shape;
  const Value weights = permuted(reshaped(node.input(1), {kernel[0], kernel[1], shape[3], 1}), {2, 0, 1, 3});
  if (kernel[2] == 1) return slide(node, Function::conv, x, weights, shape, padding);
  const Shape in = x.shape;
  x = broadcast(reshaped(x, {in[0], in[1], in[2], in[3], 1}), {in[0], in[1], in[2], in[3], kernel[3]});
  return slide(node, Function::depthwise, reshaped(x, {in[0], in[1], in[2], shape[3]}), weights, shape,
               padding);
}

// The planes that each output reads are laid side by side, as channels.
Value conv3d(const Node& node) {
  const Attributes& given = node.attributes;
  const Shape& kernel = node.input(1).shape;
  const Shape& out = node.output().shape();
  const Value centred = node.input() + -node.zero_point(3);
  const Value x = padded(centred, {0, 0, given.pad[0], given.pad[1], 0, 0, 0, 0, 0, 0}, number(centred, 0));
  std::vector<Value> planes;
  expect_few_pieces(kernel[1]);
  for (int64_t tap = 0; tap < kernel[1]; ++tap)
    planes.push_back(sliced(x, 1, tap * given.dilation[0], out[1], given.stride[0]));
  const int64_t depth = kernel[1] * kernel[4];
  const Value images = reshaped(concatenated(planes, 4), {out[0] * out[1], x.shape[2], x.shape[3], depth});
  const Value weights =
      reshaped(permuted(node.input(1), {0, 2, 3, 1, 4}), {kernel[0], kernel[2], kernel[3], depth});
  return reshaped(slide(node, Function::conv, images, weights, {out[0] * out[1], out[2], out[3], out[4]}),
                  out);
}

std::array<WindowAxis, 2> pool_windows(const Node& node) {
  return windows_of(node, node.input(), node.attributes.kernel[0], node.attributes.kernel[1]);
}

Value avg_pool2d(const Node& node) {
  return average_pool(
      node.input() + -node.zero_point(1), pool_windows(node),
      {.type = element_type(node.type()), .offset = static_cast<int32_t>(node.zero_point(2))});
}

// Sums along neighbouring axes are one sum.
Value sum(const Node& node) {
  const int64_t axis = node.attributes.axis;
  const auto before = node.producer(0, Op::reduce_sum);
  if (!before || std::abs(before->attributes.axis - axis) != 1) return reduce_sum(node.input(), axis, axis);
  const int64_t first = std::min<int64_t>(axis, before->attributes.axis);
  return reduce_sum(before->input(), first, first + 1);
}

template <Value (*kReduce)(const Value&, int64_t)>
Value along_axis(const Node& node) {
  return reshaped(kReduce(node.input(), node.attributes.axis), node.output().shape());
}

Value concat(const Node& node) {
  std::vector<Value> parts;
  parts.reserve(node.input_count());
  for (size_t i = 0; i < node.input_count(); ++i) parts.push_back(node.input(i));
  return concatenated(parts, node.attributes.axis);
}

Value reverse(const Node& node) {
  const int64_t length = node.input().shape[node.attributes.axis];
  return sliced(node.input(), node.attributes.axis, length - 1, length, -1);
}

Value slice(const Node& node) {
  Value x = node.input();
  const Shape start = node.known(1, "start");
  for (int64_t axis = 0; axis < x.rank(); ++axis) x.slice(axis, start[axis], node.output().shape()[axis]);
  return x;
}

Value tile(const Node& node) {
  const Value& x = node.input();
  Shape single;
  Shape repeated;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    single.insert(single.end(), {1, x.shape[axis]});
    repeated.insert(repeated.end(), {node.output().shape()[axis] / x.shape[axis], x.shape[axis]});
  }
  return reshaped(broadcast(reshaped(x, single), repeated), node.output().shape());
}

Value gather_known(const Node& node) {
  const Value& values = node.input();
  std::vector<Value> batches;
  for (int64_t batch = 0; batch < values.shape[0]; ++batch) {
    const Value indices = sliced(node.input(1), 0, batch, 1);
    if (!is_within(indices.range, {0, values.shape[1] - 1})) fail("an index is out of range");
    batches.push_back(take(sliced(values, 0, batch, 1), 1, indices.elements()));
  }
  return concatenated(batches, 0);
}

// Each row of the values is kept where its number is the index.
Value gather_by_comparing(const Node& node) {
  constexpr int64_t kMostProducts = 65536;
  const Value& values = node.input();
  const Shape& out = node.output().shape();
  const int64_t rows = values.shape[1];
  if (node.output().size() * rows > kMostProducts)
    fail("its indices are not constant, and the NPU has no addressing by data");
  Shape numbers(rows);
  for (int64_t row = 0; row < rows; ++row) numbers[row] = row;
  const Value chosen =
      equal(reshaped(node.input(1), {out[0], out[1], 1, 1}), constant(*values.builder, numbers, {rows, 1}));
  Value result = reshaped(reduce_sum(chosen * reshaped(values, {out[0], 1, rows, out[2]}), 2, 2), out);
  result.range = clamped(result.range, values.range);
  return result;
}

Value gather(const Node& node) {
  const Value& values = node.input();
  if (node.input(1).is_constant()) return gather_known(node);
  const int64_t rows = values.shape[1];
  if (!values.is_constant() || values.size() != rows) return gather_by_comparing(node);
  if (rows <= 256) return reshaped(look_up(node.input(1), 0, values.elements()), node.output().shape());
  if (rows != 65536) return gather_by_comparing(node);
  const auto offset = node.producer(1, Op::reshape);
  const auto centring = offset ? offset->producer(0, Op::sub) : node.producer(1, Op::sub);
  const Value x =
      centring && centring->input(1).is_always(INT16_MIN) ? centring->input() : node.input(1) + INT16_MIN;
  const std::optional<Value> curve = match_curve(x, values);
  if (!curve)
    fail(
        "it needs a function of 16 bits that neither the NPU's tables nor its tanh and sigmoid give exactly");
  return reshaped(*curve, node.output().shape());
}

Value resize(const Node& node) {
  const Shape scale = node.known(1, "scale");
  const Shape offset = node.known(2, "offset");
  Value x = node.input();
  const bool is_linear = node.attributes.mode == ResizeMode::bilinear;
  const int64_t gain = scale[0] * scale[2];
  if (is_linear && !is_within({x.range.min * gain, x.range.max * gain}, kInt32Range))
    fail("its results can need over 32 bits");
  for (const int64_t i : {0, 1})
    x = (is_linear ? resize_linear : resize_nearest)(
        x, i + 1, {scale[2 * i], scale[2 * i + 1], offset[i], node.output().shape()[i + 1]});
  return x;
}

constexpr std::string_view kKernelLimits =
    "constant weights and bias; a kernel up to 64 high and 4096 in area";
constexpr std::string_view kPoolLimits = "a window up to 256 high and 65536 in area";

constexpr Lowering kLowerings[] = {
    {Op::argmax, along_axis<argmax>},
    {Op::avg_pool2d, avg_pool2d, kPoolLimits},
    {Op::conv2d, conv2d, kKernelLimits},
    {Op::conv3d, conv3d, kKernelLimits},
    {Op::depthwise_conv2d, depthwise_conv2d, kKernelLimits},
    {Op::transpose_conv2d, transpose_conv2d, kKernelLimits},
    {Op::matmul,
     [](const Node& node) {
       return matmul(node.input() + -node.zero_point(2), node.input(1) + -node.zero_point(3));
     },
     "sums that fit in 32 bits"},
    {Op::max_pool2d, [](const Node& node) { return max_pool(node.input(), pool_windows(node)); },
     kPoolLimits},
    {Op::reduce_all, along_axis<reduce_min>},
    {Op::reduce_any, along_axis<reduce_max>},
    {Op::reduce_max, along_axis<reduce_max>},
    {Op::reduce_min, along_axis<reduce_min>},
    {Op::reduce_sum, sum},
    {Op::concat, concat},
    {Op::pad, [](const Node& node) { return padded(node.input(), node.known(1, "padding"), node.input(2)); }},
    {Op::reshape, [](const Node& node) { return reshaped(node.input(), node.output().shape()); }},
    {Op::reverse, reverse},
    {Op::slice, slice},
    {Op::tile, tile},
    {Op::transpose,
     [](const Node& node) {
       return permuted(node.input(), {node.attributes.perms.begin(), node.attributes.perms.end()});
     }},
    {Op::gather, gather, "constant indices, a constant table of up to 256 numbers, or a small tensor"},
    {Op::resize, resize, "results that fit in 32 bits"},
    {Op::identity, [](const Node& node) { return node.input(); }},
};

}  // namespace

std::span<const Lowering> tensor_lowerings() { return kLowerings; }

}  // namespace tosakit::npu
