#include "verif/generate/draft.h"

#include <algorithm>

#include "core/block_scale.h"
#include "graph/checker.h"
#include "graph/operator_checks.h"
#include "verif/generate/recipes.h"

namespace tosakit::verif {
namespace {

DType type_of(const OperandDecl& operand, const TypeRow& row) {
  const DType type = operand.type.column >= 0 ? row.types[operand.type.column] : operand.type.fixed;
  return is_block_scaled(type) && operand.is_constant() ? DType::fp32 : type;
}

// A constant has no input, and takes its cue from its output.
const OperandDecl& first_operand(const OpDecl& decl) {
  return decl.inputs.size() > 0 ? decl.inputs[0] : decl.outputs[0];
}

// What the declaration alone says of the attributes.
void draw_attributes(Draft& draft) {
  const OpDecl& decl = *draft.decl;
  Attributes& a = draft.attributes;
  for (const AttributeDecl& attribute : decl.attributes) {
    if (const auto* flag = std::get_if<bool Attributes::*>(&attribute.member)) {
      a.*(*flag) = !draft.plain && draft.random->one_in(2);
    } else if (attribute.name == "axis") {
      a.axis = draft.plain ? 1 : draft.random->small(0, draft.inputs[0].rank() - 1);
    } else if (attribute.name == "nan_mode") {
      a.nan_mode = is_float(draft.type()) && draft.random->one_in(2) ? NanMode::ignore : NanMode::propagate;
    } else if (attribute.name == "acc_type") {
      a.acc_type =
          draft.row->types[std::ranges::find(decl.type_columns, "acc_t") - decl.type_columns.begin()];
    }
  }
}

}  // namespace

Draft::Draft(const OpDecl& declared, const TypeRow& types, Tensor first, Random& source, bool is_plain)
    : decl(&declared), row(&types), random(&source), plain(is_plain), recipe_(find_recipe(declared)) {
  if (Shape shape = first.shape(); in_blocks() && !has_whole_blocks(shape)) {
    if (shape.empty()) shape = {1};
    shape.back() = shape.back() < kBlockLength ? (1 + shape.back() % 3) * kBlockLength
                                               : round_up(shape.back(), kBlockLength);
    first = {first.type(), shape};
  }
  for (const OperandDecl& output : decl->outputs) outputs.emplace_back(type_of(output, types), first.shape());
  inputs.reserve(decl->inputs.size());
  for (const OperandDecl& input : decl->inputs) {
    inputs.emplace_back(type_of(input, types), input.is_constant() ? Shape{1} : first.shape());
    if (const size_t index = inputs.size() - 1; is_zero_point(index))
      set_values(index, {inputs[index].type() == DType::int8 && !plain ? random->between(-128, 127) : 0});
  }
  if (!inputs.empty()) inputs[0] = std::move(first);
  draw_attributes(*this);
  if (recipe_->draw != nullptr) recipe_->draw(*this);
}

Edition Draft::edition() const {
  return edition_of(op()) == Edition::v1_0 && decl == &declaration(op()) ? Edition::v1_0 : Edition::v1_1;
}

bool Draft::in_blocks() const {
  return attributes.block_size == BlockSize::thirty_two || std::ranges::any_of(row->types, is_mx);
}

bool Draft::can_draw(const OpDecl& decl) { return find_recipe(decl) != nullptr; }

Shape Draft::first_shape(const OpDecl& decl, int rank, Random& random) {
  const RankRange range = first_operand(decl).rank;
  Shape shape(std::clamp(rank, range.min, range.max));
  constexpr int64_t kLargest[] = {1, 40, 12, 8, 6, 4, 3};
  for (int64_t& size : shape) size = random.between(1, kLargest[std::min<size_t>(shape.size(), 6)]);
  if (decl.check == check_fft) {
    for (const int axis : {1, 2}) shape[axis] = int64_t{1} << random.between(0, 4);
  } else if (range.min >= 4) {  // Images: few of them, with room for a window.
    shape[0] = random.between(1, 2);
    for (size_t axis = 1; axis + 1 < shape.size(); ++axis) shape[axis] += 2;
  }
  return shape;
}

DType Draft::first_type(const OpDecl& decl, const TypeRow& row) { return type_of(first_operand(decl), row); }

void Draft::redraw(Shape first, bool is_plain) {
  *this = Draft(*decl, *row, {first_type(*decl, *row), std::move(first)}, *random, is_plain);
}

void Draft::settle() {
  if (std::exchange(settled_, true) || inputs.empty()) return;
  const Shape shape = recipe_->output_shape(*this);
  for (Tensor& output : outputs) output = {output.type(), shape};
}

bool Draft::is_elementwise() const { return recipe_->elementwise; }

size_t Draft::data_inputs() const {
  size_t count = 0;
  while (count < inputs.size() && !decl->input(count)->is_constant()) ++count;
  return count;
}

bool Draft::is_constant(size_t input) const {
  const OperandDecl* declared = decl->input(input);
  if (inputs[input].type() == DType::shape || binding == Binding::all) return true;
  if (declared == nullptr || binding == Binding::dynamic) return false;
  return declared->is_constant() ||
         (binding == Binding::usual && (declared->name.starts_with("weight") || declared->name == "bias"));
}

void Draft::set_size(size_t input, size_t axis, int64_t size) {
  Shape changed = shape(input);
  changed[axis] = size;
  set_shape(input, std::move(changed));
}

void Draft::set_values(size_t input, const std::vector<int64_t>& values) {
  inputs[input] = Tensor::of(inputs[input].type(), {std::ssize(values)}, values);
}

void Draft::set_value(size_t input, size_t offset, int64_t value) {
  std::vector<int64_t> values = inputs[input].integers();
  values[offset] = value;
  set_values(input, values);
}

Verdict Draft::check() {
  settle();
  Signature signature;
  for (const Tensor& input : inputs) signature.inputs.push_back({input.type(), &input});
  for (const Tensor& output : outputs) signature.outputs.push_back({output.type(), &output});
  return verdict_of([&] {
    check_operator(
        {.op = op(), .attributes = attributes}, signature,
        {.level = kLevel8K, .version = edition() == Edition::v1_0 ? SpecVersion() : kDraftVersion});
  });
}

Support Draft::needs() const {
  Support support = needs_of(*row);
  if (attributes.rounding_mode == RoundingMode::double_round) support.all_of |= feature::kDoubleRound;
  if (attributes.rounding_mode == RoundingMode::inexact_round) support.all_of |= feature::kInexactRound;
  // A CONST of fp8 values needs their own extension, even where they only ever go with scales.
  for (size_t i = 0; in_blocks() && i < inputs.size(); ++i) {
    if (is_constant(i) && inputs[i].type() == DType::fp8e4m3) support.all_of |= feature::kFp8E4M3;
    if (is_constant(i) && inputs[i].type() == DType::fp8e5m2) support.all_of |= feature::kFp8E5M2;
  }
  if (binding == Binding::dynamic) support.all_of |= feature::kDynamic;
  return support;
}

Support needs_of(const TypeRow& row) {
  Features profiles = (row.support.all_of & feature::kProfiles) | row.support.one_of;
  // An extension's row belongs to the profile of its types.
  if (profiles == 0) profiles = std::ranges::any_of(row.types, is_float) ? feature::kProFp : feature::kProInt;
  return {.all_of = row.support.all_of & feature::kExtensions, .one_of = profiles};
}

}  // namespace tosakit::verif
