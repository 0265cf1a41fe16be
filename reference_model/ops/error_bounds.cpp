// The values of a bounds file: the part of an operator's tolerance that depends on its inputs, in the form
// that tosa_verify expects.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "kernels/math.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

Eigen::Map<const Eigen::ArrayXd> read(const Tensor& tensor) { return {tensor.data<double>(), tensor.size()}; }
Eigen::Map<Eigen::ArrayXd> write(Tensor& tensor) { return {tensor.mutable_data<double>(), tensor.size()}; }

// An error of `ulps` units in the last place of `magnitude`, and of at least `least` units of 1.
double error_of(const FloatFormat& format, double magnitude, double ulps, double least) {
  if (!std::isfinite(ulps) && magnitude == 0) return 0;
  const double scale = std::max({std::abs(magnitude), format.normal_min, least > 0 ? least / ulps : 0});
  return math::detail::power_of_two(-format.fraction_bits) * scale * ulps;
}

// The whole tolerance, which allows POW to be computed as exp(y * log(x)).
double pow_tolerance(DType type, double x, double y) {
  if (x == 0 || y == 0) return 0;
  const FloatFormat format = float_format(type);
  const double exponent = y * math::log(x);
  const double result = math::pow(x, y);
  const double exponent_error = error_of(format, exponent, 5.5, std::abs(0.55 * y));
  const double exp_ulps = (type == DType::fp32 ? 3 : 1) + 2 * std::abs(exponent + exponent_error);
  return result * math::expm1(exponent_error) + error_of(format, result, exp_ulps, 0);
}

class ErrorBoundNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    output().allocate();
    const auto x = read(input());
    auto bound = write(output());
    switch (op()) {
      case Op::cos: bound = 1 + x.abs(); break;
      case Op::exp: bound = 2 * x.abs(); break;
      case Op::log: bound = 5; break;
      case Op::sigmoid: bound = 2 * (1 + x.abs()); break;
      case Op::sin: bound = x; break;
      case Op::tanh: bound = 8 * x.abs(); break;
      default:
        for (int64_t i = 0; i < bound.size(); ++i)
          bound[i] = pow_tolerance(operands().inputs[0].type, at(0, i), at(1, i));
    }
    bound = bound.unaryExpr(&canonical<double>);
  }

 private:
  [[nodiscard]] double at(size_t index, int64_t offset) const {
    return input(index).data<double>()[broadcast_source(input(index).shape(), output().shape(), offset)];
  }
};

}  // namespace

bool has_error_bound(Op op) {
  constexpr Op kBounded[] = {Op::cos, Op::exp, Op::log, Op::pow, Op::sigmoid, Op::sin, Op::tanh};
  return std::ranges::count(kBounded, op) != 0;
}

NodePtr make_error_bound(NodeSetup setup) { return std::make_unique<ErrorBoundNode>(std::move(setup)); }

// No magnitude is below the type's smallest normal value. Without `local_bound`, each is the largest of all.
Tensor GraphNode::summand(size_t index, bool local_bound) const {
  const Tensor& tensor = input(index);
  if (!gives_bounds() || tensor.type() != DType::fp64) return tensor;
  Tensor result = Tensor::uninitialized(DType::fp64, tensor.shape());
  const double least = float_format(operands().inputs[index].type).normal_min;
  write(result) = (read(tensor).abs() < least).select(least, read(tensor).abs());
  if (!local_bound) write(result) = read(result).maxCoeff<Eigen::PropagateNaN>();
  return result;
}

}  // namespace tosakit
