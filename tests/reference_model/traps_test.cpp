// Mistakes that other implementations have made. The expected values are the specification's.
#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using enum DType;

OneOperator unary(Op op, const Tensor& input, DType output, Attributes attributes = {}) {
  return {op, {input}, {{output, input.shape()}}, std::move(attributes)};
}

OneOperator binary(Op op, DType type, const Values& a, const Values& b, Attributes attributes = {}) {
  return {op, {row(type, a), row(type, b)}, {{type, {std::ssize(a)}}}, std::move(attributes)};
}

OneOperator reduce(Op op, const Values& values, NanMode nan_mode) {
  return {op, {row(fp32, values)}, {{fp32, {1}}}, {.nan_mode = nan_mode}};
}

OneOperator clamp(const Values& values, double min, double max, NanMode nan_mode) {
  return unary(
      Op::clamp, row(fp32, values), fp32,
      {.min_val = encode_scalar(fp32, min), .max_val = encode_scalar(fp32, max), .nan_mode = nan_mode});
}

TEST_CASE("a 16-bit ADD is refused with its location and the permitted types") {
  const Verdict verdict = binary(Op::add, int16, {1}, {2}).run().verdict();
  CHECK(verdict.status == Status::error);
  CHECK(contains(verdict.message(), "model.py:7"));
  CHECK(contains(verdict.message(), "input1 is int16"));
  CHECK(contains(verdict.message(), "ADD permits int32, fp16, bf16, fp32"));
}

TEST_CASE("RESCALE extends its value and zero point alike") {
  OneOperator op = rescale(row(int8, {0, 0xff}), int8, 1 << 30, 30, 0x80);
  CHECK(same(op.values(), {127, 127}));
  op.attributes.input_unsigned = true;
  CHECK(same(op.values(), {-128, 127}));

  op = rescale(row(int16, {0, 0xffff}), int16, 1 << 30, 30, 0x8000);
  op.attributes.input_unsigned = true;
  CHECK(same(op.values(), {-32768, 32767}));
}

TEST_CASE("an unsigned RESCALE clips to the unsigned range") {
  OneOperator op = rescale(row(int16, {300, 200, -5}), int8, 1 << 30, 30);
  op.attributes.output_unsigned = true;
  CHECK((op.run().value()[0] == row(int8, {0xff, 200, 0})));
}

TEST_CASE("bilinear RESIZE with a negative offset") {
  const OneOperator op{Op::resize,
                       {Tensor::of(fp32, {1, 1, 2, 1}, {0, 10}), row(shape, {1, 1, 4, 2}),
                        row(shape, {0, -1}), row(shape, {0, 1})},
                       {{fp32, {1, 1, 4, 1}}},
                       {.mode = ResizeMode::bilinear}};
  CHECK(same(op.values(), {0, 2.5, 7.5, 10}));
}

TEST_CASE("CAST to bool tests the whole value") {
  CHECK(same(unary(Op::cast, row(int32, {10, 0, 256, -1}), boolean).values(), {1, 0, 1, 1}));
}

TEST_CASE("CLAMP to the finite range is not a no-op") {
  constexpr double kMax = std::numeric_limits<float>::max();
  CHECK(same(clamp({-kInf, kInf}, -kMax, kMax, NanMode::propagate).values(), {-kMax, kMax}));
}

TEST_CASE("CAST from float saturates and rounds ties to even") {
  CHECK(same(unary(Op::cast, row(fp32, {2147483648.0, -3e9, 0.5, 1.5, 2.5, -2.5, kInf}), int32).values(),
             {INT32_MAX, INT32_MIN, 0, 2, 2, -2, INT32_MAX}));
  CHECK(same(unary(Op::cast, row(fp16, {127.5, -128.5, 126.5}), int8).values(), {127, -128, 126}));
  CHECK(outcome(unary(Op::cast, row(fp32, {1, kNan}), int8).run()) == "cast_nan");
}

TEST_CASE("CAST from int32 to bf16 rounds once") {
  // Through fp32 this would become the tie 2^30 + 2^22, and round down.
  CHECK(same(unary(Op::cast, row(int32, {0x40400001}), bf16).values(), {0x40800000}));
}

TEST_CASE("a narrowing CAST keeps the low bits, even for a TABLE that follows") {
  Values entries;
  for (int value = -128; value < 128; ++value) entries.push_back(-1 - value);
  BlockBuilder block;
  const std::string narrow = block.add(Op::cast, {block.input(int32, {1})}, int8, {1});
  block.output(narrow);
  block.output(block.add(Op::table, {narrow, block.constant(row(int8, entries))}, int8, {1}));
  const std::vector<Tensor> outputs = run_everywhere(graph_of({block.finish()}), {row(int32, {300})}).value();
  CHECK(same(outputs[0].reals(), {44}));
  CHECK(same(outputs[1].reals(), {-45}));
}

TEST_CASE("int32 MUL wraps without a shift, and must fit with one") {
  const auto square = [](double value, double shift) {
    return OneOperator{
        Op::mul, {row(int32, {value}), row(int32, {value}), row(int8, {shift})}, {{int32, {1}}}};
  };
  CHECK(same(square(65536, 0).values(), {0}));
  CHECK(same(square(65536, 16).values(), {65536}));
  CHECK(same(square(INT32_MIN, 63).values(), {1}));
  CHECK(outcome(square(65536, 1).run()) == "integer_overflow");
}

TEST_CASE("NEGATE clips, and the lowest int32 is unpredictable") {
  const auto negate = [](DType type, double value, double input_zp, double output_zp) {
    return OneOperator{
        Op::negate, {row(type, {value}), row(type, {input_zp}), row(type, {output_zp})}, {{type, {1}}}};
  };
  CHECK(same(negate(int8, -128, 0, 0).values(), {127}));
  CHECK(same(negate(int8, 10, 3, -20).values(), {-27}));
  CHECK(same(negate(fp32, 0, 0, 0).values(), {-0.0}));
  CHECK(outcome(negate(int32, INT32_MIN, 0, 0).run()) == "integer_overflow");
}

TEST_CASE("narrow integers shift at their own width") {
  CHECK(same(binary(Op::logical_right_shift, int8, {-128}, {1}).values(), {64}));
  CHECK(same(binary(Op::logical_left_shift, int8, {64}, {1}).values(), {-128}));
  CHECK(same(binary(Op::arithmetic_right_shift, int8, {-5, 5, 127}, {1, 1, 0}, {.round = true}).values(),
             {-2, 3, 127}));
  for (const Op op : {Op::logical_left_shift, Op::logical_right_shift, Op::arithmetic_right_shift}) {
    CHECK(outcome(binary(op, int8, {1}, {8}).run()) == "shift_out_of_range");
    CHECK(outcome(binary(op, int16, {1}, {16}).run()) == "shift_out_of_range");
    CHECK(outcome(binary(op, int32, {1}, {-1}).run()) == "shift_out_of_range");
  }
}

TEST_CASE("the weight zero point applies to a 16x8 convolution") {
  const OneOperator op{Op::conv2d,
                       {filled(int16, {1, 1, 1, 2}, 1000), filled(int8, {1, 1, 1, 2}, 5), row(int48, {7}),
                        row(int16, {0}), row(int8, {3})},
                       {{int48, {1, 1, 1, 1}}},
                       {.pad = {0, 0, 0, 0}, .stride = {1, 1}, .dilation = {1, 1}, .acc_type = int48}};
  CHECK(same(op.values(), {4007}));
}

TEST_CASE("AVG_POOL2D divides in the accumulator's type, and does not count padding") {
  // 384 / 257 rounds to 1.4921875 in bf16. With the count rounded to bf16's 256 it would be 1.5.
  Tensor input = filled(bf16, {1, 1, 257, 1}, 0);
  input.set_real(0, 384);
  const OneOperator op{Op::avg_pool2d,
                       {input, row(bf16, {0}), row(bf16, {0})},
                       {{bf16, {1, 1, 1, 1}}},
                       {.kernel = {1, 260}, .pad = {0, 0, 2, 1}, .stride = {1, 1}, .acc_type = fp32}};
  CHECK(same(op.values(), {1.4921875}));
}

TEST_CASE("a NaN in either position propagates, and maxima start at minus infinity") {
  for (const Op op : {Op::maximum, Op::minimum}) {
    CHECK(same(binary(op, fp32, {kNan, 1, kNan}, {1, kNan, kNan}).values(), {kNan, kNan, kNan}));
    CHECK(same(binary(op, fp32, {kNan, 1, kNan}, {1, kNan, kNan}, {.nan_mode = NanMode::ignore}).values(),
               {1, 1, kNan}));
  }
  CHECK(same(reduce(Op::reduce_max, {-kInf, -kInf}, NanMode::propagate).values(), {-kInf}));
  CHECK(same(reduce(Op::reduce_min, {kInf, kInf}, NanMode::propagate).values(), {kInf}));
  CHECK(same(reduce(Op::reduce_max, {1, kNan, 2}, NanMode::propagate).values(), {kNan}));
}

TEST_CASE("a window of NaNs gives NaN even when they are ignored") {
  CHECK(same(reduce(Op::reduce_max, {kNan, kNan}, NanMode::ignore).values(), {kNan}));
  CHECK(same(reduce(Op::reduce_min, {kNan, kNan}, NanMode::ignore).values(), {kNan}));
  const OneOperator pool{
      Op::max_pool2d,
      {Tensor::of(fp32, {1, 1, 2, 1}, {kNan, -3})},
      {{fp32, {1, 1, 3, 1}}},
      {.kernel = {1, 2}, .pad = {0, 0, 1, 1}, .stride = {1, 1}, .nan_mode = NanMode::ignore}};
  CHECK(same(pool.values(), {kNan, -3, -3}));
}

TEST_CASE("ARGMAX takes the first NaN and the first of equal values") {
  const auto argmax = [](const Values& values, NanMode nan_mode) {
    return OneOperator{Op::argmax, {row(fp32, values)}, {{int32, {}}}, {.nan_mode = nan_mode}}.values();
  };
  CHECK(same(argmax({1, kNan, kNan}, NanMode::propagate), {1}));
  CHECK(same(argmax({1, 5, 5}, NanMode::propagate), {1}));
  CHECK(same(argmax({kNan, -kInf, kNan}, NanMode::ignore), {1}));
  CHECK(same(argmax({kNan, kNan}, NanMode::ignore), {0}));
}

TEST_CASE("CLAMP obeys nan_mode") {
  CHECK(same(clamp({kNan}, -2, 3, NanMode::ignore).values(), {-2}));
  CHECK(same(clamp({kNan}, -2, 3, NanMode::propagate).values(), {kNan}));
}

TEST_CASE("RFFT2D with a height or width of 1") {
  const auto transform = [](const Shape& in, const Shape& out) {
    return OneOperator{Op::rfft2d, {Tensor::of(fp32, in, {1, 3})}, {{fp32, out}, {fp32, out}}}.run().value();
  };
  for (const std::vector<Tensor>& result :
       {transform({1, 1, 2}, {1, 1, 2}), transform({1, 2, 1}, {1, 2, 1})}) {
    CHECK(same(result[0].reals(), {4, -2}));
    CHECK(same(result[1].reals(), {0, 0}));
  }
}

TEST_CASE("broadcasting is strict") {
  CHECK(outcome(binary(Op::add, fp32, {1}, {1, 2}).run()) == "output_shape");
  CHECK(outcome(OneOperator{Op::add, {row(fp32, {1}), row(fp32, {1})}, {{fp32, {2}}}}.run()) ==
        "output_shape");
  CHECK(outcome(OneOperator{Op::add, {filled(fp32, {1, 2}, 1), row(fp32, {1, 2})}, {{fp32, {1, 2}}}}.run()) ==
        "broadcast_rank");
}

TEST_CASE("RESHAPE to rank 0 takes a shape with no elements") {
  const Tensor scalar =
      OneOperator{Op::reshape, {filled(int8, {1, 1}, 7), row(shape, {})}, {{int8, {}}}}.run().value()[0];
  CHECK((scalar == Tensor::of(int8, {}, {7})));
}

}  // namespace
}  // namespace tosakit::test
