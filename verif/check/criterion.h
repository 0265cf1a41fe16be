#pragma once

#include <span>

#include "graph/graph.h"

namespace tosakit::verif {

// The kinds of precision rule, as `meta.compliance` in a desc.json names them.
enum class Mode : uint8_t {
  exact,
  ulp,
  abs_error,
  precomputed,   // The bounds tensor is the tolerance itself.
  relative,      // As `max_relative`, but its units in the last place are those of each reference value.
  max_relative,  // One tolerance for the whole tensor, from the largest input.
  reduce_product,
  dot_product,
  fp_special,  // Only the sign, and whether the value is finite, infinite or NaN.
  rescale_inexact,
  from_block,  // One unit in the last place of the value, times the scale that the bounds tensor gives.
};

// Such as "DOT_PRODUCT".
std::string_view name_of(Mode mode);
std::optional<Mode> parse_mode(std::string_view name);

// How near to the reference one output must be. A mode reads only its own fields.
struct Criterion {
  Mode mode = Mode::exact;
  // If it is block-scaled and the output is not, the next output has the scales, and the two are judged as
  // one.
  DType type = DType::unknown;
  std::optional<Shape> shape;

  // ulp: away from zero and, unless it is negative, towards zero.
  double ulp = 0;
  double ulp_lower = -1;

  // abs_error: `base_bound` plus the bounds tensor's value, in units in the last place of the reference.
  double base_bound = 0;
  double lower_bound = 0;           // The least tolerance, in units in the last place of 1.
  double normal_divisor = 1;        // 2 asks for only half of the fraction bits.
  double max_compare = 0;           // The least tolerance, as it stands.
  bool bound_as_magnitude = false;  // The units are those of the bounds tensor's value, which is not added.

  // relative and max_relative.
  double max = 0;
  double scale = 0;
  double ulp_bound = 0;

  // reduce_product.
  int64_t factors = 0;

  // dot_product. The two bounds follow from `ksb` where they are 0.
  int64_t data_set = -1;
  int64_t ksb = 0;
  int64_t abs_bound = 0;
  double variance_bound = 0;

  // rescale_inexact.
  bool unsigned_data = false;

  [[nodiscard]] bool needs_bounds() const;
};

// The number of products in each result of a dot-product operator, or 0 for any other operator.
int64_t kernel_size(Op op, const Attributes& attributes, std::span<const Tensor> inputs);

// The specification's rule for an output of a legal operator. RESIZE needs its input's value. `data_set` is
// the specification's data set that the inputs come from, or -1.
Criterion criterion_for(Op op, const Attributes& attributes, std::span<const Tensor> inputs,
                        const Tensor& output, int data_set = -1, Edition edition = Edition::v1_0);

// The largest magnitude among the finite elements.
double largest_magnitude(const Tensor& tensor);

}  // namespace tosakit::verif
