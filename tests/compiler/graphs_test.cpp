// Graphs that other compilers have got wrong, and the decompositions. The interpreter says what is right.
#include <algorithm>

#include "driver/compile_partition.h"
#include "driver/npu_model.h"
#include "driver/session.h"
#include "npu/compiler/lower.h"
#include "npu/isa/stream.h"
#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using enum DType;

CompileOptions options_for(const npu::Accelerator& accelerator, Goal goal = Goal::performance) {
  return {.hardware = {&accelerator, npu::load_system_config({}, accelerator)}, .goal = goal};
}

class Net : public BlockBuilder {
 public:
  std::string feed(DType type, Shape shape) { return feed(random_tensor(random_, type, std::move(shape))); }
  std::string feed(const Tensor& value) { return input(inputs_.emplace_back(value).type(), value.shape()); }
  Shape shape_of(const std::string& name) const { return tensor(name).shape(); }

  std::string scale(const std::string& x, DType type, int32_t multiplier, int shift, int input_zp = 0,
                    int output_zp = 0, RoundingMode mode = RoundingMode::double_round) {
    const DType from = tensor(x).type();
    return add(
        Op::rescale,
        {x, scalar(int32, multiplier), scalar(int8, shift), scalar(from, input_zp), scalar(type, output_zp)},
        type, shape_of(x), {.scale32 = true, .rounding_mode = mode});
  }

  std::string weighted(Op op, const std::string& x, const Shape& kernel, const Shape& shape,
                       Attributes attributes) {
    attributes.acc_type = int32;
    const std::string sums = add(op,
                                 {x, constant(random_tensor(random_, int8, kernel)),
                                  constant(filled(int32, {shape[3]}, 77)), scalar(int8, -9), scalar(int8, 0)},
                                 int32, shape, std::move(attributes));
    return scale(sums, int8, 1234567890, 40, 0, 3);
  }

  // The last rows and columns are padded until the stride divides the travel.
  std::string conv(const std::string& x, int64_t channels, int kernel, int stride = 1, int dilation = 1,
                   int pad = 0) {
    Shape shape = shape_of(x);
    const Shape weights{channels, kernel, kernel, std::exchange(shape[3], channels)};
    Attributes attributes{.stride = {stride, stride}, .dilation = {dilation, dilation}};
    for (const size_t axis : {1, 2}) {
      const int64_t travel = shape[axis] + 2 * pad - (kernel - 1) * dilation - 1;
      shape[axis] = divide_up<int64_t>(travel, stride) + 1;
      attributes.pad.insert(attributes.pad.end(),
                            {pad, static_cast<int32_t>(pad + (shape[axis] - 1) * stride - travel)});
    }
    return weighted(Op::conv2d, x, weights, shape, attributes);
  }

  std::string unary(Op op, const std::string& x, Attributes attributes = {}) {
    return add(op, {x}, tensor(x).type(), shape_of(x), std::move(attributes));
  }
  std::string binary(Op op, const std::string& a, const std::string& b) {
    return add(op, {a, b}, int32, shape_of(a));
  }
  std::string table(const std::string& x) {
    return add(Op::table, {x, constant(random_tensor(random_, int8, {256}))}, int8, shape_of(x));
  }

  std::string transpose(const std::string& x, const Ints& order) {
    Shape shape;
    for (const int32_t axis : order) shape.push_back(shape_of(x)[axis]);
    return add(Op::transpose, {x}, tensor(x).type(), shape, {.perms = order});
  }

  // All of it must run on every accelerator, for both goals, and use no unsettled behaviour.
  std::vector<Tensor> check(const std::vector<std::string>& outputs) {
    block().outputs = outputs;
    const Graph graph = graph_of({block()});
    std::vector<Tensor> expected =
        ModelRunner::load(graph, {.target = Target::literal}).value().run(inputs_).value();
    for (const npu::Accelerator& accelerator : npu::all_accelerators()) {
      for (const Goal goal : {Goal::performance, Goal::size}) {
        CAPTURE(accelerator.name);
        Result<Compilation> compiled = compile_graph(graph, options_for(accelerator, goal));
        REQUIRE(outcome(compiled) == "valid");
        for (const PlacedOperator& op : compiled.value().operators) REQUIRE(op.reason == "");
        CHECK(join(compiled.value().notes) == "");
        LoadedModel model = model_from_graph(compiled.value().graph);
        attach_npu_to_graph(model);
        CHECK(Session::open(model).value().run(inputs_).value().outputs == expected);
      }
    }
    return expected;
  }

  size_t layers() { return npu::lower(block()).layers.size(); }

  int64_t arena(const CompileOptions& options) {
    return compile_graph(graph_of({block()}), options).value().program.arena_size;
  }

 private:
  std::mt19937 random_{7};
  std::vector<Tensor> inputs_;
};

constexpr int32_t kHalf = 1 << 30;
const npu::Accelerator& u55() { return npu::find_accelerator("ethos-u55-128"); }

TEST_CASE("one RESCALE feeds two operators, and both operands of one") {
  Net net;
  const std::string wide = net.scale(net.feed(int8, {1, 4, 5, 6}), int32, kHalf, 11, 5);
  const std::string other = net.scale(net.feed(int8, {1, 4, 5, 6}), int32, 1500000000, 13, -7);
  net.check({net.scale(net.binary(Op::add, wide, wide), int8, kHalf, 50),
             net.scale(net.binary(Op::sub, other, wide), int8, kHalf, 50), wide});
}

TEST_CASE("every transposition is both an output and an input, with a table after it") {
  Ints order{0, 1, 2, 3};
  do {
    Net net;
    const std::string turned = net.transpose(net.feed(int8, {2, 3, 5, 7}), order);
    net.check({turned, net.table(turned), net.table(net.transpose(net.feed(int8, {2, 3, 5, 7}), order))});
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a transposed convolution with kernel 5, stride 3 and padding 2") {
  Net net;
  net.check({net.weighted(Op::transpose_conv2d, net.feed(int8, {1, 4, 4, 3}), {1, 5, 5, 3}, {1, 10, 10, 1},
                          {.pad = {-2, -2, -2, -2}, .stride = {3, 3}})});
}

TEST_CASE("strides, dilations, batches and padding beyond the hardware's") {
  for (const auto [kernel, stride, dilation, pad] : {std::array{3, 4, 1, 1},
                                                     {1, 5, 1, 0},
                                                     {3, 1, 5, 5},
                                                     {3, 2, 3, 2},
                                                     {2, 4, 4, 7},
                                                     {3, 1, 1, 6},
                                                     {9, 3, 2, 4}}) {
    Net net;
    net.check({net.conv(net.feed(int8, {2, 19, 23, 3}), 5, kernel, stride, dilation, pad)});
  }
}

TEST_CASE("the self-check names the operator that a faulty compiler gets wrong") {
  Net net;
  const std::string scaled = net.scale(net.table(net.feed(int8, {64})), int8, kHalf, 31);
  net.set_location("the faulty one");
  const std::string flipped = net.unary(Op::bitwise_not, scaled);
  net.set_location("a later one");
  net.block().outputs = {net.table(flipped)};
  const CompileOptions options = options_for(u55());
  const auto faulty = [&](Block block) {
    for (Operator& op : block.operators) op.op = op.op == Op::bitwise_not ? Op::identity : op.op;
    return compile_alone(block, options);
  };
  std::vector<std::string> notes;
  const Verdict verdict =
      verdict_of([&] { check_partition(net.block(), faulty(net.block()), options, notes, faulty); });
  CHECK(contains(verdict.detail,
                 text("the first to differ is the BITWISE_NOT that makes '{}', in the faulty one", flipped)));
}

TEST_CASE("one part of a concatenation is computed from another") {
  Net net;
  const std::string first = net.table(net.feed(int8, {2, 5, 1}));
  const std::string square = net.add(Op::mul, {first, first, net.scalar(int8, 0)}, int32, {2, 5, 1});
  const std::string wide = net.scale(square, int32, 1094778880, 21);
  const std::string other = net.scale(net.feed(int32, {2, 5, 1}), int32, 1081540608, 32);
  const std::string second = net.scale(wide, int8, 2063671922, 48, 0, 45);
  net.check({square, other, net.add(Op::concat, {second, second, first}, int8, {2, 5, 3}, {.axis = 2})});
}

TEST_CASE("double rounding keeps its own multiplier and shift") {
  Net net;
  const std::string one = net.feed(filled(int32, {1}, 1));
  const std::vector<Tensor> results =
      net.check({net.scale(one, int8, kHalf, 32), net.scale(one, int8, kHalf / 2, 31),
                 net.scale(net.binary(Op::add, one, net.feed(filled(int32, {1}, 0))), int8, kHalf, 32)});
  CHECK(results[0].integer_at(0) == 1);
  CHECK(results[1].integer_at(0) == 0);
  CHECK(results[2].integer_at(0) == 1);
}

TEST_CASE("INEXACT_ROUND gives the interpreter's fp32 results, at ties and at the ends of int32 too") {
  std::mt19937 random(3);
  Values numbers{
      0, 1, -1, 2, 3, -3, 6, 10, INT32_MAX, INT32_MIN, INT32_MAX - 63, INT32_MAX - 64, INT32_MIN + 64};
  for (int bits = 1; bits < 32; ++bits) {
    for (int i = 0; i < 40; ++i) numbers.push_back(static_cast<int32_t>(random()) >> (32 - bits));
    for (const int near : {-3, -1, 0, 1, 2, 3})
      numbers.push_back((1 - bits % 2 * 2) * (std::ldexp(1, bits - 1) + near));
  }
  for (const auto& [multiplier, shift] : {std::pair{kHalf, 32},
                                          {kHalf + 64, 33},
                                          {INT32_MAX, 32},
                                          {1234567891, 40},
                                          {3, 62},
                                          {0, 32},
                                          {1999999999, 55}}) {
    Net net;
    const std::string x = net.feed(row(int32, numbers));
    net.check({net.scale(x, int32, multiplier, shift, 0, 0, RoundingMode::inexact_round),
               net.scale(x, int8, multiplier, shift, 0, -5, RoundingMode::inexact_round)});
  }
  // Only a 16-bit multiplier can take a result to the ends of int32, where fp32 rounds it beyond them.
  Net net;
  const std::string ends =
      net.feed(Tensor::of(int32, {2, 3}, Values{INT32_MAX, 715827882, 5, INT32_MIN, -715827882, -7}));
  const std::vector<Tensor> results = net.check(
      {net.add(Op::rescale,
               {ends, net.constant(row(int16, {4, 12, 2})), net.constant(row(int8, {2, 2, 2})),
                net.scalar(int32, 0), net.scalar(int32, 0)},
               int32, {2, 3}, {.rounding_mode = RoundingMode::inexact_round, .per_channel = true})});
  CHECK(results[0].integers() == Shape{INT32_MAX, INT32_MAX, 2, INT32_MIN, INT32_MIN, -4});
}

TEST_CASE("a RESCALE after MAX_POOL2D or CAST keeps its clip, zero points and rounding") {
  for (const RoundingMode mode : {RoundingMode::single_round, RoundingMode::double_round}) {
    for (const auto& [multiplier, shift] : {std::pair{kHalf, 30}, {kHalf, 32}, {1900000000, 29}}) {
      Net net;
      const std::string pooled = net.add(Op::max_pool2d, {net.feed(int8, {1, 9, 9, 8})}, int8, {1, 9, 9, 8},
                                         {.kernel = {2, 2}, .pad = {1, 0, 0, 1}, .stride = {1, 1}});
      const std::string cast = net.add(Op::cast, {net.feed(int16, {300})}, int8, {300});
      net.check({net.scale(pooled, int8, multiplier, shift, 40, -100, mode),
                 net.scale(cast, int8, multiplier, shift, -3, 90, mode)});
    }
  }
}

TEST_CASE("padding and the holes of a dilated kernel count as the zero point, and PAD writes its own value") {
  for (const int fill : {-9, 0}) {
    Net net;
    const auto pad = [&] {
      return net.add(
          Op::pad,
          {net.feed(int8, {1, 8, 8, 4}), net.shape({0, 0, 1, 2, 2, 1, 0, 0}), net.scalar(int8, fill)}, int8,
          {1, 11, 11, 4});
    };
    const std::string average =
        net.add(Op::avg_pool2d, {pad(), net.scalar(int8, -9), net.scalar(int8, 4)}, int8, {1, 11, 11, 4},
                {.kernel = {3, 3}, .pad = {1, 1, 1, 1}, .stride = {1, 1}, .acc_type = int32});
    net.check({net.conv(pad(), 4, 3, 1, 3, 1), average});
  }
}

TEST_CASE(
    "a cascade whose reader is narrower than its writer, with a reversed operand and a transposed "
    "convolution") {
  Net net;
  const std::string wide = net.conv(net.feed(int8, {1, 40, 40, 2}), 48, 3, 1, 1, 1);
  const std::string cut =
      net.add(Op::slice, {wide, net.shape({0, 0, 0, 0}), net.shape({1, 37, 29, 48})}, int8, {1, 37, 29, 48});
  const std::string deep = net.scale(net.conv(cut, 32, 3, 1, 2, 2), int32, kHalf, 30);
  const std::string reversed =
      net.add(Op::sub, {net.constant(filled(int32, {1, 1, 1, 32}, 9)), deep}, int32, net.shape_of(deep));
  const std::string thin = net.conv(net.scale(reversed, int8, kHalf, 30), 2, 3, 2);
  net.check({net.weighted(Op::transpose_conv2d, thin, {2, 3, 3, 2}, {1, 37, 29, 2},
                          {.pad = {0, 0, 0, 0}, .stride = {2, 2}})});
  CHECK(net.arena(options_for(u55(), Goal::size)) < 40 * 40 * 48 / 2);
  CHECK(net.arena(options_for(u55())) > 40 * 40 * 48);
}

TEST_CASE("a clip that is fused keeps to its own type's range") {
  Net net;
  const std::string narrow = net.unary(Op::clamp, net.conv(net.feed(int8, {1, 6, 6, 40}), 8, 3),
                                       {.min_val = {0x80}, .max_val = {100}});
  const std::string wider = net.add(Op::cast, {narrow}, int16, net.shape_of(narrow));
  net.check({net.unary(Op::clamp, wider,
                       {.min_val = encode_scalar(int16, -300), .max_val = encode_scalar(int16, 300)})});
}

TEST_CASE("producers write a concatenation in place, and slices and reshapes are read in place") {
  Net net;
  const std::string x =
      net.add(Op::reshape, {net.feed(int8, {8, 64}), net.shape({1, 8, 8, 8})}, int8, {1, 8, 8, 8});
  const std::string part =
      net.add(Op::slice, {x, net.shape({0, 0, 0, 3}), net.shape({1, 8, 8, 4})}, int8, {1, 8, 8, 4});
  const std::string joined = net.add(Op::concat, {net.conv(x, 5, 1), net.table(net.conv(part, 27, 1))}, int8,
                                     {1, 8, 8, 32}, {.axis = 3});
  net.check({net.conv(joined, 16, 3)});
  CHECK(net.layers() == 3);
}

TEST_CASE("32-bit arithmetic is exact at the ends of its range") {
  const Values ends{INT32_MIN, INT32_MIN + 1, -65536, -32768, -1, 0, 1, 32768, 46341, INT32_MAX};
  Net net;
  const std::string a = net.feed(Tensor::of(int32, {10, 1}, ends));
  const std::string b = net.feed(Tensor::of(int32, {1, 10}, ends));
  const std::string counts = net.feed(Tensor::of(int32, {1, 10}, {0, 1, 2, 7, 15, 16, 17, 29, 30, 31}));
  const std::string divisors = net.feed(
      Tensor::of(int32, {1, 10}, {INT32_MIN, -65537, -3, -2, 1, 2, 7, 46341, INT32_MAX - 1, INT32_MAX}));
  std::vector outputs{net.add(Op::mul, {a, b, net.scalar(int8, 0)}, int32, {10, 10}),
                      net.add(Op::intdiv, {a, divisors}, int32, {10, 10})};
  for (const Op op : {Op::maximum, Op::minimum, Op::bitwise_and, Op::bitwise_xor})
    outputs.push_back(net.add(op, {a, b}, int32, {10, 10}));
  for (const Op op : {Op::greater, Op::greater_equal, Op::equal})
    outputs.push_back(net.add(op, {a, b}, boolean, {10, 10}));
  for (const Op op : {Op::arithmetic_right_shift, Op::logical_right_shift, Op::logical_left_shift})
    outputs.push_back(net.add(op, {a, counts}, int32, {10, 10}));
  const std::string terms =
      net.feed(Tensor::of(int32, {4, 2}, {INT32_MAX, -5, -INT32_MAX, 7, INT32_MAX, 0, -1, 9}));
  outputs.push_back(net.add(Op::reduce_sum, {terms}, int32, {1, 2}, {.axis = 0}));
  net.check(outputs);
}

TEST_CASE("weights are copied to SRAM if there is room, and that is faster") {
  Net net;
  net.check({net.conv(net.conv(net.feed(int8, {1, 16, 16, 64}), 96, 3), 64, 3)});
  const auto copies = [&](std::optional<int64_t> budget) {
    CompileOptions options = options_for(u55());
    options.sram_budget = budget;
    const npu::Payload payload = compile_alone(net.block(), options).payload;
    return std::ranges::count_if(npu::decode_stream(payload.words, u55()), [](const npu::Step& step) {
      return std::holds_alternative<npu::DmaOp>(step.operation);
    });
  };
  constexpr int64_t kMaps = 16 * 16 * 64 + 14 * 14 * 96;
  CHECK(copies({}) >= 4);
  CHECK(copies(kMaps + 11000) >= 6);  // One buffer, for slices of 16 channels.
  CHECK(copies(kMaps + 100) == 0);
}

TEST_CASE("axes longer than the hardware's are tiled") {
  Net net;
  net.check({net.table(net.feed(int8, {140001})),
             net.add(Op::reduce_max, {net.feed(int8, {70000, 3})}, int8, {70000, 1}, {.axis = 1})});
}

TEST_CASE("the self-check fails on a stream that is empty, writes nothing or computes something else") {
  Net net;
  const std::string x = net.feed(int8, {1, 4, 4, 8});
  const std::string y = net.conv(x, 8, 1);
  net.output(net.table(y));
  const CompileOptions options = options_for(u55());
  const auto check = [&](auto spoil) {
    NpuPartition partition = compile_alone(net.block(), options);
    spoil(partition);
    std::vector<std::string> notes;
    return outcome(verdict_of([&] { check_partition(net.block(), partition, options, notes); }));
  };
  CHECK(check([](NpuPartition&) {}) == "valid");
  CHECK(contains(check([](NpuPartition& partition) { partition.payload.words = {}; }), "self-check"));
  CHECK(contains(
      check([](NpuPartition& partition) { partition.payload.words = {partition.payload.words.back()}; }),
      "never writes"));
  CHECK(contains(check([](NpuPartition& partition) { partition.plan.constants.data()[2] ^= std::byte{1}; }),
                 "in the interpreter"));
}

}  // namespace
}  // namespace tosakit::test
