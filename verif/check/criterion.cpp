#include "verif/check/criterion.h"

#include <algorithm>
#include <cmath>

#include "kernels/math.h"

namespace tosakit::verif {
namespace {

constexpr std::string_view kModeNames[] = {
    "EXACT",          "ULP",         "ABS_ERROR",  "PRECOMPUTED",     "RELATIVE",  "MAX_RELATIVE",
    "REDUCE_PRODUCT", "DOT_PRODUCT", "FP_SPECIAL", "RESCALE_INEXACT", "FROM_BLOCK"};

// The draft's dot products have bounds for the types of their factors.
enum class Factors : uint8_t { ordinary, fp32, eight_bits_or_fewer };

Factors factors_of(Op op, std::span<const Tensor> inputs, DType accumulator, Edition edition) {
  const bool has_two = op != Op::reduce_sum && op != Op::avg_pool2d && op != Op::avg_pool2d_adaptive;
  const DType first = inputs[0].type();
  const DType second = has_two ? inputs.subspan(inputs.size() > 1 ? 1 : 0)[0].type() : first;
  if (edition == Edition::v1_0) return Factors::ordinary;
  if (bit_width(first) <= 8 && bit_width(second) <= 8 && accumulator == DType::fp32)
    return Factors::eight_bits_or_fewer;
  return first == DType::fp32 && second == DType::fp32 ? Factors::fp32 : Factors::ordinary;
}

Criterion dot_product_criterion(int64_t products, DType accumulator, DType output, int data_set,
                                Factors factors) {
  const int spare_bits = float_format(accumulator).fraction_bits - float_format(output).fraction_bits;
  // One more for the bias, whose magnitude the specification never takes as 0.
  const int64_t ksb = divide_up(products, int64_t{1} << (spare_bits / 2)) + 1;
  // Short runs of such products may be summed with ten fewer bits.
  const int64_t coarse = factors == Factors::eight_bits_or_fewer ? std::min<int64_t>(ksb, 64) : 0;
  const int64_t abs_bound = (factors == Factors::fp32 ? 6 : 2) * std::max(ksb, coarse << 10);
  // The statistics are promised only for the data sets. On a handful of results, they would fail good
  // systems.
  return {.mode = Mode::dot_product,
          .data_set = data_set,
          .ksb = ksb,
          .abs_bound = abs_bound,
          .variance_bound = data_set >= 0 ? 1.6 * static_cast<double>(std::max(ksb, coarse << 20))
                                          : static_cast<double>(abs_bound) * static_cast<double>(abs_bound)};
}

DType accumulator_of(Op op, const Attributes& attributes, DType output) {
  if (attributes.acc_type != DType::unknown) return attributes.acc_type;
  return op == Op::reduce_sum && output == DType::bf16 ? DType::fp32 : output;
}

Criterion float_criterion(Op op, const Attributes& attributes, std::span<const Tensor> inputs, DType type) {
  const double exp_ulps = type == DType::fp32 ? 3 : 1;
  if (is_block_scaled(type) && (op == Op::cast || op == Op::cast_to_block_scaled || op == Op::resize))
    return {.mode = Mode::ulp, .ulp = type == DType::scaled_fp8e4m3 ? 2.0 : 1.0};
  if (op == Op::cast_from_block_scaled || (op == Op::cast && is_block_scaled(inputs[0].type())))
    return {.mode = Mode::from_block};
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::ceil:
    case Op::floor: return {.mode = Mode::ulp, .ulp = 0.5};
    case Op::cast_to_block_scaled:  // Its scales.
    case Op::reciprocal: return {.mode = Mode::ulp, .ulp = 1};
    case Op::rsqrt: return {.mode = Mode::ulp, .ulp = 2};
    case Op::erf: return {.mode = Mode::ulp, .ulp = 5};
    // Between float types, rounding towards zero is allowed too.
    case Op::cast:
      return {.mode = Mode::ulp, .ulp = 0.5, .ulp_lower = is_float(inputs[0].type()) ? 1.0 : -1.0};
    case Op::sigmoid: return {.mode = Mode::abs_error};
    case Op::exp: return {.mode = Mode::abs_error, .base_bound = exp_ulps};
    case Op::log: return {.mode = Mode::abs_error, .lower_bound = 0.5};
    case Op::tanh: return {.mode = Mode::abs_error, .base_bound = 4 * exp_ulps, .lower_bound = 0.5};
    case Op::cos:
      return {.mode = Mode::abs_error, .base_bound = 1, .normal_divisor = 2, .bound_as_magnitude = true};
    case Op::sin:
      return {.mode = Mode::abs_error,
              .base_bound = 2,
              .normal_divisor = 2,
              .max_compare = math::kPi * float_format(type).normal_min,
              .bound_as_magnitude = true};
    case Op::pow: return {.mode = Mode::precomputed};
    case Op::reduce_product:
      return {.mode = Mode::reduce_product, .factors = inputs[0].shape()[attributes.axis]};
    case Op::resize:
      return {
          .mode = Mode::max_relative, .max = largest_magnitude(inputs[0]), .scale = 0.006, .ulp_bound = 20};
    default: return {};
  }
}

}  // namespace

std::string_view name_of(Mode mode) { return kModeNames[static_cast<size_t>(mode)]; }

std::optional<Mode> parse_mode(std::string_view name) {
  const auto* found = std::ranges::find(kModeNames, name);
  return found == std::end(kModeNames) ? std::nullopt : std::optional(static_cast<Mode>(found - kModeNames));
}

bool Criterion::needs_bounds() const {
  return mode == Mode::abs_error || mode == Mode::precomputed || mode == Mode::dot_product ||
         mode == Mode::fp_special || mode == Mode::rescale_inexact || mode == Mode::from_block;
}

int64_t kernel_size(Op op, const Attributes& attributes, std::span<const Tensor> inputs) {
  switch (op) {
    case Op::conv2d:
    case Op::conv3d:
    case Op::transpose_conv2d: return inputs[1].size() / inputs[1].shape()[0];
    case Op::depthwise_conv2d: return inputs[1].shape()[0] * inputs[1].shape()[1];
    case Op::avg_pool2d: return int64_t{attributes.kernel[0]} * attributes.kernel[1];
    case Op::conv2d_block_scaled: return inputs[2].size() / inputs[2].shape()[0];
    case Op::avg_pool2d_adaptive: return inputs[3].has_value() ? element_count(inputs[3].integers()) : 1;
    case Op::matmul_t:
    case Op::matmul_t_block_scaled:
    case Op::matmul: return inputs[0].shape().back();
    case Op::reduce_sum: return inputs[0].shape()[attributes.axis];
    case Op::fft2d:
    case Op::rfft2d: return std::ssize(inputs) * inputs[0].shape()[1] * inputs[0].shape()[2];
    default: return 0;
  }
}

Criterion criterion_for(Op op, const Attributes& attributes, std::span<const Tensor> inputs,
                        const Tensor& output, int data_set, Edition edition) {
  const bool has_scales_apart = op == Op::cast_to_block_scaled && output.type() != DType::fp8ue8m0;
  const DType type = has_scales_apart ? block_scaled(output.type()) : output.type();
  Criterion criterion;
  if (op == Op::rescale && attributes.rounding_mode == RoundingMode::inexact_round) {
    criterion = {.mode = Mode::rescale_inexact, .unsigned_data = attributes.output_unsigned};
  } else if (is_float(type)) {
    const int64_t products = kernel_size(op, attributes, inputs);
    const DType accumulator = accumulator_of(op, attributes, type);
    criterion = products > 0 ? dot_product_criterion(products, accumulator, type, data_set,
                                                     factors_of(op, inputs, accumulator, edition))
                             : float_criterion(op, attributes, inputs, type);
  }
  criterion.type = type;
  criterion.shape = output.shape();
  return criterion;
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.reals()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

}  // namespace tosakit::verif
