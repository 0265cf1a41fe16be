// The 1.1 draft: what it adds to 1.0's declarations, and its own operators. Many of its type rows are
// products of sets, so the table is built when it is first needed.
#include <algorithm>
#include <deque>
#include <vector>

#include "graph/declaring.h"
#include "graph/operator_checks.h"
#include "graph/type_rows.h"

namespace tosakit::declaring {
namespace {

using enum DType;
using Types = std::vector<DType>;
using Columns = std::array<DType, 4>;

Types operator+(Types first, const Types& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Features features_for(DType type) {
  switch (type) {
    case fp16:
    case fp32: return feature::kProFp;
    case int64: return feature::kInt64;
    case bf16: return feature::kBf16;
    case fp8e4m3: return feature::kFp8E4M3;
    case fp8e5m2: return feature::kFp8E5M2;
    case fp8ue8m0: return feature::kMxCommon;
    case fp4e2m1: return feature::kMxFp4E2M1;
    case fp6e2m3: return feature::kMxFp6E2M3;
    case fp6e3m2: return feature::kMxFp6E3M2;
    case mxint8: return feature::kMxInt8;
    case scaled_fp8e4m3: return feature::kMxCommon | feature::kMxFp8E4M3;
    case scaled_fp8e5m2: return feature::kMxCommon | feature::kMxFp8E5M2;
    default: return is_block_scaled(type) ? feature::kMxCommon | features_for(value_type(type)) : 0;
  }
}

// A declaration that is being given type rows.
class Entry {
 public:
  explicit Entry(OpDecl& declared)
      : decl(declared), rows_(declared.type_rows.begin(), declared.type_rows.end()) {}

  // A row needs the extensions of its types, and `also`. If that is nothing, either profile will do.
  Entry& row(const Columns& types, Features also = 0) {
    for (const DType type : types) also |= features_for(type);
    return exact_row(also != 0 ? Support{also} : rows::kEither, types);
  }

  Entry& exact_row(Support support, const Columns& types) {
    if (std::ranges::count(rows_, types, &TypeRow::types) == 0) rows_.push_back({support, types});
    decl.type_rows = rows_;
    return *this;
  }

  // Every combination.
  Entry& rows(const Types& first, const Types& second = {unknown}, const Types& third = {unknown},
              const Types& fourth = {unknown}) {
    for (const DType a : first) {
      for (const DType b : second) {
        for (const DType c : third) {
          for (const DType d : fourth) row({a, b, c, d});
        }
      }
    }
    return *this;
  }

  void allow_in_both_profiles() {
    for (TypeRow& row : rows_) {
      if (row.support.all_of == feature::kProInt) row.support = rows::kEither;
    }
    decl.type_rows = rows_;
  }

  OpDecl& decl;

 private:
  std::vector<TypeRow> rows_;
};

constexpr TypeRef kInt32Type{.fixed = int32};
constexpr TypeRef kScaleType{.fixed = fp8ue8m0};
constexpr TypeRef kFp32Type{.fixed = fp32};
constexpr RankRange kMatrices{2};
constexpr AttributeList kBlockSizeOnly = {{"block_size", &A::block_size}};
constexpr OperandList kShapeOutput = {{"output", kShapeType, rank(1)}};
constexpr TypeRow kShapeRows[] = {{{feature::kShape}}};

class DraftTable {
 public:
  DraftTable() {
    operators_.resize(static_cast<size_t>(Op::argmin));
    std::ranges::copy(all_operators(Edition::v1_0), operators_.begin());
    for (OpDecl& decl : operators_) entries_.emplace_back(decl);
    extend_with_int64();
    extend_data_movement();
    extend_dot_products();
    extend_cast();
    add_argmin_and_pools();
    add_row_gathers();
    add_separate_scales();
    add_shape_operators();
  }

  [[nodiscard]] std::span<const OpDecl> operators() const { return operators_; }

 private:
  Entry& of(Op op) { return entries_[static_cast<size_t>(op) - 1]; }
  Entry& add(const OpDecl& decl) {
    of(decl.op).decl = decl;
    return of(decl.op);
  }
  // An operator that is like another, and has no rows yet.
  Entry& add_like(Op model, Op op, std::string_view name) {
    OpDecl decl = of(model).decl;
    decl.op = op;
    decl.name = name;
    return add(decl);
  }
  Entry& add_unscaled_form(Op op, const OperandList& inputs, const OperandDecl& output) {
    OpDecl& form = unscaled_forms_.emplace_back(of(op).decl);
    form.inputs = inputs;
    form.outputs = {output};
    form.type_rows = {};
    of(op).decl.unscaled = &form;
    return entries_.emplace_back(form);
  }

  void extend_with_int64() {
    for (const Op op :
         {Op::add, Op::arithmetic_right_shift, Op::bitwise_and, Op::bitwise_or, Op::bitwise_xor, Op::intdiv,
          Op::logical_left_shift, Op::logical_right_shift, Op::maximum, Op::minimum, Op::sub, Op::abs,
          Op::bitwise_not, Op::clz, Op::select, Op::reduce_max, Op::reduce_min, Op::pad})
      of(op).row({int64});
    for (const Op op : {Op::mul, Op::negate, Op::reduce_sum}) of(op).row({int64, int64});
    for (const Op op : {Op::equal, Op::greater, Op::greater_equal}) of(op).row({int64, boolean});
    of(Op::argmax).rows(integers_ + floats_, {int64});
  }

  void extend_data_movement() {
    for (const Op op : {Op::concat, Op::reshape, Op::reverse, Op::slice, Op::tile, Op::transpose,
                        Op::identity, Op::constant})
      of(op).rows(Types{int64} + scaled_);
    of(Op::constant).rows(mx_elements_);
    for (const Op op : {Op::slice, Op::transpose}) of(op).decl.rules.push_back(split_block);
    for (const Op op : {Op::gather, Op::scatter}) {
      of(op).allow_in_both_profiles();
      add_indexed_rows(of(op), scaled_).rows({boolean}, {int32, int64});
    }
    for (const DType type : Types{fp8e4m3, fp8e5m2} + scaled_) of(Op::resize).row({type, type, fp32});
  }

  // 64-bit values have only 64-bit indices.
  Entry& add_indexed_rows(Entry& entry, const Types& more) const {
    return entry.rows(Types{int8, int16, int32} + floats_ + more, {int32, int64}).row({int64, int64});
  }

  void extend_dot_products() {
    const Types narrow = Types{fp8e4m3, fp8e5m2, fp16, bf16} + scaled_;
    const Types any = narrow + Types{fp32};
    for (const Op op : {Op::conv2d, Op::conv3d, Op::transpose_conv2d}) {
      for (const DType output : {fp16, bf16}) {
        const Types factors = Types{fp8e4m3, fp8e5m2, output} + scaled_;
        of(op).rows(factors, factors, {output}, {output, fp32});
      }
      of(op).rows(any, any, {fp32}, {fp32});
    }
    of(Op::depthwise_conv2d).row({fp8e4m3, fp8e4m3, fp32, fp32}).row({fp8e5m2, fp8e5m2, fp32, fp32});

    // Each matrix now has a type of its own, and any number of batch axes.
    OpDecl& matmul = of(Op::matmul).decl;
    matmul.inputs = {{"A", kT0, kMatrices}, {"B", kT1, kMatrices}, scalar("A_zp", kT0), scalar("B_zp", kT1)};
    matmul.outputs = {{"output", kT2, kMatrices}};
    matmul.type_columns = {"A_t", "B_t", "out_t"};
    matmul.check = check_batched_matmul;
    matmul.rules.push_back(broadcast_dimension);
    matmul.rules.push_back(output_rank);
    matmul.type_rows = {};
    Entry& products = entries_.emplace_back(matmul);
    for (const TypeRow& row : rows::kMatmul)
      products.exact_row(row.support, {row.types[0], row.types[0], row.types[1]});
    products.rows({fp8e4m3, fp8e5m2}, {fp8e4m3, fp8e5m2}, {fp16, fp32});

    Entry& transposed = add_like(Op::matmul, Op::matmul_t, "MATMUL_T");
    transposed.row({int8, int8, int32}, feature::kProInt).row({int16, int16, int48}, feature::kInt16);
    for (const DType a : narrow) {
      for (const DType b : narrow) transposed.row({a, b, a == fp16 && b == fp16 ? fp16 : bf16});
    }
    transposed.rows(any, any, {fp32});
  }

  void extend_cast() {
    Entry& cast = of(Op::cast).rows({boolean, int32}, {int64}).rows({int64}, {boolean, int32});
    cast.row({boolean, fp32}).row({fp32, boolean}).rows(floats_, scaled_).rows(scaled_, floats_);
    cast.decl.attributes = {{"input_unsigned", &A::input_unsigned}};
    cast.decl.check = check_cast;
    cast.decl.rules.push_back(unsigned_non_integer);
  }

  void add_argmin_and_pools() {
    Entry& argmin = add_like(Op::argmax, Op::argmin, "ARGMIN");
    for (const TypeRow& row : of(Op::argmax).decl.type_rows)
      argmin.exact_row({row.support.all_of | feature::kArgmin}, row.types);

    const auto adapt = [&](Op model, Op op, std::string_view name, const AttributeDecl& attribute) {
      OpDecl& decl = add_like(model, op, name).decl;
      for (const std::string_view operand : {"kernel", "stride", "pad"})
        decl.inputs.push_back(declaring::shape(operand));
      decl.attributes = {attribute};
      decl.rules.push_back(operand_shape);
    };
    adapt(Op::avg_pool2d, Op::avg_pool2d_adaptive, "AVG_POOL2D_ADAPTIVE", kAccType);
    adapt(Op::max_pool2d, Op::max_pool2d_adaptive, "MAX_POOL2D_ADAPTIVE", kNanMode);
  }

  void add_row_gathers() {
    const OperandDecl values{"values", kT0, rank(3)};
    const OperandDecl indices{"indices", kT1, rank(2)};
    const OperandDecl row_count = scalar("row_count", kInt32Type);
    const OperandDecl output{"output", kT0, rank(3)};
    Entry& plain = add_like(Op::gather, Op::row_gather, "ROW_GATHER");
    plain.decl.inputs = {values, indices, row_count};
    plain.decl.rules.push_back(row_count_below_one);
    plain.rows(Types{boolean} + integers_ + floats_ + scaled_, {int32, int64});

    Entry& scaled = add_like(Op::row_gather, Op::row_gather_block_scaled, "ROW_GATHER_BLOCK_SCALED");
    scaled.decl.inputs = {values, {"scales", kScaleType, rank(3)}, indices, row_count};
    scaled.decl.outputs = {output, {"output_scales", kScaleType, rank(3)}};
    scaled.decl.attributes = kBlockSizeOnly;
    add_indexed_rows(add_unscaled_form(Op::row_gather_block_scaled, {values, indices, row_count}, output),
                     {boolean});
    scaled.decl.rules.push_back(partial_block);
    for (const DType type : scaled_) {
      scaled.exact_row({features_for(type)}, {value_type(type), int32});
      scaled.exact_row({features_for(type) | feature::kInt64}, {value_type(type), int64});
    }
  }

  // The operators that take values and scales as two tensors.
  void add_separate_scales() {
    // clang-format off
    Entry& matmul = add({Op::matmul_t_block_scaled, "MATMUL_T_BLOCK_SCALED", Family::tensor,
        {{"A_data", kT0, rank(3)}, {"A_scale", kScaleType, rank(3)}, {"B_data", kT0, rank(3)},
         {"B_scale", kScaleType, rank(3)}},
        {{"output_data", kFp32Type, rank(3)}}, kBlockSizeOnly, {"in_t"}, {},
        check_block_scaled_matmul, {partial_block, operand_shape, output_shape}});
    Entry& convolution = add({Op::conv2d_block_scaled, "CONV2D_BLOCK_SCALED", Family::tensor,
        {{"input_data", kT0, rank(4)}, {"input_scale", kScaleType, rank(4)}, {"weight_data", kT0, rank(4)},
         {"weight_scale", kScaleType, rank(4)}, {"bias", kFp32Type, rank(1)}, declaring::shape("pad"),
         declaring::shape("stride"), declaring::shape("dilation")},
        {{"output", kFp32Type, rank(4)}}, kBlockSizeOnly, {"in_t"}, {},
        check_block_scaled_convolution,
        {partial_block, operand_shape, output_shape, negative_pad, stride_below_one, dilation_below_one,
         inexact_output_size, wrong_output_size, bias_size, max_kernel, max_stride}});
    Entry& from = add({Op::cast_from_block_scaled, "CAST_FROM_BLOCK_SCALED", Family::type_conversion,
        {{"input_data", kT0, kHasAxes}, {"input_scale", kScaleType, kHasAxes}},
        {{"output_data", kT1, kHasAxes}}, kBlockSizeOnly, kInAndOut, {},
        check_block_scaled_cast, {partial_block, operand_shape, output_rank, output_shape}});
    Entry& to = add({Op::cast_to_block_scaled, "CAST_TO_BLOCK_SCALED", Family::type_conversion,
        {{"input_data", kT0, kHasAxes}}, {{"output_data", kT1, kHasAxes}, {"output_scale", kScaleType, kHasAxes}},
        kBlockSizeOnly, kInAndOut, {}, check_block_scaled_cast, {partial_block, output_rank, output_shape}});
    Entry& reshape = add({Op::reshape_block_scaled, "RESHAPE_BLOCK_SCALED", Family::data_layout,
        {{"values", kT0}, {"scales", kScaleType}, declaring::shape("new_value_shape")},
        {{"output", kT0}, {"output_scales", kScaleType}}, kBlockSizeOnly, kOneType, {},
        check_reshape, {Rule::element_count, output_rank, output_shape}});
    // clang-format on
    add_unscaled_form(Op::reshape_block_scaled, {{"values", kT0}, declaring::shape("new_value_shape")},
                      {"output", kT0})
        .row({boolean})
        .row({int8}, feature::kProInt)
        .row({int16}, feature::kProInt)
        .row({int32}, feature::kProInt)
        .rows(Types{int64} + floats_);
    reshape.decl.rules.push_back(partial_block);
    reshape.decl.rules.push_back(operand_shape);
    for (const DType type : scaled_) {
      const Features needs = features_for(type);
      const DType values = value_type(type);
      matmul.exact_row({needs}, {values});
      reshape.exact_row({needs}, {values});
      if (values != mxint8) convolution.exact_row({needs | feature::kMxConv}, {values});
      from.exact_row({needs | feature::kBf16}, {values, bf16}).exact_row({needs}, {values, fp32});
      to.exact_row({needs | feature::kBf16}, {bf16, values}).exact_row({needs}, {fp32, values});
    }
  }

  void add_shape_operators() {
    const auto add_one = [&](Op op, std::string_view name, const OperandList& inputs, void (*check)(Checker&),
                             Rules rules) -> OpDecl& {
      OpDecl& decl =
          add({op, name, Family::shape, inputs, kShapeOutput, {}, {}, kShapeRows, check, rules}).decl;
      decl.rules.push_back(output_shape);
      decl.rules.push_back(max_shape_len);
      return decl;
    };
    const OperandList one = {declaring::shape("input")};
    const OperandList two = {declaring::shape("input1"), declaring::shape("input2")};
    using Named = std::pair<Op, std::string_view>;
    for (const auto& [op, name] :
         {Named(Op::add_shape, "ADD_SHAPE"), {Op::sub_shape, "SUB_SHAPE"}, {Op::mul_shape, "MUL_SHAPE"}})
      add_one(op, name, two, check_shape_arithmetic, {operand_shape, integer_overflow});
    for (const auto& [op, name] : {Named(Op::max_shape, "MAX_SHAPE"), {Op::min_shape, "MIN_SHAPE"}})
      add_one(op, name, two, check_shape_arithmetic, {operand_shape});
    for (const auto& [op, name] : {Named(Op::mod_shape, "MOD_SHAPE"),
                                   {Op::div_ceil_shape, "DIV_CEIL_SHAPE"},
                                   {Op::div_floor_shape, "DIV_FLOOR_SHAPE"}})
      add_one(op, name, two, check_shape_arithmetic, {operand_shape, shape_domain});
    for (const auto& [op, name] : {Named(Op::exp2_shape, "EXP2_SHAPE"),
                                   {Op::log2_ceil_shape, "LOG2_CEIL_SHAPE"},
                                   {Op::log2_floor_shape, "LOG2_FLOOR_SHAPE"}})
      add_one(op, name, one, check_shape_arithmetic, {shape_domain});
    add_one(Op::concat_shape, "CONCAT_SHAPE", {{"input", kShapeType, rank(1), OperandKind::list}},
            check_concat_shape, {concat_empty});
    add_one(Op::slice_shape, "SLICE_SHAPE", {one[0], scalar("start", kInt32Type), scalar("size", kInt32Type)},
            check_slice_shape, {slice_negative_start, slice_empty, slice_past_end});
    add({Op::assert_equal_shape,
         "ASSERT_EQUAL_SHAPE",
         Family::shape,
         two,
         {},
         {{"allow_broadcast", &A::allow_broadcast}},
         {},
         kShapeRows,
         check_equal_shapes,
         {operand_shape, shapes_differ, max_shape_len}});

    Entry& dim = add({Op::dim,
                      "DIM",
                      Family::shape,
                      {{"input1", kT0, kHasAxes}},
                      kShapeOutput,
                      {kAxis},
                      {"in_t"},
                      {},
                      check_dim,
                      {axis_out_of_range, output_shape}});
    dim.exact_row({feature::kShape, feature::kProfiles}, {boolean});
    for (const DType type : {int8, int16, int32}) dim.row({type}, feature::kShape | feature::kProInt);
    for (const DType type : Types{int64} + floats_ + mx_elements_ + scaled_) dim.row({type}, feature::kShape);
  }

  const Types integers_ = {int8, int16, int32, int64};
  const Types floats_ = {fp8e4m3, fp8e5m2, fp16, bf16, fp32};
  const Types mx_elements_ = {fp8ue8m0, fp6e3m2, fp6e2m3, fp4e2m1, mxint8};
  const Types scaled_{std::begin(kBlockScaledTypes), std::end(kBlockScaledTypes)};
  std::vector<OpDecl> operators_;
  std::deque<OpDecl> unscaled_forms_;
  std::deque<Entry> entries_;  // One for each operator, in order, and then others.
};

}  // namespace

std::span<const OpDecl> draft_operators() {
  static const DraftTable kTable;
  return kTable.operators();
}

}  // namespace tosakit::declaring
