// Seeded random operators. OneOperator::run() compares every tuned target with the literal kernels.
#include <algorithm>

#include "core/window.h"
#include "graph/declaration.h"
#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using enum DType;

class Draw {
 public:
  explicit Draw(unsigned seed) : random(seed) {}

  int32_t between(int64_t low, int64_t high) {
    return static_cast<int32_t>(low + static_cast<int64_t>(random() % (high - low + 1)));
  }
  bool one_in(int odds) { return between(1, odds) == 1; }
  Tensor zero_point(DType type) { return type == int8 && !one_in(3) ? tensor(type, {1}) : row(type, {0}); }

  // Floats sometimes have special values among them.
  Tensor tensor(DType type, Shape dimensions) {
    Tensor drawn = random_tensor(random, type, std::move(dimensions), one_in(8) ? 200 : 2);
    constexpr double kSpecial[] = {kInf, -kInf, kNan, -0.0, 1e-7, 1e-40};
    while (is_float(type) && one_in(4)) drawn.set_real(between(0, drawn.size() - 1), kSpecial[between(0, 5)]);
    return drawn;
  }

  // Appends an axis to the attributes, and returns it.
  WindowAxis window(Attributes& attributes, int64_t max_output, bool transposed, bool is_pool) {
    WindowAxis axis{.kernel = between(1, 4),
                    .stride = between(1, 3),
                    .dilation = transposed || is_pool ? 1 : between(1, 2)};
    const int64_t least_pad = transposed ? 1 - axis.kernel : 0;
    do {
      axis.pad_before = one_in(2) ? 0 : between(least_pad, is_pool ? axis.kernel - 1 : 3);
      axis.pad_after = one_in(2) ? 0 : between(least_pad, is_pool ? axis.kernel - 1 : 3);
      const int64_t steps = between(0, max_output);
      const int64_t padding = axis.pad_before + axis.pad_after;
      const int64_t span = steps * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
      axis.input = transposed ? steps + 1 : span - padding;
      axis.output = transposed ? span + padding : steps + 1;
    } while (axis.input < 1 || axis.output < 1);
    attributes.kernel.push_back(static_cast<int32_t>(axis.kernel));
    attributes.stride.push_back(static_cast<int32_t>(axis.stride));
    attributes.dilation.push_back(static_cast<int32_t>(axis.dilation));
    attributes.pad.insert(attributes.pad.end(),
                          {static_cast<int32_t>(axis.pad_before), static_cast<int32_t>(axis.pad_after)});
    return axis;
  }

  OneOperator convolution(Op op, const std::array<DType, 4>& types, int64_t size) {
    const bool depthwise = op == Op::depthwise_conv2d;
    Attributes attributes{.acc_type = types[3], .local_bound = one_in(2)};
    Shape input{between(1, 2)};
    Shape output = input;
    Shape weight;
    for (int spatial = op == Op::conv3d ? 3 : 2; spatial > 0; --spatial) {
      const WindowAxis axis =
          window(attributes, spatial == 1 ? 3 * size : size / spatial, op == Op::transpose_conv2d, false);
      input.push_back(axis.input);
      output.push_back(axis.output);
      weight.push_back(axis.kernel);
    }
    weight.push_back(input.emplace_back(between(1, depthwise ? 40 : 9)));
    output.push_back(depthwise ? input.back() * weight.emplace_back(between(1, 3))
                               : between(1, one_in(3) ? 100 : 20));
    if (!depthwise) weight.insert(weight.begin(), output.back());
    Tensor bias = tensor(types[2], {one_in(4) ? 1 : output.back()});
    for (int64_t i = 0; !is_float(bias.type()) && i < bias.size(); ++i)
      bias.set_integer(i, bias.integer_at(i) >> 14);
    return {
        op,
        {tensor(types[0], input), tensor(types[1], weight), bias, zero_point(types[0]), zero_point(types[1])},
        {{types[2], output}},
        attributes};
  }

  OneOperator rescale(const Tensor& input, DType output, int least_shift) {
    const bool narrow = element_size(input.type()) <= 2 && output != int32;
    Attributes attributes{.scale32 = input.type() != int48 && !one_in(4),
                          .per_channel = one_in(2),
                          .input_unsigned = narrow && one_in(3)};
    attributes.output_unsigned = narrow && !attributes.input_unsigned && one_in(3);
    attributes.rounding_mode =
        attributes.scale32 && !one_in(3) ? RoundingMode::double_round : RoundingMode::single_round;
    if (one_in(5)) attributes.rounding_mode = RoundingMode::inexact_round;
    const bool only_shifts = one_in(6);
    const int64_t channels = attributes.per_channel ? input.shape().back() : 1;
    Values multipliers;
    Values shifts;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int32_t top = attributes.scale32 ? INT32_MAX : INT16_MAX;
      multipliers.push_back(only_shifts || one_in(4) ? top / 2 + 1 : one_in(4) ? top : between(0, top));
      shifts.push_back(between(least_shift, std::min(least_shift + 8, 62)));
    }
    return {Op::rescale,
            {input, row(attributes.scale32 ? int32 : int16, multipliers), row(int8, shifts),
             zero_point(input.type()), zero_point(output)},
            {{output, input.shape()}},
            attributes};
  }

  std::mt19937 random;
};

Precision any_precision(Draw& draw) {
  return draw.one_in(3) ? (draw.one_in(2) ? Precision::precise : Precision::bounds) : Precision::native;
}

TEST_CASE("convolutions of every type") {
  Draw draw(1);
  for (const Op op : {Op::conv2d, Op::conv3d, Op::depthwise_conv2d, Op::transpose_conv2d}) {
    for (const TypeRow& types : declaration(op).type_rows) {
      for (int repeat = 0; repeat < 10; ++repeat) {
        INFO(std::string(name_of(op)), " ", describe(declaration(op), types.types), ", case ", repeat);
        CHECK(outcome(draw.convolution(op, types.types, repeat == 0 ? 10 : 4)
                          .run({.precision = any_precision(draw)})) == "valid");
      }
    }
  }
}

TEST_CASE("MATMUL of every type") {
  Draw draw(2);
  for (const TypeRow& types : declaration(Op::matmul).type_rows) {
    for (int repeat = 0; repeat < 12; ++repeat) {
      const int64_t scale = repeat == 0 ? 150 : 30;
      const Shape out{draw.between(1, 5), draw.between(1, scale), draw.between(1, 2 * scale)};
      const int64_t depth = draw.between(1, scale);
      const DType in = types.types[0];
      const OneOperator op{
          Op::matmul,
          {draw.tensor(in, {out[0], out[1], depth}), draw.tensor(in, {out[0], depth, out[2]}),
           draw.zero_point(in), draw.zero_point(in)},
          {{types.types[1], out}}};
      CHECK(outcome(op.run({.precision = any_precision(draw)})) == "valid");
    }
  }
}

// The first input is the graph's, and the others are constants. Gives the result's name.
std::string append(BlockBuilder& block, const std::string& value, const OneOperator& step) {
  std::vector<std::string> inputs{value};
  for (size_t i = 1; i < step.inputs.size(); ++i) inputs.push_back(block.constant(step.inputs[i]));
  return block.add(step.op, inputs, step.outputs[0].type(), step.outputs[0].shape(), step.attributes);
}

Result<std::vector<Tensor>> run_chain(const std::vector<OneOperator>& steps, const RunOptions& options = {}) {
  BlockBuilder block;
  std::string value = block.input(steps[0].inputs[0].type(), steps[0].inputs[0].shape());
  for (const OneOperator& step : steps) value = append(block, value, step);
  block.output(value);
  return run_everywhere(graph_of({block.finish()}), {steps[0].inputs[0]}, options);
}

TEST_CASE("MATMUL with tiny batches, few rows, or weights that are packed by panels") {
  Draw draw(9);
  for (const Shape& size :
       {Shape{700, 3, 2, 5}, Shape{2, 1, 150, 43}, Shape{1, 3, 9, 2100}, Shape{1, 7, 450, 333}}) {
    for (const auto& [in, out] : {std::pair(int8, int32), std::pair(bf16, fp32), std::pair(fp32, fp32)}) {
      const OneOperator op{
          Op::matmul,
          {draw.tensor(in, {size[0], size[1], size[2]}), draw.tensor(in, {size[0], size[2], size[3]}),
           draw.zero_point(in), draw.zero_point(in)},
          {{out, {size[0], size[1], size[3]}}}};
      CHECK(outcome(op.run()) == "valid");
      CHECK(outcome(run_chain({op})) == "valid");
    }
  }
}

TEST_CASE("a float convolution fused with CLAMP") {
  Draw draw(10);
  for (int repeat = 0; repeat < 40; ++repeat) {
    const OneOperator conv =
        draw.convolution(draw.one_in(2) ? Op::conv2d : Op::depthwise_conv2d, {fp32, fp32, fp32, fp32}, 4);
    const OneOperator clamp{Op::clamp,
                            conv.outputs,
                            conv.outputs,
                            {.min_val = encode_scalar(fp32, draw.one_in(2) ? -0.0 : -kInf),
                             .max_val = encode_scalar(fp32, draw.one_in(2) ? 0 : 6),
                             .nan_mode = draw.one_in(2) ? NanMode::ignore : NanMode::propagate}};
    CHECK(outcome(run_chain({conv, clamp}, {.precision = any_precision(draw)})) == "valid");
  }
}

TEST_CASE("ARGMAX of every type, along each axis") {
  Draw draw(11);
  for (const TypeRow& types : declaration(Op::argmax).type_rows) {
    for (const Shape& in : {Shape{70, 300, 1}, Shape{40, 21, 3}, Shape{2, 3, 2100}}) {
      for (int32_t axis = 0; axis < 3; ++axis) {
        Tensor values = draw.tensor(types.types[0], in);
        constexpr double kTies[] = {kNan, -kInf, -0.0, 0, -1};
        for (int64_t i = 0; axis != 1 && is_float(values.type()) && i < values.size(); ++i)
          values.set_real(i, draw.one_in(30) ? kInf : kTies[draw.between(0, 4)]);
        Shape out = in;
        out.erase(out.begin() + axis);
        const Attributes attributes{.axis = axis,
                                    .nan_mode = draw.one_in(2) ? NanMode::ignore : NanMode::propagate};
        CHECK(outcome(OneOperator{Op::argmax, {values}, {{int32, out}}, attributes}.run(
                  {.precision = any_precision(draw)})) == "valid");
      }
    }
  }
}

TEST_CASE("bilinear RESIZE of every type, alone and fused with RESCALE") {
  Draw draw(12);
  for (const auto& [in, out] : {std::pair(int8, int32), std::pair(int16, int48), std::pair(fp16, fp16),
                                std::pair(bf16, bf16), std::pair(fp32, fp32)}) {
    for (int repeat = 0; repeat < 12; ++repeat) {
      const Shape size{2, draw.between(2, 9), draw.between(2, 20), draw.between(1, 40)};
      Shape result = size;
      Values scale;
      Values offsets;
      Values borders;
      for (const size_t axis : {1, 2}) {
        const int64_t unit = draw.between(4, 15);
        const int64_t step = draw.between(1, 30);
        const int64_t offset = draw.between(-3, 0);
        const int64_t travel = (size[axis] - 1) * unit - offset;
        result[axis] = travel / step + 1;
        scale.insert(scale.end(), {static_cast<double>(unit), static_cast<double>(step)});
        offsets.push_back(static_cast<double>(offset));
        borders.push_back(static_cast<double>(-(travel % step)));
      }
      const OneOperator resize{
          Op::resize,
          {draw.tensor(in, size), row(shape, scale), row(shape, offsets), row(shape, borders)},
          {{out, result}},
          {.mode = ResizeMode::bilinear}};
      CHECK(outcome(resize.run({.precision = any_precision(draw)})) == "valid");
      if (!is_float(in))
        CHECK(outcome(run_chain({resize, draw.rescale(resize.outputs[0], int8, 34)})) == "valid");
    }
  }
}

TEST_CASE("FFT2D and RFFT2D") {
  Draw draw(13);
  for (int repeat = 0; repeat < 40; ++repeat) {
    const Shape size{draw.between(1, 5), 1 << draw.between(0, 4), 1 << draw.between(0, 5)};
    OneOperator op{Op::fft2d,
                   {draw.tensor(fp32, size), draw.tensor(fp32, size)},
                   {{fp32, size}, {fp32, size}},
                   {.inverse = draw.one_in(2), .local_bound = draw.one_in(2)}};
    if (repeat % 2 == 0) {
      const Tensor half(fp32, {size[0], size[1], size[2] / 2 + 1});
      op = {Op::rfft2d, {op.inputs[0]}, {half, half}, op.attributes};
    }
    CHECK(outcome(op.run({.precision = any_precision(draw)})) == "valid");
  }
}

TEST_CASE("int16 TABLE, with slopes that fit and one that does not") {
  Draw draw(14);
  Tensor table = draw.tensor(int16, {513});
  for (int64_t i = 0; i < table.size(); ++i) table.set_integer(i, table.integer_at(i) / 2);
  const OneOperator op{Op::table, {draw.tensor(int16, {5003}), table}, {{int32, {5003}}}};
  CHECK(outcome(op.run()) == "valid");
  table.set_integer(300, -20000);
  table.set_integer(301, 20000);
  CHECK(outcome(op.run()) == "table_slope");
}

TEST_CASE("pools of every type") {
  Draw draw(3);
  for (const Op op : {Op::avg_pool2d, Op::max_pool2d}) {
    for (const TypeRow& types : declaration(op).type_rows) {
      for (int repeat = 0; repeat < 8; ++repeat) {
        const DType type = types.types[0];
        Attributes attributes{.acc_type = types.types[1],
                              .nan_mode = draw.one_in(2) ? NanMode::ignore : NanMode::propagate};
        const WindowAxis height = draw.window(attributes, 20, false, true);
        const WindowAxis width = draw.window(attributes, 40, false, true);
        const int64_t channels = draw.between(1, 70);
        OneOperator pool{op,
                         {draw.tensor(type, {2, height.input, width.input, channels})},
                         {{type, {2, height.output, width.output, channels}}},
                         attributes};
        if (op == Op::avg_pool2d)
          pool.inputs.insert(pool.inputs.end(), {draw.zero_point(type), draw.zero_point(type)});
        CHECK(outcome(pool.run()) == "valid");
      }
    }
  }
}

TEST_CASE("RESCALE of every type, at every shift") {
  Draw draw(4);
  int valid = 0;
  for (const TypeRow& types : declaration(Op::rescale).type_rows) {
    for (int shift = 2; shift <= 62; ++shift) {
      Tensor input = draw.tensor(types.types[0], {draw.between(1, 9), draw.between(1, 40)});
      // Most values are made to fit the shift, and some to be ties.
      const int excess = draw.one_in(8) ? 0 : std::max(bit_width(input.type()) - shift, 0);
      for (int64_t i = 0; i < input.size(); ++i) {
        input.set_integer(
            i, (input.integer_at(i) >> excess) & (int64_t{-1} << (draw.one_in(2) ? 0 : draw.between(0, 31))));
      }
      valid +=
          draw.rescale(input, types.types[1], shift).run({.precision = any_precision(draw)}).ok() ? 1 : 0;
    }
  }
  CHECK(valid > 600);
}

TEST_CASE("a convolution fused with RESCALE and CLAMP gives the bytes and verdict of the three alone") {
  Draw draw(5);
  int valid = 0;
  for (int repeat = 0; repeat < 120; ++repeat) {
    const OneOperator conv =
        draw.convolution(draw.one_in(2) ? Op::conv2d : Op::depthwise_conv2d, {int8, int8, int32, int32}, 5);
    const DType type = draw.one_in(4) ? int16 : int8;
    const OneOperator scale = draw.rescale(conv.outputs[0], type, draw.one_in(6) ? 16 : draw.between(30, 40));
    BlockBuilder block;
    std::string value = block.input(int8, conv.inputs[0].shape());
    for (const OneOperator* step : {&conv, &scale}) {
      value = append(block, value, *step);
      if (draw.one_in(8)) block.output(value);
    }
    const double min = draw.one_in(2) ? scale.inputs[4].real_at(0) : draw.between(-128, 100);
    block.output(block.add(Op::clamp, {value}, type, conv.outputs[0].shape(),
                           {.min_val = encode_scalar(type, min), .max_val = encode_scalar(type, 127)}));
    valid += run_everywhere(graph_of({block.finish()}), {conv.inputs[0]}).ok() ? 1 : 0;
  }
  CHECK(valid > 90);
  CHECK(valid < 120);
}

TEST_CASE("neighbouring elementwise operators that run together give the bytes and verdict of each alone") {
  Draw draw(15);
  int valid = 0;
  for (int repeat = 0; repeat < 40; ++repeat) {
    const Shape size{draw.between(60, 300), draw.between(35, 70)};
    BlockBuilder block;
    const std::vector<Tensor> inputs{draw.tensor(int8, size), draw.tensor(int8, size)};
    std::vector<std::string> values;
    for (const Tensor& input : inputs)
      values.push_back(append(block, block.input(int8, size), rescale(input, int32, 1 << 30, 12, 5)));
    const std::string scalar = block.constant(filled(int32, {1, 1}, draw.one_in(5) ? INT32_MAX : 77));
    for (int step = draw.between(1, 12); step > 0; --step) {
      const std::string other = draw.one_in(4) ? scalar : values[draw.between(0, std::ssize(values) - 1)];
      const Op op = std::array{Op::add, Op::sub, Op::maximum}[draw.between(0, 2)];
      values.push_back(block.add(op, {values.back(), other}, int32, size));
      if (draw.one_in(6)) block.output(values.back());
    }
    block.output(append(block, values.back(), draw.rescale({int32, size}, int8, 40)));
    valid += run_everywhere(graph_of({block.finish()}), inputs).ok() ? 1 : 0;
  }
  CHECK(valid > 25);
  CHECK(valid < 40);
}

// Values for which no REQUIRE fails.
Tensor safe_operand(Draw& draw, Op op, DType type, const Shape& dimensions) {
  Tensor tensor = draw.tensor(type, dimensions);
  const bool shifts = std::ranges::count(rules_of(declaration(op)), Rule::shift_out_of_range) != 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.real_at(i);
    if (shifts) {
      tensor.set_integer(i, tensor.integer_at(i) & (bit_width(type) - 1));
    } else if (type == int32) {
      tensor.set_integer(i, tensor.integer_at(i) >> 12 | 1);
    } else if (op == Op::pow || (op == Op::cast && std::isnan(value))) {
      tensor.set_real(i, std::isfinite(value) ? std::abs(value) + 0.5 : 1);
    }
  }
  return tensor;
}

TEST_CASE("elementwise operators and reductions of every type") {
  Draw draw(6);
  for (const OpDecl& decl : all_operators()) {
    const bool reduces = decl.family == Family::reduction;
    if ((decl.family < Family::activation || decl.family > Family::reduction || decl.op == Op::table) &&
        decl.op != Op::cast)
      continue;
    for (const TypeRow& types : decl.type_rows) {
      for (int repeat = 0; repeat < 3; ++repeat) {
        INFO(std::string(decl.name), " ", describe(decl, types.types));
        const auto type_of = [&](const OperandDecl& operand) {
          return operand.type.column < 0 ? operand.type.fixed : types.types[operand.type.column];
        };
        Shape dimensions{draw.between(1, 5), draw.between(1, 60), draw.between(1, 60)};
        OneOperator op{decl.op,
                       {},
                       {},
                       {.axis = repeat,
                        .nan_mode = draw.one_in(2) ? NanMode::ignore : NanMode::propagate,
                        .round = draw.one_in(2)}};
        op.attributes.min_val = encode_scalar(types.types[0], -1);
        op.attributes.max_val = encode_scalar(types.types[0], 1);
        for (const OperandDecl& operand : decl.inputs) {
          Shape own = dimensions;
          if (!op.inputs.empty()) own[draw.between(0, 2)] = 1;
          op.inputs.push_back(operand.is_constant() ? row(type_of(operand), {0})
                                                    : safe_operand(draw, decl.op, type_of(operand), own));
        }
        if (reduces) dimensions[repeat] = 1;
        op.outputs = {{type_of(decl.outputs[0]), dimensions}};
        CHECK(outcome(op.run({.precision = any_precision(draw)})) == "valid");
      }
    }
  }
}

TEST_CASE("tables of a narrow float's results") {
  Draw draw(16);
  for (const auto& [op, in, out] :
       {std::tuple(Op::tanh, fp16, fp16), std::tuple(Op::log, bf16, bf16),
        std::tuple(Op::cast, fp8e4m3, fp16), std::tuple(Op::cast, fp8e5m2, fp32)}) {
    const Shape size{element_size(in) == 1 ? 3000 : 140'000};  // The larger table is made in the second run.
    const Tensor bits(in, size, draw.tensor(int16, size).buffer());
    CHECK(outcome(OneOperator{op, {bits}, {{out, size}}}.run()) == "valid");
  }
}

TEST_CASE("the float maximum or minimum of a row with zeros of both signs, or a NaN") {
  Draw draw(17);
  for (const Op op : {Op::reduce_max, Op::reduce_min}) {
    Tensor values = filled(fp32, {200, 45}, op == Op::reduce_max ? -1 : 1);
    for (int i = 0; i < 500; ++i)
      values.set_real(draw.between(0, values.size() - 1), i < 30 ? kNan : i % 2 == 0 ? 0.0 : -0.0);
    for (const NanMode mode : {NanMode::ignore, NanMode::propagate})
      CHECK(outcome(OneOperator{op, {values}, {{fp32, {200, 1}}}, {.axis = 1, .nan_mode = mode}}.run()) ==
            "valid");
  }
}

TEST_CASE("broadcasting, across the pieces that a large output is cut into") {
  Draw draw(7);
  for (int repeat = 0; repeat < 40; ++repeat) {
    Shape out(draw.between(1, 5));
    for (int64_t& size : out) size = draw.between(1, 6);
    out[draw.between(0, std::ssize(out) - 1)] = draw.one_in(2) ? 2100 / out[0] : 45;
    Shape a = out;
    Shape b = out;
    for (size_t axis = 0; axis < out.size(); ++axis) {
      if (draw.one_in(2)) (draw.one_in(2) ? a : b)[axis] = 1;
    }
    const OneOperator op{Op::bitwise_xor, {draw.tensor(int16, a), draw.tensor(int16, b)}, {{int16, out}}};
    Values expected;
    for (int64_t offset = 0; offset < element_count(out); ++offset) {
      const Shape index = index_at(out, offset);
      const auto read = [&](const Tensor& input) {
        int64_t source = 0;
        for (size_t axis = 0; axis < out.size(); ++axis)
          source = source * input.shape()[axis] + (input.shape()[axis] == 1 ? 0 : index[axis]);
        return input.integer_at(source);
      };
      expected.push_back(static_cast<double>(read(op.inputs[0]) ^ read(op.inputs[1])));
    }
    CHECK((op.values() == expected));
  }
}

TEST_CASE("reductions along each axis, whichever way the work is laid out") {
  Draw draw(8);
  for (const Shape& in : {Shape{70, 130, 1}, Shape{9, 65, 3}, Shape{200, 2, 15}, Shape{2, 3, 2100}}) {
    for (int32_t axis = 0; axis < 3; ++axis) {
      Shape out = in;
      out[axis] = 1;
      const Tensor values = random_tensor(draw.random, fp32, in);
      std::vector<float> sums(element_count(out));
      for (int64_t offset = 0; offset < values.size(); ++offset) {
        const Shape at = index_at(in, offset);
        sums[(at[0] % out[0] * out[1] + at[1] % out[1]) * out[2] + at[2] % out[2]] +=
            values.data<float>()[offset];
      }
      CHECK((OneOperator{Op::reduce_sum, {values}, {{fp32, out}}, {.axis = axis}}.values() ==
             Values(sums.begin(), sums.end())));
    }
  }
}

TEST_CASE("the first broken element is reported, whichever thread finds it") {
  Tensor values = filled(int32, {400, 1000}, 1);
  values.set_integer(150'007, INT32_MAX);
  values.set_integer(390'000, INT32_MAX);
  const Verdict verdict =
      OneOperator{Op::add, {values, filled(int32, {1, 1}, 1)}, {{int32, {400, 1000}}}}.run().verdict();
  CHECK(verdict.detail == "at element [150, 7], input1 is 2147483647 and input2 is 1");
}

}  // namespace
}  // namespace tosakit::test
