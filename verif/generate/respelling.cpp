#include "verif/generate/respelling.h"

#include <algorithm>

#include "core/block_scale.h"

namespace tosakit::verif {
namespace {

// Replaces each block-scaled tensor by its values and its scales.
void split_scales(std::vector<Tensor>& tensors) {
  std::vector<Tensor> split;
  for (const Tensor& tensor : tensors) {
    if (!is_block_scaled(tensor.type())) {
      split.push_back(tensor);
    } else if (tensor.has_value()) {
      split.insert(split.end(), {values_of(tensor), scales_of(tensor)});
    } else {
      Shape scales = tensor.shape();
      if (!scales.empty()) scales.back() = divide_up(scales.back(), kBlockLength);
      split.insert(split.end(),
                   {Tensor(value_type(tensor.type()), tensor.shape()), Tensor(DType::fp8ue8m0, scales)});
    }
  }
  tensors = std::move(split);
}

}  // namespace

Model model_for(const OpDecl& decl, const TypeRow& row) {
  const bool has_scales = &decl == &declaration(decl.op, Edition::v1_1);
  std::array<DType, 4> types = row.types;
  const DType first = has_scales ? block_scaled(types[0]) : types[0];
  Op op = Op::unknown;
  switch (decl.op) {
    case Op::avg_pool2d_adaptive: op = Op::avg_pool2d; break;
    case Op::max_pool2d_adaptive: op = Op::max_pool2d; break;
    case Op::conv2d_block_scaled: op = Op::conv2d, types = {first, first, DType::fp32, DType::fp32}; break;
    case Op::matmul_t_block_scaled: op = Op::matmul_t, types = {first, first, DType::fp32}; break;
    case Op::cast_from_block_scaled: op = Op::cast, types[0] = first; break;
    case Op::cast_to_block_scaled: op = Op::cast, types[1] = block_scaled(types[1]); break;
    case Op::reshape_block_scaled: op = Op::reshape, types[0] = first; break;
    case Op::row_gather_block_scaled: op = Op::row_gather, types[0] = first; break;
    default: return {&decl, &row};
  }
  const OpDecl& model = declaration(op, Edition::v1_1);
  return {&model, &*std::ranges::find(model.type_rows, types, &TypeRow::types)};
}

bool respell(Draft& draft, const OpDecl& decl, const TypeRow& row) {
  if (draft.decl == &decl) return true;
  draft.settle();
  if (draft.inputs.size() != draft.decl->inputs.size()) return false;
  const Attributes drawn = draft.attributes;
  if (decl.family == Family::tensor && draft.in_blocks())
    draft.inputs.resize(draft.inputs.size() - 2);  // The zero points.
  draft.attributes = {.block_size = draft.in_blocks() ? BlockSize::thirty_two : BlockSize::one};
  if (!decl.has_attribute("block_size"))
    draft.attributes = {.acc_type = drawn.acc_type, .nan_mode = drawn.nan_mode};
  split_scales(draft.inputs);
  split_scales(draft.outputs);
  for (const OperandDecl& operand : decl.inputs) {
    const Ints* list = operand.name == "kernel"     ? &drawn.kernel
                       : operand.name == "stride"   ? &drawn.stride
                       : operand.name == "pad"      ? &drawn.pad
                       : operand.name == "dilation" ? &drawn.dilation
                                                    : nullptr;
    if (list != nullptr) draft.inputs.push_back(Tensor::of(DType::shape, {std::ssize(*list)}, *list));
  }
  draft.decl = &decl;
  draft.row = &row;
  return draft.inputs.size() == decl.inputs.size() && draft.outputs.size() == decl.outputs.size();
}

}  // namespace tosakit::verif
