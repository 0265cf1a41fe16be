// The draft's convolutions and matrix products: mixed and block-scaled types, broadcast batches and a
// transposed matrix. The operands are converted and laid out so that one of 1.0's operators makes the sums.
#include <algorithm>

#include "core/block_scale.h"
#include "core/strided_copy.h"
#include "graph/window_axes.h"
#include "kernels/bf16_dot_product.h"
#include "reference_model/ops/draft_nodes.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

bool is_matmul(Op op) { return op == Op::matmul || op == Op::matmul_t; }

// The matrices of `tensor`, one for each of `batches`, in shape [batch][row][column].
Tensor matrices_for(const Tensor& tensor, Shape batches, bool transpose) {
  Shape shape = tensor.shape();
  shape.insert(shape.begin(), batches.size() + 2 - shape.size(), 1);
  Shape steps = broadcast_strides(shape);
  if (transpose) {
    std::swap(shape.end()[-2], shape.back());
    std::swap(steps.end()[-2], steps.back());
  }
  const Shape flat = {element_count(batches), shape.end()[-2], shape.back()};
  if (!transpose && element_count(flat) == tensor.size()) return {tensor.type(), flat, tensor.buffer()};
  Tensor result = Tensor::uninitialized(tensor.type(), flat);
  batches.insert(batches.end(), flat.begin() + 1, flat.end());
  const Shape dense = dense_strides(batches);
  std::vector<CopyAxis> axes;
  for (size_t axis = 0; axis < batches.size(); ++axis)
    axes.push_back({batches[axis], steps[axis], dense[axis]});
  strided_copy(tensor.data(), result.mutable_data(), element_size(tensor.type()), axes);
  return result;
}

class MixedDotProductNode : public GraphNode {
 public:
  explicit MixedDotProductNode(NodeSetup mixed)
      : GraphNode(std::move(mixed)),
        plain_{.op = is_matmul(op()) ? Op::matmul : op(), .attributes = attributes()},
        accumulator_(setup().context.stored_type(is_matmul(op()) ? operands().outputs[0].type
                                                                 : attributes().acc_type)),
        sum_type_(accumulator_ == DType::bf16 ? DType::fp32 : accumulator_) {
    plain_.attributes.acc_type = sum_type_;
  }

  void eval() override {
    factors_[0] = factor(0);
    if (!factors_[1].has_value()) factors_[1] = factor(1);
    Shape shape = output().shape();
    if (is_matmul(op())) shape = {factors_[0].shape()[0], factors_[0].shape()[1], shape.back()};
    sums_ = {sum_type_, shape};
    if (accumulator_ == DType::bf16) {
      sum_in_bf16();
    } else {
      if (!inner_) inner_ = make_inner();
      inner_->eval();
    }
    output().share(finished(sums_));
    sums_.release();
    factors_[0].release();
    if (!operands().inputs[1].constant) factors_[1].release();
  }

 private:
  [[nodiscard]] Tensor factor(size_t index) const {
    Tensor values = input(index);
    if (is_float(values.type())) {
      // Each factor is rounded to the accumulator's type first.
      if (is_narrow_float(accumulator_) && values.type() != accumulator_)
        values = converted_floats(values, accumulator_);
      values = converted(values, sum_type_, target());
    }
    if (!is_matmul(op())) return values;
    const Shape& b = input(1).shape();
    if (input(1).size() != b.back() * b.end()[-2])
      return matrices_for(values, {output().shape().begin(), output().shape().end() - 2},
                          index == 1 && op() == Op::matmul_t);
    // With one B, all of A's batches are rows of one matrix.
    if (index == 1) return matrices_for(values, Shape(b.size() - 2, 1), op() == Op::matmul_t);
    return {
        values.type(), {1, values.size() / values.shape().back(), values.shape().back()}, values.buffer()};
  }

  // The bias is added once the sum has been rounded to the output's type.
  [[nodiscard]] bool adds_bias_later() const {
    return !is_matmul(op()) && (output().type() != sum_type_ || accumulator_ != sum_type_);
  }

  NodePtr make_inner() {
    Signature signature = operands();
    for (size_t i = 0; i < 2; ++i) {
      signature.inputs[i].tensor = &factors_[i];
      if (is_block_scaled(signature.inputs[i].type)) signature.inputs[i].type = DType::fp32;
    }
    if (adds_bias_later()) signature.inputs[2] = {sum_type_, &no_bias_, true};
    signature.outputs[0] = {sum_type_, &sums_};
    return make_dot_product(
        {plain_, setup().row, std::move(signature), {&sums_}, setup().context, setup().scope});
  }

  // None of 1.0's operators has such an accumulator.
  void sum_in_bf16() {
    const Shape& shape = factors_[0].shape();
    const int64_t parts = is_matmul(op()) ? shape[0] : 1;
    DotProblem problem{.batches = shape[0] / parts,
                       .input_channels = shape.back(),
                       .output_channels = sums_.shape().back(),
                       .channels_last = is_matmul(op()),
                       .input = sum_type_,
                       .accumulator = DType::bf16,
                       .output = sum_type_};
    if (is_matmul(op())) {
      problem.axes[2] = {.input = shape[1], .output = shape[1]};
    } else {
      std::ranges::copy_backward(window_axes(op(), attributes(), operands().inputs, operands().outputs[0]),
                                 problem.axes.end());
    }
    sums_.allocate();
    for (int64_t part = 0; part < parts; ++part) {
      const Tensor a = part_of(factors_[0], part, parts);
      const Tensor b = part_of(factors_[1], part, parts);
      Tensor results = part_of(sums_, part, parts);
      if (target() == Target::literal) {
        static_cast<void>(literal_dot_product(problem, a, b, no_bias_, results));  // Floats break no rule.
      } else {
        bf16_dot_product(problem, a, b, results, pool());
      }
    }
  }

  [[nodiscard]] Tensor finished(const Tensor& sums) const {
    Tensor rounded = converted(sums, output().type(), target());
    if (!adds_bias_later()) return rounded;
    Tensor totals = converted_floats(rounded, DType::fp32);
    const Tensor bias = converted_floats(input(2), DType::fp32);
    for (int64_t i = 0; i < totals.size(); ++i)
      totals.mutable_data<float>()[i] += bias.data<float>()[i % bias.size()];
    return converted_floats(totals, output().type());
  }

  Operator plain_;
  DType accumulator_;
  DType sum_type_;  // Of the inner operator's result, and of its factors if they are floats.
  Tensor no_bias_ = Tensor::zeros(sum_type_, {1});
  std::array<Tensor, 2> factors_;
  Tensor sums_;
  NodePtr inner_;
};

}  // namespace

bool is_plain_dot_product(const NodeSetup& setup) {
  if (setup.context.version.edition() == Edition::v1_0) return true;
  const Op op = setup.op.op;
  const TypeRow* first = declaration(op, Edition::v1_1).type_rows.data();
  if (op == Op::matmul_t || &setup.row >= first + declaration(op, Edition::v1_0).type_rows.size())
    return false;
  const Shape& a = setup.operands.inputs[0].shape();
  const Shape& b = setup.operands.inputs[1].shape();
  return op != Op::matmul || (a.size() == 3 && b.size() == 3 && a[0] == b[0]);
}

NodePtr make_mixed_dot_product(NodeSetup setup) {
  return std::make_unique<MixedDotProductNode>(std::move(setup));
}

}  // namespace tosakit
