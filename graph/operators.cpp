// The declaration of every operator of TOSA 1.0.
#include "graph/declaring.h"
#include "graph/operator_checks.h"
#include "graph/type_rows.h"

namespace tosakit {
namespace {

using namespace declaring;

constexpr AttributeDecl kKernel{"kernel", &A::kernel, 2};
constexpr AttributeDecl kStride{"stride", &A::stride, 2};
constexpr AttributeDecl kPad{"pad", &A::pad, 4};
constexpr AttributeList kAxisOnly = {kAxis};
constexpr AttributeList kNanModeOnly = {kNanMode};
constexpr AttributeList kAxisAndNanMode = {kAxis, kNanMode};
constexpr AttributeList kRoundOnly = {{"round", &A::round}};
constexpr AttributeList kConv2dAttributes = {
    kPad, kStride, {"dilation", &A::dilation, 2}, kLocalBound, kAccType};

constexpr TypeColumnNames kConvColumns = {"in_t", "weight_t", "out_t", "acc_t"};

constexpr OperandList kInput = {{"input", kT0}};
constexpr OperandList kInput1 = {{"input1", kT0}};
constexpr OperandList kTwoInputs = {{"input1", kT0}, {"input2", kT0}};
constexpr OperandList kInputWithAxes = {{"input", kT0, kHasAxes}};
constexpr OperandList kOutput = {{"output", kT0}};
constexpr OperandList kOutputOfT1 = {{"output", kT1}};
constexpr OperandList kOutputWithAxes = {{"output", kT0, kHasAxes}};
constexpr OperandList kFftOutputs = {{"output_real", kT0, rank(3)}, {"output_imag", kT0, rank(3)}};
constexpr OperandList kConv2dInputs = {{"input", kT0, rank(4)},
                                       {"weight", kT1, rank(4)},
                                       {"bias", kT2, rank(1)},
                                       scalar("input_zp", kT0),
                                       scalar("weight_zp", kT1)};
constexpr OperandList kConv2dOutput = {{"output", kT2, rank(4)}};

constexpr Rules kConvRules = {operand_shape,     output_shape,     input_zero_point,     weight_zero_point,
                              negative_pad,      stride_below_one, dilation_below_one,   inexact_output_size,
                              wrong_output_size, bias_size,        accumulator_overflow, max_kernel,
                              max_stride};
constexpr Rules kSameShapeRules = {output_rank, output_shape};
constexpr Rules kAbsRules = {output_rank, output_shape, integer_overflow};
constexpr Rules kBroadcastRules = {broadcast_rank, broadcast_dimension, output_rank, output_shape};
constexpr Rules kAdditionRules = {broadcast_rank, broadcast_dimension, output_rank, output_shape,
                                  integer_overflow};
constexpr Rules kShiftRules = {broadcast_rank, broadcast_dimension, output_rank, output_shape,
                               shift_out_of_range};
constexpr Rules kDivisionRules = {broadcast_rank, broadcast_dimension, output_rank,
                                  output_shape,   division_by_zero,    integer_overflow};
constexpr Rules kPowRules = {broadcast_rank, broadcast_dimension, output_rank, output_shape, pow_domain};
constexpr Rules kReduceRules = {axis_out_of_range, reduced_axis_not_one, output_rank, output_shape};
constexpr Rules kReduceSumRules = {axis_out_of_range, reduced_axis_not_one, output_rank, output_shape,
                                   accumulator_overflow};

constexpr rows::Rows kIntdivRows = {{rows::kEither, {DType::int32}}};
constexpr rows::Rows kClzRows = {rows::kInt32Row};

constexpr OpDecl activation(Op op, std::string_view name) {
  return {op, name,     Family::activation, kInput,           kOutput,
          {}, kOneType, rows::kFloats,      check_same_shape, kSameShapeRules};
}

constexpr OpDecl unary(Op op, std::string_view name, rows::Rows types, Rules rules = kSameShapeRules) {
  return {op,       name,  Family::elementwise_unary, kInput1, kOutput, {},
          kOneType, types, check_same_shape,          rules};
}

constexpr OpDecl binary(Op op, std::string_view name, rows::Rows types, Rules rules = kBroadcastRules,
                        AttributeList attributes = {}) {
  return {op,         name,    Family::elementwise_binary,
          kTwoInputs, kOutput, attributes,
          kOneType,   types,   check_broadcast,
          rules};
}

constexpr OpDecl comparison(Op op, std::string_view name) {
  return {op, name,      Family::comparison, kTwoInputs,      kOutputOfT1,
          {}, kInAndOut, rows::kComparison,  check_broadcast, kBroadcastRules};
}

constexpr OpDecl reduction(Op op, std::string_view name, rows::Rows types,
                           AttributeList attributes = kAxisOnly, TypeColumnNames columns = kOneType,
                           Rules rules = kReduceRules) {
  return {op,      name,  Family::reduction, kInputWithAxes, kOutputWithAxes, attributes,
          columns, types, check_reduce,      rules};
}

// clang-format off
constexpr OpDecl kOperators[] = {
    {Op::argmax, "ARGMAX", Family::tensor,
     kInputWithAxes, kOutputOfT1, kAxisAndNanMode, kInAndOut, rows::kArgmax,
     check_argmax, {axis_out_of_range, output_rank, output_shape}},
    {Op::avg_pool2d, "AVG_POOL2D", Family::tensor,
     {{"input", kT0, rank(4)}, scalar("input_zp", kT0), scalar("output_zp", kT0)}, {{"output", kT0, rank(4)}},
     {kKernel, kStride, kPad, kAccType}, kWithAccumulator, rows::kAvgPool,
     check_avg_pool, {output_shape, input_zero_point, output_zero_point, kernel_below_one, stride_below_one,
                      negative_pad, pad_covers_kernel, inexact_output_size, wrong_output_size,
                      accumulator_overflow, max_kernel, max_stride}},
    {Op::conv2d, "CONV2D", Family::tensor,
     kConv2dInputs, kConv2dOutput, kConv2dAttributes, kConvColumns, rows::kConvolution,
     check_convolution, kConvRules},
    {Op::conv3d, "CONV3D", Family::tensor,
     {{"input", kT0, rank(5)}, {"weight", kT1, rank(5)}, {"bias", kT2, rank(1)}, scalar("input_zp", kT0),
      scalar("weight_zp", kT1)},
     {{"output", kT2, rank(5)}},
     {{"pad", &A::pad, 6}, {"stride", &A::stride, 3}, {"dilation", &A::dilation, 3}, kLocalBound, kAccType},
     kConvColumns, rows::kConvolution, check_convolution, kConvRules},
    {Op::depthwise_conv2d, "DEPTHWISE_CONV2D", Family::tensor,
     kConv2dInputs, kConv2dOutput, kConv2dAttributes, kConvColumns, rows::kConvolution,
     check_convolution, kConvRules},
    {Op::fft2d, "FFT2D", Family::tensor,
     {{"input_real", kT0, rank(3)}, {"input_imag", kT0, rank(3)}}, kFftOutputs,
     {{"inverse", &A::inverse}, kLocalBound}, kOneType, rows::kFft,
     check_fft, {operand_shape, output_shape, not_power_of_two, max_kernel}},
    {Op::matmul, "MATMUL", Family::tensor,
     {{"A", kT0, rank(3)}, {"B", kT0, rank(3)}, scalar("A_zp", kT0), scalar("B_zp", kT0)},
     {{"output", kT1, rank(3)}}, {}, kInAndOut, rows::kMatmul,
     check_matmul, {operand_shape, output_shape, input_zero_point, accumulator_overflow}},
    {Op::max_pool2d, "MAX_POOL2D", Family::tensor,
     {{"input", kT0, rank(4)}}, {{"output", kT0, rank(4)}},
     {kKernel, kStride, kPad, kNanMode}, kOneType, rows::kMaxPool,
     check_pool, {output_shape, kernel_below_one, stride_below_one, negative_pad, pad_covers_kernel,
                  inexact_output_size, wrong_output_size, max_kernel, max_stride}},
    {Op::rfft2d, "RFFT2D", Family::tensor,
     {{"input_real", kT0, rank(3)}}, kFftOutputs, {kLocalBound}, kOneType, rows::kFft,
     check_fft, {output_shape, not_power_of_two, max_kernel}},
    {Op::transpose_conv2d, "TRANSPOSE_CONV2D", Family::tensor,
     kConv2dInputs, kConv2dOutput, {{"out_pad", &A::pad, 4}, kStride, kLocalBound, kAccType},
     kConvColumns, rows::kConvolution,
     check_convolution, {operand_shape, output_shape, input_zero_point, weight_zero_point, crop_covers_kernel,
                         stride_below_one, wrong_output_size, bias_size, accumulator_overflow, max_kernel,
                         max_stride}},

    {Op::clamp, "CLAMP", Family::activation,
     kInput, kOutput, {{"min_val", &A::min_val}, {"max_val", &A::max_val}, kNanMode}, kOneType, rows::kClamp,
     check_clamp, {attribute_length, output_rank, output_shape, clamp_bounds_order, clamp_bound_nan}},
    activation(Op::erf, "ERF"),
    activation(Op::sigmoid, "SIGMOID"),
    activation(Op::tanh, "TANH"),

    binary(Op::add, "ADD", rows::kAddition, kAdditionRules),
    binary(Op::arithmetic_right_shift, "ARITHMETIC_RIGHT_SHIFT", rows::kIntegers, kShiftRules, kRoundOnly),
    binary(Op::bitwise_and, "BITWISE_AND", rows::kIntegers),
    binary(Op::bitwise_or, "BITWISE_OR", rows::kIntegers),
    binary(Op::bitwise_xor, "BITWISE_XOR", rows::kIntegers),
    binary(Op::intdiv, "INTDIV", kIntdivRows, kDivisionRules),
    binary(Op::logical_and, "LOGICAL_AND", rows::kBool),
    binary(Op::logical_left_shift, "LOGICAL_LEFT_SHIFT", rows::kLogicalShift, kShiftRules),
    binary(Op::logical_right_shift, "LOGICAL_RIGHT_SHIFT", rows::kLogicalShift, kShiftRules),
    binary(Op::logical_or, "LOGICAL_OR", rows::kBool),
    binary(Op::logical_xor, "LOGICAL_XOR", rows::kBool),
    binary(Op::maximum, "MAXIMUM", rows::kInt32AndFloats, kBroadcastRules, kNanModeOnly),
    binary(Op::minimum, "MINIMUM", rows::kInt32AndFloats, kBroadcastRules, kNanModeOnly),
    {Op::mul, "MUL", Family::elementwise_binary,
     {{"input1", kT0}, {"input2", kT0}, scalar("shift", kInt8Type)}, kOutputOfT1, {}, kInAndOut, rows::kMul,
     check_mul, {broadcast_rank, broadcast_dimension, output_rank, output_shape, mul_shift, integer_overflow}},
    binary(Op::pow, "POW", rows::kFloats, kPowRules),
    binary(Op::sub, "SUB", rows::kAddition, kAdditionRules),
    {Op::table, "TABLE", Family::elementwise_binary,
     {{"input1", kT0}, vector("table", kT1)}, {{"output", kT2}}, {}, {"in_t", "table_t", "out_t"}, rows::kTable,
     check_table, {output_rank, output_shape, table_size, table_slope}},

    unary(Op::abs, "ABS", rows::kInt32AndFloats, kAbsRules),
    unary(Op::bitwise_not, "BITWISE_NOT", rows::kIntegers),
    unary(Op::ceil, "CEIL", rows::kFloats),
    unary(Op::clz, "CLZ", kClzRows),
    unary(Op::cos, "COS", rows::kFloats),
    unary(Op::exp, "EXP", rows::kFloats),
    unary(Op::floor, "FLOOR", rows::kFloats),
    unary(Op::log, "LOG", rows::kFloats),
    unary(Op::logical_not, "LOGICAL_NOT", rows::kBool),
    {Op::negate, "NEGATE", Family::elementwise_unary,
     {{"input1", kT0}, scalar("input1_zp", kT0), scalar("output_zp", kT0)}, kOutput, {},
     kWithAccumulator, rows::kNegate,
     check_negate, {output_rank, output_shape, input_zero_point, output_zero_point, integer_overflow}},
    unary(Op::reciprocal, "RECIPROCAL", rows::kFloats),
    unary(Op::rsqrt, "RSQRT", rows::kFloats),
    unary(Op::sin, "SIN", rows::kFloats),

    {Op::select, "SELECT", Family::elementwise_ternary,
     {{"input1", kBoolType}, {"input2", kT0}, {"input3", kT0}}, kOutput, {}, kOneType, rows::kSelect,
     check_broadcast, kBroadcastRules},

    comparison(Op::equal, "EQUAL"),
    comparison(Op::greater, "GREATER"),
    comparison(Op::greater_equal, "GREATER_EQUAL"),

    reduction(Op::reduce_all, "REDUCE_ALL", rows::kBool),
    reduction(Op::reduce_any, "REDUCE_ANY", rows::kBool),
    reduction(Op::reduce_max, "REDUCE_MAX", rows::kIntegersAndFloats, kAxisAndNanMode),
    reduction(Op::reduce_min, "REDUCE_MIN", rows::kIntegersAndFloats, kAxisAndNanMode),
    reduction(Op::reduce_product, "REDUCE_PRODUCT", rows::kFloats),
    reduction(Op::reduce_sum, "REDUCE_SUM", rows::kReduceSum, kAxisOnly, kWithAccumulator, kReduceSumRules),

    {Op::concat, "CONCAT", Family::data_layout,
     {{"input1", kT0, kHasAxes, OperandKind::list}}, kOutputWithAxes, kAxisOnly, kOneType, rows::kConcat,
     check_concat, {concat_empty, axis_out_of_range, concat_rank, concat_dimension, concat_sum, output_rank,
                    output_shape}},
    {Op::pad, "PAD", Family::data_layout,
     {{"input1", kT0, kHasAxes}, shape("padding"), scalar("pad_const", kT0)}, kOutputWithAxes, {},
     kOneType, rows::kLayout, check_pad, {operand_shape, negative_pad, output_rank, output_shape}},
    {Op::reshape, "RESHAPE", Family::data_layout,
     {{"input1", kT0}, shape("shape")}, kOutput, {}, kOneType, rows::kLayout,
     check_reshape, {Rule::element_count, output_rank, output_shape}},
    {Op::reverse, "REVERSE", Family::data_layout,
     {{"input1", kT0, kHasAxes}}, kOutputWithAxes, kAxisOnly, kOneType, rows::kLayout,
     check_reverse, {axis_out_of_range, output_rank, output_shape}},
    {Op::slice, "SLICE", Family::data_layout,
     {{"input1", kT0, kHasAxes}, shape("start"), shape("size")}, kOutputWithAxes, {}, kOneType, rows::kLayout,
     check_slice, {slice_length, slice_negative_start, slice_empty, slice_past_end, output_rank, output_shape}},
    {Op::tile, "TILE", Family::data_layout,
     {{"input1", kT0, kHasAxes}, shape("multiples")}, kOutputWithAxes, {}, kOneType, rows::kLayout,
     check_tile, {operand_shape, output_rank, output_shape}},
    {Op::transpose, "TRANSPOSE", Family::data_layout,
     {{"input1", kT0, kHasAxes}}, kOutputWithAxes, {{"perms", &A::perms}}, kOneType, rows::kLayout,
     check_transpose, {attribute_length, Rule::element_count, perms_out_of_range, perms_repeated, output_rank,
                       output_shape}},

    {Op::gather, "GATHER", Family::scatter_gather,
     {{"values", kT0, rank(3)}, {"indices", kT1, rank(2)}}, {{"output", kT0, rank(3)}}, {},
     {"in_out_t", "index_t"}, rows::kIndexed, check_gather, {operand_shape, output_shape, index_out_of_range}},
    {Op::scatter, "SCATTER", Family::scatter_gather,
     {{"values_in", kT0, rank(3)}, {"indices", kT1, rank(2)}, {"input", kT0, rank(3)}},
     {{"values_out", kT0, rank(3)}}, {}, {"in_out_t", "index_t"}, rows::kIndexed,
     check_scatter, {operand_shape, output_shape, index_out_of_range, scatter_repeated_index}},

    {Op::resize, "RESIZE", Family::image,
     {{"input", kT0, rank(4)}, shape("scale"), shape("offset"), shape("border")}, {{"output", kT1, rank(4)}},
     {{"mode", &A::mode}}, {"in_t", "out_t", "resize_t"}, rows::kResize,
     check_resize, {attribute_value, operand_shape, output_shape, resize_too_large, resize_scale_not_positive,
                    resize_numerator, resize_downscale, resize_offset, resize_border, inexact_output_size,
                    wrong_output_size, max_scale}},

    {Op::cast, "CAST", Family::type_conversion,
     kInput, kOutputOfT1, {}, kInAndOut, rows::kCast, check_same_shape, {output_rank, output_shape, cast_nan}},
    {Op::rescale, "RESCALE", Family::type_conversion,
     {{"input", kT0}, vector("multiplier", kAnyType), vector("shift", kInt8Type), scalar("input_zp", kT0),
      scalar("output_zp", kT1)},
     kOutputOfT1,
     {{"scale32", &A::scale32}, {"rounding_mode", &A::rounding_mode}, {"per_channel", &A::per_channel},
      {"input_unsigned", &A::input_unsigned}, {"output_unsigned", &A::output_unsigned}},
     kInAndOut, rows::kRescale,
     check_rescale, {attribute_value, output_rank, output_shape, input_zero_point, output_zero_point,
                     uint16_input_zero_point, uint16_output_zero_point, scale32_with_int48,
                     double_round_without_scale32, both_unsigned, unsigned_input_wide_output,
                     wide_input_unsigned_output, wide_input_unsigned, wide_output_unsigned,
                     per_channel_rank_zero, negative_multiplier, scale_shift, scale_input_range,
                     integer_overflow}},

    {Op::constant, "CONST", Family::data_node,
     {}, kOutput, {}, {"out_t"}, rows::kDataNode, check_constant, {constant_data}},
    {Op::identity, "IDENTITY", Family::data_node,
     kInput1, kOutput, {}, kOneType, rows::kDataNode, check_same_shape, kSameShapeRules},

    {Op::custom, "CUSTOM", Family::custom,
     {list("input_list")}, {list("output_list")},
     {{"operator_name", &A::operator_name}, {"domain_name", &A::domain_name},
      {"implementation_attrs", &A::implementation_attrs}},
     {}, rows::kUntyped, nullptr, {}},

    {Op::cond_if, "COND_IF", Family::control_flow,
     {{"condition", kAnyType}, list("input_list")}, {list("output_list")},
     {{"then_graph", &A::then_graph}, {"else_graph", &A::else_graph}}, {}, rows::kControlFlow,
     check_cond_if, {nesting_too_deep, block_inputs, block_outputs, condition_size, condition_type}},
    {Op::while_loop, "WHILE_LOOP", Family::control_flow,
     {list("input_list")}, {list("output_list")},
     {{"cond_graph", &A::cond_graph}, {"body_graph", &A::body_graph}}, {}, rows::kControlFlow,
     check_while_loop, {nesting_too_deep, loop_outputs, block_inputs, block_outputs, condition_size,
                        condition_type}},

    // A file has no attributes for these three. The variable is a variable tensor among the operands.
    {Op::variable, "VARIABLE", Family::variable,
     {}, {{"variable", kT0}}, {}, {"in_t"}, rows::kVariable,
     check_variable, {variable_undeclared, variable_declared_twice}},
    {Op::variable_write, "VARIABLE_WRITE", Family::variable,
     kInput1, {{"variable", kAnyType}}, {}, {"in_t"}, rows::kVariable,
     check_variable, {variable_undeclared, variable_mismatch}},
    {Op::variable_read, "VARIABLE_READ", Family::variable,
     {{"variable", kAnyType}}, {{"output1", kT0}}, {}, {"out_t"}, rows::kVariable,
     check_variable, {variable_undeclared, variable_mismatch, variable_unwritten}},

    {Op::const_shape, "CONST_SHAPE", Family::shape,
     {}, {{"output", kShapeType, rank(1)}}, {}, {}, rows::kUntyped, check_constant, {constant_data}},
};
// clang-format on

}  // namespace

std::span<const OpDecl> all_operators(Edition edition) {
  return edition == Edition::v1_0 ? kOperators : draft_operators();
}

}  // namespace tosakit
