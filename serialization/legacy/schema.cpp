#include "serialization/legacy/schema.h"

namespace tosakit::legacy {

std::span<const std::string_view> type_names() {
  static constexpr std::string_view kNames[] = {"UNKNOWN", "BOOL", "UINT8",  "INT4", "INT8", "INT16", "INT32",
                                                "INT48",   "FP32", "UINT16", "FP16", "BF16", "SHAPE"};
  return kNames;
}

std::span<const std::string_view> operator_names() {
  // clang-format off
  static constexpr std::string_view kNames[] = {
      "UNKNOWN", "ARGMAX", "AVG_POOL2D", "CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "FULLY_CONNECTED",
      "MATMUL", "MAX_POOL2D", "TRANSPOSE_CONV2D", "CLAMP", "RESERVED", "SIGMOID", "TANH", "ADD",
      "ARITHMETIC_RIGHT_SHIFT", "BITWISE_AND", "BITWISE_OR", "BITWISE_XOR", "INTDIV", "LOGICAL_AND",
      "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "LOGICAL_OR", "LOGICAL_XOR", "MAXIMUM", "MINIMUM", "MUL",
      "POW", "SUB", "TABLE", "ABS", "BITWISE_NOT", "CEIL", "CLZ", "EXP", "FLOOR", "LOG", "LOGICAL_NOT",
      "NEGATE", "RECIPROCAL", "RSQRT", "SELECT", "EQUAL", "GREATER", "GREATER_EQUAL", "REDUCE_ANY",
      "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT", "REDUCE_SUM", "CONCAT", "PAD", "RESHAPE",
      "REVERSE", "SLICE", "TILE", "TRANSPOSE", "GATHER", "SCATTER", "RESIZE", "CAST", "RESCALE", "CONST",
      "IDENTITY", "CUSTOM", "COND_IF", "WHILE_LOOP", "FFT2D", "RFFT2D", "ERF", "DIM"};
  // clang-format on
  return kNames;
}

std::span<const AttributeTable> attribute_tables() {
  static constexpr AttributeTable kTables[] = {
      {"Pool",
       "pad: [int]; kernel: [int]; stride: [int]; input_zp: int; output_zp: int; accum_dtype: Type; "},
      {"Conv",
       "pad: [int]; stride: [int]; dilation: [int]; input_zp: int; weight_zp: int; local_bound: bool; "},
      {"TransposeConv",
       "out_pad: [int]; stride: [int]; output_shape: [int]; input_zp: int; weight_zp: int; local_bound: "
       "bool; "},
      {"Pad", "padding: [int]; pad_const_int: int; pad_const_fp: [ubyte]; "},
      {"Axis", "axis: int; "},
      {"Reshape", "new_shape: [int]; "},
      {"Slice", "start: [int]; size: [int]; "},
      {"Tile", "multiples: [int]; "},
      {"Resize", "scale: [short]; offset: [short]; border: [short]; mode: ResizeMode; "},
      {"Clamp", "min_int: int; max_int: int; min_fp: [ubyte]; max_fp: [ubyte]; "},
      {"Rescale",
       "input_zp: int; output_zp: int; multiplier: [int]; shift: [int]; scale32: bool; double_round: bool; "
       "per_channel: bool; input_unsigned: bool; output_unsigned: bool; "},
      {"Mul", "shift: int; "},
      {"ArithmeticRightShift", "round: bool; "},
      {"CondIf", "then_branch: string; else_branch: string; "},
      {"WhileLoop", "cond_branch: string; body_branch: string; "},
      {"Transpose", "perms: [int]; "},
      {"Table", "table: [short]; "},
      {"MatMul", "a_zp: int; b_zp: int; "},
      {"FullyConnected", "input_zp: int; weight_zp: int; "},
      {"Negate", "input1_zp: int; output_zp: int; "},
      // 0.80.1 renamed the first two fields. Only JSON shows that, so it may use the last two in their place.
      {"Custom",
       "operator_name: string; domain_name: string; implementation_attrs: [ubyte]; identifier: string; "
       "config: string; "},
      {"FFT", "inverse: bool; local_bound: bool; "},
      {"RFFT", "local_bound: bool; "},
  };
  return kTables;
}

}  // namespace tosakit::legacy
