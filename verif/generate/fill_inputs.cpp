// Chooses data that suits the operator that will read it.
#include <algorithm>
#include <cmath>

#include "core/block_scale.h"
#include "kernels/math.h"
#include "verif/data/domain.h"
#include "verif/data/dot_product_sets.h"
#include "verif/data/values.h"
#include "verif/generate/recipes.h"

namespace tosakit::verif {
namespace {

// Inputs that the scale takes to a little beyond the output's range.
Tensor rescale_input(const Draft& draft) {
  const Tensor& like = draft.inputs[0];
  const bool is_unsigned = draft.attributes.input_unsigned;
  const IntegerRange range = range_of(like.type(), is_unsigned);
  const int64_t zero_point = draft.inputs[3].integer_at(0) & (is_unsigned ? range.max : -1);
  const double scale =
      std::ldexp(std::max(1.0, draft.inputs[1].real_at(0)), -static_cast<int>(draft.inputs[2].integer_at(0)));
  const auto reach =
      static_cast<int64_t>(std::clamp(1.5 * limits_of(draft.outputs[0].type()).second / scale, 4.0, 0x1p47));
  const int64_t low = std::max(range.min, zero_point - reach);
  const int64_t high = std::min(range.max, zero_point + reach);
  return tabulate(like, [&](int64_t) { return draft.random->between(low, high); });
}

Tensor ordinary_floats(const Draft& draft, size_t input) {
  const Tensor& like = draft.inputs[input];
  Random& random = *draft.random;
  if (draft.is_dot_product()) return uniform_values(like, -1, 1, random);
  if (draft.op() == Op::resize) return uniform_values(like, -100, 100, random);
  if (draft.op() == Op::pow && input == 1) return uniform_values(like, -3, 3, random);
  if (draft.op() == Op::reduce_product) {  // No order of multiplying may overflow.
    const double margin = std::min(0.5, 4.0 / static_cast<double>(like.shape()[draft.attributes.axis]));
    return tabulate(like, [&](int64_t) {
      const double magnitude = random.real(1 - margin, 1 + margin);
      return random.one_in(2) ? -magnitude : magnitude;
    });
  }
  Tensor values = scattered_values(like, draft.data == Data::wide ? 200 : 6, random);
  if (draft.op() != Op::log && draft.op() != Op::rsqrt) return values;
  return tabulate(like, [&](int64_t i) { return std::abs(values.real_at(i)); });
}

Tensor special_input(const Draft& draft, size_t input) {
  const Tensor& like = draft.inputs[input];
  Random& random = *draft.random;
  if (is_float(like.type()) && (draft.is_dot_product() || draft.op() == Op::reduce_product)) {
    const int64_t terms = std::max<int64_t>(4, kernel_size(draft.op(), draft.attributes, draft.inputs));
    return tame_special_values(like, input == 0 ? terms : 8 * terms, random);
  }
  std::vector<double> values = special_values(like.type());
  // With a larger power, POW's bound can be 0 times infinity, which Arm's checker fails any result for.
  if (draft.op() == Op::pow && input == 1)
    std::erase_if(values, [](double power) { return std::abs(power) > 128; });
  const auto count = std::ssize(values);
  const bool by_row = draft.data_inputs() - input == 2;
  return tabulate(like, [&](int64_t i) {
    if (draft.data == Data::pairs) return values[(by_row ? i / like.shape().back() : i) % count];
    return draft.data == Data::mostly_nan && !random.one_in(4) ? math::kNan : random.pick(values);
  });
}

Tensor data_set_input(const Draft& draft, size_t input) {
  Shape kernel;
  for (const WindowAxis& window : windows_of(draft)) kernel.push_back(window.kernel);
  return dot_product_values(draft.inputs[input],
                            {.op = draft.op(),
                             .position = static_cast<int>(input),
                             .set = draft.data_set,
                             .kernel_size = kernel_size(draft.op(), draft.attributes, draft.inputs),
                             .output_type = draft.outputs[0].type(),
                             .kernel = kernel,
                             .axis = draft.attributes.axis});
}

Tensor input_value(const Draft& draft, size_t input) {
  const Tensor& like = draft.inputs[input];
  Random& random = *draft.random;
  if (draft.data == Data::ones) return tabulate(like, [](int64_t) { return 1; });
  const bool holds_floats = is_float(like.type());
  const double lowest = limits_of(like.type()).first;
  // An integer bias leaves room for the sum.
  if (!holds_floats && draft.decl->input(input)->name == "bias") {
    const double reach = random.one_in(4) ? -lowest / 4 : 30000;
    return uniform_values(like, -reach, reach, random);
  }
  switch (draft.data) {
    case Data::dot_product_set: return data_set_input(draft, input);
    case Data::special:
    case Data::pairs:
    case Data::mostly_nan: return special_input(draft, input);
    case Data::lowest: return uniform_values(like, lowest, lowest + 3, random);
    default: break;
  }
  if (draft.data == Data::exhaustive && input == 0) return counted_values(like, 0);
  if (draft.data == Data::small && holds_floats)
    return tabulate(like, [&](int64_t) { return random.between(-9, 9); });
  if (draft.op() == Op::rescale) return rescale_input(draft);
  if (draft.decl->input(input)->name == "indices") return uniform_values(like, 0, INT32_MAX, random);
  return holds_floats ? ordinary_floats(draft, input) : scattered_values(like, 0, random);
}

}  // namespace

void fill_inputs(Draft& draft) {
  draft.settle();
  for (size_t input = 0; input < draft.inputs.size(); ++input) {
    Tensor& value = draft.inputs[input];
    if (value.has_value()) continue;
    const DType type = value.type();
    // As the specification makes its data sets: as fp32, and then cast.
    const bool casts = is_block_scaled(type) && draft.data != Data::ones;
    if (casts) value = {DType::fp32, value.shape()};
    value = input_value(draft, input);
    if (casts) value = scaled_in_blocks(value, type);
  }
  if (draft.data != Data::ones)
    make_defined(draft.op(), draft.attributes, draft.inputs, draft.outputs[0].type());
}

}  // namespace tosakit::verif
