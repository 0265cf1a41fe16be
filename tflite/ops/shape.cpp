// Operators that reshape, join, split, pad or make tensors. Bytes pass unchanged, whatever their
// quantization.
#include <cmath>
#include <numeric>

#include "tflite/lower/lookup.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

Shape option_list(const Node& node, size_t field) {
  const Ints values = node.op().options.vector<int32_t>(field);
  return {values.begin(), values.end()};
}

void reshape_op(Node& node) {
  const Value x = node.input();
  const bool from_input = node.has_input(1) && node.input_info(1).shape.size() == 1;
  Shape shape = from_input ? node.integers(1) : option_list(node, 0);
  // Old converters wrote a scalar's shape as [0], and some leave the shape to the output tensor.
  if (!from_input && shape == Shape{0}) shape.clear();
  if (!from_input && !node.op().options.has(0)) shape = node.output_info().shape;
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    *unknown = x.size() / std::max<int64_t>(element_count(shape), 1);
  }
  node.set_output(reshape(x, shape));
}

void expand_dims(Node& node) { node.set_output(with_new_axis(node.input(), node.integer(1))); }

void squeeze(Node& node) {
  const Value x = node.input();
  constexpr int64_t kGone = -1;
  const Shape axes = option_list(node, 0);
  Shape shape = x.shape;
  for (const int64_t axis : axes) shape[x.axis(axis)] = kGone;
  std::erase(shape, axes.empty() ? 1 : kGone);
  node.set_output(reshape(x, shape));
}

// Only uint8 inputs are brought to the output's quantization.
Value joinable(const Node& node, size_t index) {
  node.expect_type(index, node.output_info().type);
  Value x = node.input(index);
  if (node.type() != Type::uint8 || !node.is_quantized(index) || x.size() == 0) return x;
  const Affine in = node.input_affine(index);
  const Affine out = node.output_affine();
  if (in == out) return x;
  const float gain = in.scale * (1 / out.scale);
  const float bias = static_cast<float>(-(in.zero_point + 128)) * gain;
  return look_up(x, [&](int64_t value) {
    return static_cast<int64_t>(
               std::clamp(std::round(static_cast<float>(value + 128) * gain + bias), -512.0F, 512.0F)) +
           out.zero_point;
  });
}

void concatenation(Node& node) {
  std::vector<Value> parts;
  for (size_t index = 0; index < node.input_count(); ++index) parts.push_back(joinable(node, index));
  node.set_output(node.activated(concat(parts, node.option<int32_t>(0)), 1));
}

void pack(Node& node) {
  const auto axis = node.option<int32_t>(1);
  std::vector<Value> parts;
  for (size_t index = 0; index < node.input_count(); ++index) {
    parts.push_back(with_new_axis(node.input(index), axis));
  }
  node.set_output(concat(parts, axis));
}

void unpack(Node& node) {
  const Value x = node.input();
  const int64_t axis = x.axis(node.option<int32_t>(1));
  for (int64_t index = 0; index < x.shape[axis]; ++index) {
    node.set_output(reshape(slice_axis(x, axis, index, 1), without_axis(x.shape, axis)), index);
  }
}

void split_into(Node& node, const Value& x, int64_t axis, const Shape& sizes) {
  int64_t start = 0;
  for (size_t index = 0; index < sizes.size(); start += sizes[index++]) {
    node.set_output(slice_axis(x, axis, start, sizes[index]), index);
  }
  if (start != x.dim(axis)) fail("the parts {} do not make up {}", to_string(sizes), x.dim(axis));
}

void split(Node& node) {
  const Value x = node.input(1);
  const int64_t axis = node.integer(0);
  const int64_t count = std::max<int64_t>(std::ssize(node.op().outputs), 1);
  split_into(node, x, axis, Shape(count, x.dim(axis) / count));
}

void split_v(Node& node) {
  const Value x = node.input();
  const int64_t axis = node.integer(2);
  Shape sizes = node.integers(1);
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = x.dim(axis) - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  split_into(node, x, axis, sizes);
}

// The number that stands for a real 0 in the output.
Value zero_of_output(const Node& node) {
  const TensorInfo& out = node.output_info();
  const bool quantized = !out.quantization.scales.empty() && !is_float(node.output_type());
  return scalar(node.emitter(), node.output_type(),
                quantized ? node.output_affine().zero_point : -offset_of(out.type));
}

void pad_op(Node& node) {
  const Value x = node.input();
  const Shape padding = node.integers(1);
  if (!node.has_input(2)) return node.set_output(pad(x, padding, zero_of_output(node)));
  node.expect_type(2, node.type());
  if (node.is_known(2)) return node.set_output(pad(x, padding, folded(node.input(2))));
  Emitter& emitter = node.emitter();
  const Value inside = broadcast_to(reshape(scalar(emitter, DType::boolean, 1), {}), x.shape);
  node.set_output(select(pad(inside, padding, scalar(emitter, DType::boolean, 0)),
                         pad(x, padding, scalar(emitter, x.type, 0)), reshape(node.input(2), {})));
}

void mirror_pad(Node& node) {
  Value x = node.input();
  const Shape padding = node.integers(1);
  if (std::ssize(padding) != 2 * x.rank()) fail("its padding is {}", to_string(padding));
  // REFLECT, mode 0, does not repeat the edge.
  const int64_t skip = node.option<uint8_t>(0) == 0 ? 1 : 0;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto mirrored = [&](int64_t start, int64_t size) {
      return size == 0 ? slice_axis(x, axis, 0, 0) : reverse(slice_axis(x, axis, start, size), axis);
    };
    const int64_t after = padding[2 * axis + 1];
    x = concat({mirrored(skip, padding[2 * axis]), x, mirrored(x.shape[axis] - skip - after, after)}, axis);
  }
  node.set_output(x);
}

int64_t positive(int64_t block) {
  if (block < 1) fail("its block size is {}", block);
  return block;
}

void space_to_depth(Node& node) {
  const Value x = node.input();
  expect_rank(x, 4);
  const int64_t block = positive(node.option<int32_t>(0));
  const Shape& s = x.shape;
  const Value blocks = reshape(x, {s[0], s[1] / block, block, s[2] / block, block, s[3]});
  node.set_output(reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}),
                          {s[0], s[1] / block, s[2] / block, span_of({block, block, s[3]}, 0)}));
}

void depth_to_space(Node& node) {
  const Value x = node.input();
  expect_rank(x, 4);
  const int64_t block = positive(node.option<int32_t>(0));
  const Shape& s = x.shape;
  const int64_t depth = s[3] / block / block;
  const Value blocks = reshape(x, {s[0], s[1], s[2], block, block, depth});
  node.set_output(reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}), {s[0], s[1] * block, s[2] * block, depth}));
}

// The operands of SPACE_TO_BATCH_ND and its inverse, with a width of 1 added if there is only a height.
struct Batching {
  explicit Batching(const Node& node)
      : x(node.input()), block(node.integers(1)), edges(node.integers(2)), flat(x.rank() == 3) {
    if (flat) {
      x = with_new_axis(x, 2);
      block.push_back(1);
      edges.insert(edges.end(), {0, 0});
    }
    expect_rank(x, 4);
    if (block.size() != 2 || edges.size() != 4)
      fail("its blocks are {} and its edges {}", to_string(block), to_string(edges));
    std::ranges::for_each(block, positive);
  }

  [[nodiscard]] Value restored(const Value& y) const {
    return flat ? reshape(y, {y.shape[0], y.shape[1], y.shape[3]}) : y;
  }

  Value x;
  Shape block;
  Shape edges;
  bool flat;
};

void space_to_batch_nd(Node& node) {
  const Batching given(node);
  const Shape& b = given.block;
  const Value x = pad(given.x, joined({{0, 0}, given.edges, {0, 0}}), zero_of_output(node));
  const Shape& s = x.shape;
  const Value blocks =
      transpose(reshape(x, {s[0], s[1] / b[0], b[0], s[2] / b[1], b[1], s[3]}), {2, 4, 0, 1, 3, 5});
  node.set_output(
      given.restored(reshape(blocks, joined({{span_of(blocks.shape, 0, 3)}, axes_of(blocks.shape, 3)}))));
}

void batch_to_space_nd(Node& node) {
  const Batching given(node);
  const Shape& b = given.block;
  const Shape& s = given.x.shape;
  const Shape& crop = given.edges;
  const Shape whole{s[0] / b[0] / b[1], s[1] * b[0], s[2] * b[1], s[3]};
  const Value x = reshape(
      transpose(reshape(given.x, {b[0], b[1], whole[0], s[1], s[2], s[3]}), {2, 3, 0, 4, 1, 5}), whole);
  node.set_output(
      given.restored(slice(x, {0, crop[0], crop[2], 0},
                           {whole[0], whole[1] - crop[0] - crop[1], whole[2] - crop[2] - crop[3], s[3]})));
}

void reverse_v2(Node& node) {
  Value x = node.input();
  for (const int64_t axis : node.integers(1)) x = reverse(x, axis);
  node.set_output(x);
}

void set_integers(Node& node, const Shape& shape, const Shape& values) {
  node.set_output(node.emitter().constant(Tensor::of(DType::int32, shape, values)));
}

void shape_op(Node& node) { set_integers(node, {node.input().rank()}, node.input().shape); }

void broadcast_args(Node& node) {
  const Shape shape = broadcast_shape(node.integers(0), node.integers(1));
  set_integers(node, {std::ssize(shape)}, shape);
}

// Each number is the one before plus the step, which matters for floats.
void range(Node& node) {
  const auto number = [&](size_t index) { return node.known_number(index); };
  const bool real = node.type() == Type::float32;
  const auto rounded = [&](double value) { return real ? static_cast<float>(value) : value; };
  const double step = number(2);
  const double count = std::ceil(rounded(rounded(number(1) - number(0)) / step));
  if (!(count >= 0 && count <= INT32_MAX)) fail("its step is {}", step);
  const Shape positions = sequence(static_cast<int64_t>(count));
  std::vector<double> values;
  for (double value = number(0); values.size() < positions.size(); value = rounded(value + step))
    values.push_back(value);
  node.set_output(constant_like(node.input(), {std::ssize(values)}, values));
}

void zeros_like(Node& node) {
  const Value x = node.input();
  node.set_output(broadcast_to(Term(-offset_of(node.type())).beside(x), x.shape));
}

constexpr OperatorRule kRules[] = {
    {"BATCH_TO_SPACE_ND", batch_to_space_nd},
    {"BROADCAST_ARGS", broadcast_args},
    {"BROADCAST_TO", [](Node& node) { node.set_output(broadcast_to(node.input(), node.integers(1))); }},
    {"CONCATENATION", concatenation},
    {"DEPTH_TO_SPACE", depth_to_space},
    {"EXPAND_DIMS", expand_dims},
    {"FILL", [](Node& node) { node.set_output(broadcast_to(reshape(node.input(1), {}), node.integers(0))); }},
    {"MIRROR_PAD", mirror_pad},
    {"PACK", pack},
    {"PAD", pad_op},
    {"PADV2", pad_op},
    {"RANGE", range, kFloat | kWideIntegers},
    {"RANK", [](Node& node) { set_integers(node, {}, {node.input().rank()}); }},
    {"RESHAPE", reshape_op},
    {"REVERSE_V2", reverse_v2},
    {"SHAPE", shape_op},
    {"SPACE_TO_BATCH_ND", space_to_batch_nd},
    {"SPACE_TO_DEPTH", space_to_depth},
    {"SPLIT", split},
    {"SPLIT_V", split_v},
    {"SQUEEZE", squeeze},
    {"TILE", [](Node& node) { node.set_output(tile(node.input(), node.integers(1))); }},
    {"TRANSPOSE", [](Node& node) { node.set_output(folded(transpose(node.input(), node.integers(1)))); }},
    {"UNPACK", unpack},
    {"ZEROS_LIKE", zeros_like},
};

}  // namespace

OperatorRules shape_rules() { return kRules; }

}  // namespace tosakit::tflite
