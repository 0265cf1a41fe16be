// Starts from a valid operator, makes one fault, and expects the rule that names it.
#include "graph/declaration.h"
#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using enum DType;

struct Fault {
  std::string_view rule;
  void (*make)(OneOperator&);
};

void expect_faults(const OneOperator& valid, std::initializer_list<Fault> faults, Level level = kLevel8K) {
  CHECK(outcome(valid.run({.level = level})) == "valid");
  for (const Fault& fault : faults) {
    OneOperator faulty = valid;
    fault.make(faulty);
    CHECK(outcome(faulty.run({.level = level})) == std::string(fault.rule));
  }
}

Tensor ones(DType type, Shape dimensions) { return filled(type, std::move(dimensions), 1); }

OneOperator convolution(Op op, Shape output) {
  return {
      op,
      {ones(fp32, {1, 5, 5, 2}), ones(fp32, {3, 3, 3, 2}), ones(fp32, {3}), row(fp32, {0}), row(fp32, {0})},
      {{fp32, std::move(output)}},
      {.pad = {0, 0, 0, 0}, .stride = {2, 2}, .dilation = {1, 1}, .acc_type = fp32}};
}

TEST_CASE("the declarations are in the order of Op, and have the specification's counts") {
  size_t rows = 0;
  for (const OpDecl& decl : all_operators()) {
    CHECK(&declaration(decl.op) == &decl);
    CHECK(parse_op(decl.name) == decl.op);
    rows += decl.type_rows.size();
  }
  CHECK(all_operators().size() == 75);
  CHECK(rows == 389);
}

TEST_CASE("convolutions") {
  expect_faults(
      convolution(Op::conv2d, {1, 2, 2, 3}),
      {{"operand_count", [](OneOperator& o) { o.inputs.pop_back(); }},
       {"operand_rank",
        [](OneOperator& o) {
          o.inputs[0] = ones(fp32, {5, 5, 2});
        }},
       {"operand_shape",
        [](OneOperator& o) {
          o.inputs[1] = ones(fp32, {3, 3, 3, 1});
        }},
       {"operand_shape",
        [](OneOperator& o) {
          o.inputs[3] = row(fp32, {0, 0});
        }},
       {"operand_type", [](OneOperator& o) { o.attributes.acc_type = fp16; }},
       {"dimension_below_one",
        [](OneOperator& o) {
          o.outputs[0] = {fp32, {1, 0, 2, 3}};
        }},
       {"attribute_length", [](OneOperator& o) { o.attributes.stride = {2}; }},
       {"input_zero_point", [](OneOperator& o) { o.inputs[3] = row(fp32, {1}); }},
       {"weight_zero_point", [](OneOperator& o) { o.inputs[4] = row(fp32, {kNan}); }},
       {"negative_pad",
        [](OneOperator& o) {
          o.attributes.pad = {0, 0, 1, -1};
        }},
       {"stride_below_one", [](OneOperator& o) { o.attributes.stride[1] = 0; }},
       {"dilation_below_one", [](OneOperator& o) { o.attributes.dilation[0] = 0; }},
       {"inexact_output_size", [](OneOperator& o) { o.attributes.pad[0] = 1; }},
       {"wrong_output_size", [](OneOperator& o) { o.attributes.pad[0] = 2; }},
       {"output_shape",
        [](OneOperator& o) {
          o.outputs[0] = {fp32, {2, 2, 2, 3}};
        }},
       {"bias_size", [](OneOperator& o) { o.inputs[2] = ones(fp32, {2}); }},
       {"max_kernel", [](OneOperator& o) {
          o.attributes = {.pad = {5460, 0, 0, 0}, .stride = {2, 2}, .dilation = {2731, 1}, .acc_type = fp32};
        }}});
  expect_faults(convolution(Op::transpose_conv2d, {1, 11, 11, 3}),
                {{"crop_covers_kernel",
                  [](OneOperator& o) {
                    o.attributes.pad = {-3, 3, 0, 0};
                  }},
                 {"wrong_output_size", [](OneOperator& o) { o.attributes.pad[3] = -1; }}});
}

TEST_CASE("pools") {
  expect_faults({Op::avg_pool2d,
                 {ones(int16, {1, 2, 2, 1}), row(int16, {0}), row(int16, {0})},
                 {{int16, {1, 1, 1, 1}}},
                 {.kernel = {2, 2}, .pad = {0, 0, 0, 0}, .stride = {8192, 1}, .acc_type = int32}},
                {{"output_zero_point", [](OneOperator& o) { o.inputs[2] = row(int16, {1}); }},
                 {"kernel_below_one", [](OneOperator& o) { o.attributes.kernel[0] = 0; }},
                 {"pad_covers_kernel", [](OneOperator& o) { o.attributes.pad[3] = 2; }},
                 {"max_stride", [](OneOperator& o) { o.attributes.stride[0] = 8193; }},
                 {"accumulator_overflow", [](OneOperator& o) {
                    o.inputs[0] = filled(int16, {1, 257, 256, 1}, 32767);
                    o.attributes.kernel = {257, 256};
                  }}});
}

TEST_CASE("sums that overflow on the way, though not in the end") {
  CHECK(outcome(OneOperator{Op::reduce_sum, {row(int32, {INT32_MAX, 1, -5})}, {{int32, {1}}}}.run()) ==
        "accumulator_overflow");
  Tensor b = filled(int8, {1, 66052, 1}, 127);
  for (int64_t i = b.size() / 2; i < b.size(); ++i) b.set_integer(i, -128);
  OneOperator matmul{Op::matmul,
                     {filled(int8, {1, 1, 66052}, 127), b, row(int8, {-128}), row(int8, {-128})},
                     {{int32, {1, 1, 1}}}};
  CHECK(outcome(matmul.run()) == "accumulator_overflow");
  matmul.inputs[1].set_integer(0, -128);
  CHECK(same(matmul.values(), {33025.0 * 255 * 255}));
}

TEST_CASE("a bias that takes a sum out of range") {
  for (const auto& [in, out] : {std::pair(int8, int32), std::pair(int16, int48)}) {
    const auto top = static_cast<double>(range_of(out).max);
    OneOperator op{
        Op::conv2d,
        {ones(in, {1, 1, 1, 1}), ones(int8, {1, 1, 1, 1}), row(out, {top - 1}), row(in, {0}), row(int8, {0})},
        {{out, {1, 1, 1, 1}}},
        {.pad = {0, 0, 0, 0}, .stride = {1, 1}, .dilation = {1, 1}, .acc_type = out}};
    CHECK(same(op.values(), {top}));
    op.inputs[2] = row(out, {top});
    CHECK(outcome(op.run()) == "accumulator_overflow");
  }
}

TEST_CASE("axes, transforms and elementwise operators") {
  expect_faults(
      {Op::reduce_max, {ones(fp32, {2, 3})}, {{fp32, {1, 3}}}},
      {{"axis_out_of_range", [](OneOperator& o) { o.attributes.axis = 2; }},
       {"axis_out_of_range", [](OneOperator& o) { o.attributes.axis = -1; }},
       {"operand_rank", [](OneOperator& o) { o.outputs[0] = o.inputs[0] = ones(fp32, Shape(7, 1)); }},
       {"reduced_axis_not_one", [](OneOperator& o) { o.attributes.axis = 1; }},
       {"attribute_value", [](OneOperator& o) { o.attributes.nan_mode = NanMode{3}; }},
       {"output_rank", [](OneOperator& o) {
          o.outputs[0] = {fp32, {3}};
        }}});
  expect_faults({Op::rfft2d, {ones(fp32, {1, 2, 4})}, {{fp32, {1, 2, 3}}, {fp32, {1, 2, 3}}}},
                {{"not_power_of_two", [](OneOperator& o) {
                    o.inputs[0] = ones(fp32, {1, 2, 5});
                  }}});
  expect_faults(
      {Op::clamp,
       {ones(fp16, {2})},
       {{fp16, {2}}},
       {.min_val = encode_scalar(fp16, 0), .max_val = encode_scalar(fp16, 0)}},
      {{"clamp_bounds_order", [](OneOperator& o) { o.attributes.max_val = encode_scalar(fp16, -1); }},
       {"clamp_bound_nan", [](OneOperator& o) { o.attributes.min_val = encode_scalar(fp16, kNan); }},
       {"attribute_length", [](OneOperator& o) { o.attributes.min_val = {0}; }}});
  expect_faults({Op::intdiv, {row(int32, {INT32_MIN, 7}), row(int32, {1})}, {{int32, {2}}}},
                {{"broadcast_dimension", [](OneOperator& o) { o.inputs[1] = ones(int32, {3}); }},
                 {"division_by_zero", [](OneOperator& o) { o.inputs[1] = row(int32, {0}); }},
                 {"integer_overflow", [](OneOperator& o) { o.inputs[1] = row(int32, {-1}); }}});
  expect_faults({Op::abs, {ones(int32, {1})}, {{int32, {1}}}},
                {{"integer_overflow", [](OneOperator& o) { o.inputs[0] = row(int32, {INT32_MIN}); }},
                 {"max_rank", [](OneOperator& o) { o.outputs[0] = o.inputs[0] = ones(int32, Shape(7, 1)); }},
                 {"max_log2_size", [](OneOperator& o) {
                    o.outputs[0] = o.inputs[0] = {int32, {1 << 29}};
                  }}});
  expect_faults({Op::sub, {row(int32, {-1}), row(int32, {INT32_MAX})}, {{int32, {1}}}},
                {{"integer_overflow", [](OneOperator& o) { o.inputs[0] = row(int32, {-2}); }}});
  expect_faults({Op::mul, {ones(int8, {1}), ones(int8, {1}), row(int8, {0})}, {{int32, {1}}}},
                {{"mul_shift", [](OneOperator& o) { o.inputs[2] = row(int8, {1}); }}});
  expect_faults({Op::pow, {row(fp32, {0}), row(fp32, {2})}, {{fp32, {1}}}},
                {{"pow_domain", [](OneOperator& o) { o.inputs[0] = row(fp32, {-1}); }},
                 {"pow_domain", [](OneOperator& o) { o.inputs[1] = row(fp32, {0}); }},
                 {"pow_domain", [](OneOperator& o) { o.inputs[1] = row(fp32, {kInf}); }}});
  expect_faults({Op::table, {row(int16, {0}), filled(int16, {513}, -32768)}, {{int32, {1}}}},
                {{"table_size", [](OneOperator& o) { o.inputs[1] = ones(int16, {512}); }},
                 {"table_slope",
                  [](OneOperator& o) { (o.inputs[1] = filled(int16, {513}, -32768)).set_integer(257, 0); }}});
}

TEST_CASE("data movement") {
  expect_faults({Op::concat, {ones(int8, {2, 3}), ones(int8, {1, 3})}, {{int8, {3, 3}}}},
                {{"concat_empty", [](OneOperator& o) { o.inputs.clear(); }},
                 {"concat_rank", [](OneOperator& o) { o.inputs[1] = ones(int8, {3}); }},
                 {"concat_dimension",
                  [](OneOperator& o) {
                    o.inputs[1] = ones(int8, {1, 2});
                  }},
                 {"concat_sum", [](OneOperator& o) { o.inputs.pop_back(); }},
                 {"max_tensor_list_size", [](OneOperator& o) {
                    o.inputs.assign(65, ones(int8, {1, 3}));
                    o.outputs[0] = {int8, {65, 3}};
                  }}});
  expect_faults({Op::slice, {ones(int8, {4}), row(shape, {1}), row(shape, {3})}, {{int8, {3}}}},
                {{"slice_length",
                  [](OneOperator& o) {
                    o.inputs[1] = row(shape, {1, 0});
                  }},
                 {"slice_negative_start", [](OneOperator& o) { o.inputs[1] = row(shape, {-1}); }},
                 {"slice_empty", [](OneOperator& o) { o.inputs[2] = row(shape, {0}); }},
                 {"slice_past_end", [](OneOperator& o) { o.inputs[1] = row(shape, {9e18}); }}});
  expect_faults({Op::transpose, {ones(int8, {2, 3})}, {{int8, {3, 2}}}, {.perms = {1, 0}}},
                {{"element_count",
                  [](OneOperator& o) {
                    o.outputs[0] = {int8, {3, 3}};
                  }},
                 {"perms_out_of_range",
                  [](OneOperator& o) {
                    o.attributes.perms = {2, 0};
                  }},
                 {"perms_repeated", [](OneOperator& o) {
                    o.attributes.perms = {1, 1};
                  }}});
  expect_faults({Op::reshape, {ones(int8, {6}), row(shape, {-1, 2})}, {{int8, {3, 2}}}},
                {{"output_shape", [](OneOperator& o) {
                    o.inputs[1] = row(shape, {2, 3});
                  }}});
  expect_faults({Op::scatter,
                 {ones(int8, {1, 3, 1}), Tensor::of(int32, {1, 2}, {0, 2}), ones(int8, {1, 2, 1})},
                 {{int8, {1, 3, 1}}}},
                {{"index_out_of_range",
                  [](OneOperator& o) {
                    o.inputs[1] = Tensor::of(int32, {1, 2}, {0, -1});
                  }},
                 {"scatter_repeated_index", [](OneOperator& o) {
                    o.inputs[1] = ones(int32, {1, 2});
                  }}});
}

TEST_CASE("RESIZE") {
  expect_faults({Op::resize,
                 {ones(int8, {1, 1, 2, 1}), row(shape, {1, 1, 2, 1}), row(shape, {0, 0}), row(shape, {0, 0})},
                 {{int8, {1, 1, 3, 1}}},
                 {.mode = ResizeMode::nearest}},
                {{"operand_type", [](OneOperator& o) { o.attributes.mode = ResizeMode::bilinear; }},
                 {"resize_too_large",
                  [](OneOperator& o) {
                    o.outputs[0] = {int8, {1, 1, 16384, 1}};
                  }},
                 {"resize_scale_not_positive",
                  [](OneOperator& o) {
                    o.inputs[1] = row(shape, {1, 0, 2, 1});
                  }},
                 {"resize_numerator",
                  [](OneOperator& o) {
                    o.inputs[1] = row(shape, {2049, 2049, 2, 1});
                  }},
                 {"resize_downscale",
                  [](OneOperator& o) {
                    o.inputs[1] = row(shape, {1, 16, 2, 1});
                  }},
                 {"resize_offset",
                  [](OneOperator& o) {
                    o.inputs[2] = row(shape, {0, -3});
                  }},
                 {"resize_border",
                  [](OneOperator& o) {
                    o.inputs[3] = row(shape, {0, 2});
                  }},
                 {"max_scale", [](OneOperator& o) {
                    o.inputs[1] = row(shape, {257, 1, 2, 1});
                  }}});
}

TEST_CASE("RESCALE") {
  const auto broken_by = [](DType in, DType out, bool input_unsigned, bool output_unsigned,
                            double input_zp = 0, double output_zp = 0) {
    OneOperator op = rescale(row(in, {1}), out, 1 << 30, 30, input_zp, output_zp);
    op.attributes.input_unsigned = input_unsigned;
    op.attributes.output_unsigned = output_unsigned;
    return outcome(op.run());
  };
  CHECK(broken_by(int16, int8, false, false, 1) == "input_zero_point");
  CHECK(broken_by(int8, int32, false, false, 0, 1) == "output_zero_point");
  CHECK(broken_by(int16, int8, true, false, 1) == "uint16_input_zero_point");
  CHECK(broken_by(int8, int16, false, true, 0, 1) == "uint16_output_zero_point");
  CHECK(broken_by(int48, int8, false, false) == "scale32_with_int48");
  CHECK(broken_by(int8, int8, true, true) == "both_unsigned");
  CHECK(broken_by(int8, int32, true, false) == "unsigned_input_wide_output");
  CHECK(broken_by(int32, int8, false, true) == "wide_input_unsigned_output");
  CHECK(broken_by(int32, int8, true, false) == "wide_input_unsigned");
  CHECK(broken_by(int8, int32, false, true) == "wide_output_unsigned");
  expect_faults(rescale(Tensor::of(int32, {}, {-512}), int32, 1 << 30, 10),
                {{"per_channel_rank_zero", [](OneOperator& o) { o.attributes.per_channel = true; }},
                 {"double_round_without_scale32",
                  [](OneOperator& o) { o.attributes = {.rounding_mode = RoundingMode::double_round}; }},
                 {"negative_multiplier", [](OneOperator& o) { o.inputs[1] = row(int32, {-1}); }},
                 {"scale_shift", [](OneOperator& o) { o.inputs[2] = row(int8, {63}); }},
                 {"scale_input_range", [](OneOperator& o) { o.inputs[0] = Tensor::of(int32, {}, {512}); }},
                 {"integer_overflow", [](OneOperator& o) {
                    o.attributes.scale32 = false;
                    o.inputs[0] = Tensor::of(int32, {}, {1 << 30});
                    o.inputs[1] = row(int16, {2048});
                  }}});
}

TEST_CASE("types that the 1.1 draft adds are illegal in 1.0, and legal in 1.1") {
  const auto status = [](DType from, int minor) {
    Graph graph = OneOperator{Op::cast, {ones(from, {1})}, {{boolean, {1}}}}.graph();
    graph.version.minor = minor;
    return ModelRunner::load(graph).verdict().status;
  };
  CHECK(status(fp32, 0) == Status::error);
  CHECK(status(fp32, 1) == Status::valid);
  CHECK(status(fp16, 2) == Status::failure);
  CHECK(status(fp16, 1) == Status::error);
}

TEST_CASE("profiles and extensions") {
  OneOperator op = rescale(row(int32, {1}), int8, 1 << 30, 30);
  CHECK(outcome(op.run({.features = feature::kProInt})) == "valid");
  CHECK(outcome(op.run({.features = feature::kProFp})) == "outside_profile");
  op.attributes.rounding_mode = RoundingMode::double_round;
  CHECK(outcome(op.run({.features = feature::kProInt})) == "outside_profile");
  CHECK(outcome(op.run({.features = feature::kProInt | feature::kDoubleRound})) == "valid");
}

}  // namespace
}  // namespace tosakit::test
