#include "verif/check/compare.h"

#include <algorithm>
#include <cmath>

#include "core/block_scale.h"
#include "kernels/math.h"

namespace tosakit::verif {
namespace {

using math::kInfinity;

// Asks `accepts` of each element, and `explain` of the first that it refuses.
template <class Accepts>
std::optional<Mismatch> scan(const Tensor& result, const Accepts& accepts,
                             FunctionRef<std::string(int64_t)> explain) {
  int64_t first = 0;
  while (first < result.size() && accepts(first)) ++first;
  if (first == result.size()) return std::nullopt;
  std::vector<bool> wrong(result.size());
  wrong[first] = true;
  for (int64_t i = first + 1; i < result.size(); ++i) wrong[i] = !accepts(i);
  return Mismatch{text("element {}: {} ({} of {} wrong)", to_string(index_at(result.shape(), first)),
                       explain(first), std::count(wrong.begin(), wrong.end(), true), result.size()),
                  std::move(wrong)};
}

std::optional<Mismatch> compare_integers(const Criterion& criterion, const Reference& reference,
                                         const Tensor& result) {
  if (result == reference.values) return std::nullopt;
  const bool is_range = criterion.mode == Mode::rescale_inexact;
  const int64_t mask = is_range && criterion.unsigned_data ? range_of(result.type(), true).max : -1;
  const std::vector<int64_t> got = result.integers();
  const std::vector<int64_t> lowest = reference.values.integers();
  const std::vector<int64_t> highest = is_range ? reference.bounds.integers() : lowest;
  return scan(
      result,
      [&](int64_t i) {
        return IntegerRange{lowest[i] & mask, highest[i] & mask}.contains(got[i] & mask);
      },
      [&](int64_t i) {
        return is_range
                   ? text("got {}, expected {} to {}", got[i] & mask, lowest[i] & mask, highest[i] & mask)
                   : text("got {}, expected exactly {}", got[i], lowest[i]);
      });
}

// The error that an element may have, towards zero and away from it.
struct Tolerance {
  double inward = 0;
  double outward = inward;
};

class FloatComparison {
 public:
  FloatComparison(const Criterion& criterion, const Reference& reference, const Tensor& result)
      : criterion_(criterion),
        result_(result),
        format_(float_format(result.type())),
        epsilon_(std::ldexp(1.0, -format_.fraction_bits)),
        got_(result.reals()),
        expected_(reference.values.data<double>()),
        bounds_(reference.bounds.data<double>()) {}

  [[nodiscard]] std::optional<Mismatch> run() const {
    const Criterion& c = criterion_;
    switch (c.mode) {
      case Mode::exact: return within([](int64_t) { return Tolerance{}; });
      case Mode::ulp:
        return within([&](int64_t i) {
          const double unit = ulp_of(expected_[i]);
          return Tolerance{unit * (c.ulp_lower < 0 ? c.ulp : c.ulp_lower), unit * c.ulp};
        });
      case Mode::abs_error: {
        const double precision = math::pow(epsilon_, 1 / c.normal_divisor);
        return within([&](int64_t i) { return Tolerance{absolute_error(i, precision)}; });
      }
      case Mode::precomputed: return within([&](int64_t i) { return Tolerance{bounds_[i]}; });
      case Mode::relative:
        return within([&](int64_t i) {
          return Tolerance{std::max(c.max * c.scale, c.ulp_bound * ulp_of(expected_[i]))};
        });
      case Mode::max_relative:
        return within([&](int64_t) {
          return Tolerance{std::max(c.max * c.scale, c.ulp_bound * epsilon_ * magnitude_of(c.max))};
        });
      case Mode::reduce_product: {
        if (bounds_ != nullptr) return product_in_any_order();
        const double growth = math::pow(1 + epsilon_ / 2, static_cast<double>(c.factors)) - 1;
        return within([&](int64_t i) { return Tolerance{growth * magnitude_of(expected_[i])}; });
      }
      case Mode::from_block:
        return within([&](int64_t i) {
          const double unit = ulp_of(expected_[i] / bounds_[i]);
          return Tolerance{unit == 0 ? 0 : std::max(unit * bounds_[i], format_.normal_min)};
        });
      case Mode::dot_product: return dot_product();
      case Mode::fp_special: return same_class();
      default: fail("mode {} does not apply to {}", name_of(c.mode), name_of(result_.type()));
    }
  }

 private:
  // A subnormal value has the precision of the smallest normal one.
  [[nodiscard]] double magnitude_of(double value) const {
    return std::max(std::abs(value), format_.normal_min);
  }

  [[nodiscard]] double ulp_of(double value) const {
    constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
    if (result_.type() == DType::mxint8) return format_.normal_min;
    if (!std::isfinite(value) || value == 0) return 0;
    return epsilon_ * std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude_of(value)) & kExponent);
  }

  [[nodiscard]] double absolute_error(int64_t i, double precision) const {
    const Criterion& c = criterion_;
    const double magnitude = c.bound_as_magnitude ? bounds_[i] : expected_[i];
    const double units = c.base_bound + (c.bound_as_magnitude ? 0 : bounds_[i]);
    if (!std::isfinite(units) && magnitude == 0) return c.max_compare;
    const double scale = std::max(magnitude_of(magnitude), c.lower_bound > 0 ? c.lower_bound / units : 0);
    return std::max(precision * scale * units, c.max_compare);
  }

  [[nodiscard]] bool accepts(double got, double expected, Tolerance tolerance) const {
    const bool saturates = is_mx(result_.type()) && result_.type() != DType::fp8ue8m0;
    if (std::isnan(expected)) return saturates || std::isnan(got);
    if (!std::isfinite(tolerance.outward)) return true;
    const double value = expected < 0 ? -got : got;
    const auto overflowed = [&](double edge) {
      if (saturates)
        return std::min(edge, result_.type() == DType::mxint8 && expected < 0 ? 2 : format_.normal_max);
      return std::abs(edge) > format_.normal_max ? std::copysign(kInfinity, edge) : edge;
    };
    const double lowest = overflowed(std::abs(expected) - tolerance.inward);
    const double highest = overflowed(std::abs(expected) + tolerance.outward);
    const bool may_flush = element_size(result_.type()) > 1;
    if (value == 0 && may_flush) return lowest < format_.normal_min;
    // fp8e4m3 has no infinity to overflow to.
    if (std::isnan(value)) return result_.type() == DType::fp8e4m3 && highest == kInfinity;
    return value >= lowest && value <= highest;
  }

  [[nodiscard]] std::string both_values(int64_t i) const {
    return text("got {}, expected {}", result_.text_at(i), expected_[i]);
  }

  template <class ToleranceAt>
  [[nodiscard]] std::optional<Mismatch> within(const ToleranceAt& tolerance_at) const {
    return scan(
        result_,
        [&](int64_t i) { return got_[i] == expected_[i] || accepts(got_[i], expected_[i], tolerance_at(i)); },
        [&](int64_t i) {
          const Tolerance allowed = tolerance_at(i);
          const double bound = std::abs(got_[i]) < std::abs(expected_[i]) ? allowed.inward : allowed.outward;
          return text("{}, error {:.6g}, bound {:.6g} by {}", both_values(i),
                      std::abs(got_[i] - expected_[i]), bound, name_of(criterion_.mode));
        });
  }

  [[nodiscard]] std::optional<Mismatch> same_class() const {
    const auto alike = [&](int64_t i) {
      const double got = got_[i];
      const double expected = expected_[i];
      if (std::isnan(got)) return std::isnan(expected) || std::isnan(bounds_[i]);
      if (got == 0 && expected == 0) return true;
      return !std::isnan(expected) && std::isinf(got) == std::isinf(expected) &&
             std::signbit(got) == std::signbit(expected);
    };
    return scan(result_, alike, [&](int64_t i) {
      return both_values(i) + ", which must agree in sign and in being finite, infinite or NaN";
    });
  }

  // The draft's rule. The bound is the largest partial product of any order, so the reference over the bound
  // is the smallest: the one may overflow, and the other lose bits as a subnormal.
  [[nodiscard]] std::optional<Mismatch> product_in_any_order() const {
    const auto fits = [&](int64_t i) {
      const double got = got_[i];
      const double expected = expected_[i];
      if (std::isnan(expected)) return std::isnan(got) || std::isinf(bounds_[i]);
      const double smallest = std::isinf(bounds_[i]) ? 0 : std::abs(expected) / bounds_[i];
      if (bounds_[i] > format_.normal_max && !std::isfinite(got))
        return std::isnan(got) ? smallest < format_.normal_min : std::signbit(got) == std::signbit(expected);
      if (expected == 0 || std::isnan(got)) return got == 0;
      const double step = epsilon_ / 2 * std::max(1.0, format_.normal_min / smallest);
      const double growth =
          std::isinf(step) ? step : math::pow(1 + step, static_cast<double>(criterion_.factors)) - 1;
      return accepts(got, expected, {growth * magnitude_of(expected)});
    };
    return scan(result_, fits, [&](int64_t i) {
      return text("{}, with partial products of up to {:.6g}, by REDUCE_PRODUCT", both_values(i), bounds_[i]);
    });
  }

  // The error that one rounding of the sum's magnitude could make.
  [[nodiscard]] double error_unit(int64_t i) const {
    return std::max(bounds_[i] * epsilon_ / 2, format_.normal_min);
  }

  // In those units. It is 0 where the specification asks for no accuracy, and NaN where no bound would do.
  [[nodiscard]] double dot_product_error(int64_t i, double abs_bound) const {
    if (std::isnan(expected_[i])) return std::isnan(got_[i]) ? 0 : math::kNan;
    const double reach = bounds_[i] * (1 + abs_bound * epsilon_ / 2);
    if (std::isnan(reach) || reach >= format_.normal_max + ulp_of(format_.normal_max) / 2) return 0;
    if (bounds_[i] == 0) return got_[i] == 0 && expected_[i] == 0 ? 0 : math::kNan;
    return (got_[i] - expected_[i]) / error_unit(i);
  }

  [[nodiscard]] std::optional<Mismatch> dot_product() const {
    const Criterion& c = criterion_;
    const auto abs_bound = static_cast<double>(c.abs_bound > 0 ? c.abs_bound : 2 * c.ksb);
    double sum = 0;
    double sum_of_squares = 0;
    const auto accumulate = [&](int64_t i) {
      const double error = dot_product_error(i, abs_bound);
      sum += error;
      sum_of_squares += error * error;
      return std::abs(error) <= abs_bound;
    };
    std::optional<Mismatch> mismatch = scan(result_, accumulate, [&](int64_t i) {
      return text("{}, error {:.6g}, bound {:.6g} by DOT_PRODUCT", both_values(i),
                  std::abs(got_[i] - expected_[i]), bounds_[i] == 0 ? 0 : abs_bound * error_unit(i));
    });
    if (mismatch) return mismatch;

    const double variance = c.variance_bound > 0 ? c.variance_bound : 4 * 0.4 * static_cast<double>(c.ksb);
    const double squares_bound = variance * static_cast<double>(result_.size());
    const auto statistic = [](std::string_view what, double value, double bound) {
      return Mismatch{
          text("each element is within its bound, but the errors' {} is {:.6g}, bound {:.6g} by "
               "DOT_PRODUCT, in units of one rounding",
               what, value, bound)};
    };
    const bool unbiased_data = c.data_set >= 3 && c.data_set <= 5;
    if (unbiased_data && std::abs(sum) > std::sqrt(10 * squares_bound))
      return statistic("bias (their sum)", sum, std::sqrt(10 * squares_bound));
    if (sum_of_squares > squares_bound)
      return statistic("variance (their sum of squares)", sum_of_squares, squares_bound);
    return std::nullopt;
  }

  const Criterion& criterion_;
  const Tensor& result_;
  FloatFormat format_;
  double epsilon_;
  std::vector<double> got_;
  const double* expected_;
  const double* bounds_;
};

// A system may choose another scale than the reference's. Its values are then held to those that its scale
// needs.
std::optional<Mismatch> compare_blocks(const Criterion& criterion, const Tensor& reference,
                                       const Tensor& result) {
  const Tensor scales = scales_of(result);
  const Tensor values = values_of(result);
  const Tensor reference_scales = scales_of(reference);
  Tensor expected = values_of(reference);
  const bool is_exact = criterion.mode == Mode::exact;
  const auto fits = [&](int64_t i) {
    const double got = scales.real_at(i / kBlockLength);
    const double wanted = reference_scales.real_at(i / kBlockLength);
    if (std::isnan(wanted)) return !is_exact || std::isnan(got);
    return is_exact ? got == wanted
                    : got <= 2 * wanted;  // One unit in the last place of a scale is all of it.
  };
  std::optional<Mismatch> mismatch = scan(result, fits, [&](int64_t i) {
    return text("its scale is {}, expected {}{}", scales.real_at(i / kBlockLength),
                reference_scales.real_at(i / kBlockLength), is_exact ? "" : " or at most twice that");
  });
  if (mismatch) return mismatch;
  for (int64_t i = 0; !is_exact && i < expected.size(); ++i) {
    const double ratio = reference_scales.real_at(i / kBlockLength) / scales.real_at(i / kBlockLength);
    // A block that holds an infinity or NaN has no values to speak of.
    double& value = expected.mutable_data<double>()[i];
    value = std::isnan(ratio) ? values.real_at(i) : value * ratio;
  }
  if (criterion.needs_bounds())
    fail("mode {} does not apply to {}", name_of(criterion.mode), name_of(result.type()));
  return FloatComparison(criterion, {expected}, values).run();
}

void expect_reference(std::string_view what, const Tensor& tensor, const Tensor& wanted) {
  if (!tensor.has_value()) fail("there is no {} tensor, and the mode needs one", what);
  if (!same_type_and_shape(tensor, wanted))
    fail("the {} tensor is {}, and must be {}", what, describe(tensor), describe(wanted));
}

}  // namespace

std::optional<Mismatch> compare(const Criterion& criterion, const Reference& reference,
                                const Tensor& result) {
  const Tensor declared(criterion.type, criterion.shape.value_or(reference.values.shape()));
  const Tensor precise(precise_type(declared.type()), declared.shape());
  expect_reference("reference", reference.values, precise);
  if (criterion.needs_bounds() || (criterion.mode == Mode::reduce_product && reference.bounds.has_value()))
    expect_reference("bounds", reference.bounds, precise);
  if (!same_type_and_shape(result, declared))
    return Mismatch{text("got {}, expected {}", describe(result), describe(declared))};

  if (is_block_scaled(declared.type())) return compare_blocks(criterion, reference.values, result);
  if (is_float(declared.type())) return FloatComparison(criterion, reference, result).run();
  if (criterion.mode != Mode::exact && criterion.mode != Mode::rescale_inexact)
    fail("mode {} does not apply to {}", name_of(criterion.mode), name_of(declared.type()));
  return compare_integers(criterion, reference, result);
}

}  // namespace tosakit::verif
