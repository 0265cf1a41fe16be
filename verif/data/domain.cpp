#include "verif/data/domain.h"

#include <algorithm>
#include <cmath>

#include "core/scaling.h"

namespace tosakit::verif {
namespace {

constexpr IntegerRange kInt32 = range_of(DType::int32);

// `change(value, offset)` gives each new element.
void update(Tensor& tensor, FunctionRef<int64_t(int64_t, int64_t)> change) {
  const std::vector<int64_t> values = tensor.integers();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (const int64_t changed = change(values[i], i); changed != values[i]) tensor.set_integer(i, changed);
  }
}

void clamp_all(Tensor& tensor, int64_t low, int64_t high) {
  update(tensor, [&](int64_t value, int64_t) { return std::clamp(value, low, high); });
}

// Keeps the values that are in range, and spreads the others over it.
void wrap_all(Tensor& tensor, int64_t count) {
  update(tensor, [&](int64_t value, int64_t) { return (value % count + count) % count; });
}

// Visits the offsets of the two elements that give each result.
void for_each_pair(const Tensor& a, const Tensor& b, FunctionRef<void(int64_t, int64_t)> visit,
                   size_t axis = 0, int64_t in_a = 0, int64_t in_b = 0) {
  if (axis == a.shape().size()) return visit(in_a, in_b);
  const int64_t size_a = a.shape()[axis];
  const int64_t size_b = b.shape()[axis];
  for (int64_t i = 0; i < std::max(size_a, size_b); ++i)
    for_each_pair(a, b, visit, axis + 1, in_a * size_a + std::min(i, size_a - 1),
                  in_b * size_b + std::min(i, size_b - 1));
}

// Halving the second operand keeps the pairs before it in range.
template <class T>
void avoid_overflow(Op op, std::span<Tensor> inputs) {
  const int64_t shift = op == Op::mul ? inputs[2].integer_at(0) : 0;
  if (element_size(inputs[0].type()) != sizeof(T) || (op == Op::mul && shift == 0)) return;
  const auto* first = inputs[0].data<T>();
  auto* second = inputs[1].mutable_data<T>();
  const auto fits = [&](int64_t a, int64_t b) {
    // The pseudocode rounds the product in 64 bits.
    if (op == Op::mul)
      return a * b < (int64_t{1} << 62) && kInt32.contains((((a * b) >> (shift - 1)) + 1) >> 1);
    T result = 0;
    return !(op == Op::add ? __builtin_add_overflow(a, b, &result) : __builtin_sub_overflow(a, b, &result));
  };
  for_each_pair(inputs[0], inputs[1], [&](int64_t a, int64_t b) {
    if (op == Op::intdiv &&
        (second[b] == 0 || (first[a] == std::numeric_limits<T>::min() && second[b] == -1)))
      second[b] = 1;
    while (op != Op::intdiv && !fits(first[a], second[b])) second[b] /= 2;
  });
}

void define_pow(Tensor& base, Tensor& power) {
  for_each_pair(base, power, [&](int64_t a, int64_t b) {
    if (!std::isfinite(power.real_at(b))) power.set_real(b, 2);
    const double x = base.real_at(a);
    // A system may flush a subnormal operand to 0.
    const double least = float_format(base.type()).normal_min;
    const bool is_defined = std::isfinite(x) && (std::abs(x) >= least || power.real_at(b) >= least);
    base.set_real(a, is_defined ? std::abs(x) : 3);
  });
}

void define_sum(Tensor& input, int32_t axis) {
  const int64_t stride = dense_strides(input.shape())[axis];
  const int64_t span = stride * input.shape()[axis];
  const IntegerRange range = range_of(input.type());
  std::vector<int64_t> sums(input.size() / input.shape()[axis]);
  update(input, [&](int64_t value, int64_t offset) {
    int64_t& sum = sums[offset / span * stride + offset % stride];
    value = std::clamp(value, range.min - std::min<int64_t>(sum, 0), range.max - std::max<int64_t>(sum, 0));
    sum += value;
    return value;
  });
}

void define_table(Tensor& table) {
  int64_t last = 0;
  update(table, [&](int64_t value, int64_t) {
    return last = std::clamp<int64_t>(value, last + INT16_MIN, last + INT16_MAX);
  });
}

void define_scatter(Tensor& indices, int64_t rows) {
  const int64_t width = indices.shape()[1];
  if (width > rows) return;
  wrap_all(indices, rows);
  std::vector<bool> taken;
  update(indices, [&](int64_t row, int64_t offset) {
    if (offset % width == 0) taken.assign(rows, false);
    while (taken[row]) row = (row + 1) % rows;
    taken[row] = true;
    return row;
  });
}

void define_rescale(const Attributes& a, std::span<Tensor> inputs) {
  update(inputs[1], [](int64_t multiplier, int64_t) { return multiplier < 0 ? ~multiplier : multiplier; });
  clamp_all(inputs[2], kMinScaleShift, kMaxScaleShift);
  const std::vector<int64_t> multipliers = inputs[1].integers();
  const std::vector<int64_t> shifts = inputs[2].integers();
  const int64_t mask = a.input_unsigned ? range_of(inputs[0].type(), true).max : -1;
  const int64_t input_zp = inputs[3].integer_at(0) & mask;
  const int64_t output_zp =
      inputs[4].integer_at(0) & (a.output_unsigned ? range_of(inputs[4].type(), true).max : -1);
  update(inputs[0], [&](int64_t stored, int64_t offset) {
    const size_t channel = offset % multipliers.size();
    const Scale scale{static_cast<int32_t>(multipliers[channel]), static_cast<int>(shifts[channel])};
    const int64_t reach = int64_t{1} << (scale.shift - 1);
    int64_t value = (stored & mask) - input_zp;
    if (a.scale32) value = std::clamp(value, -reach, reach - 1);
    // Leaves room for another rounding mode.
    const auto fits = [&](int64_t scaled) {
      return std::abs(scaled) + std::abs(output_zp) < kInt32.max - 1024;
    };
    while (!fits(apply_scale(value, scale))) value /= 2;
    return value + input_zp;
  });
}

void define_floats(Op op, std::span<Tensor> inputs, bool gives_integers) {
  if (op == Op::pow) define_pow(inputs[0], inputs[1]);
  if (op != Op::cast || !gives_integers) return;
  const std::vector<double> values = inputs[0].reals();
  for (int64_t i = 0; i < inputs[0].size(); ++i) {
    if (std::isnan(values[i])) inputs[0].set_real(i, 0);
  }
}

}  // namespace

void make_defined(Op op, const Attributes& attributes, std::span<Tensor> inputs, DType output) {
  if (op == Op::gather) wrap_all(inputs[1], inputs[0].shape()[1]);
  if (op == Op::row_gather || op == Op::row_gather_block_scaled)
    wrap_all(inputs.end()[-2], std::max<int64_t>(inputs[0].shape()[1] - inputs.back().integer_at(0) + 1, 1));
  if (op == Op::scatter) define_scatter(inputs[1], inputs[0].shape()[1]);
  if (op == Op::mul) clamp_all(inputs[2], 0, inputs[0].type() == DType::int32 ? 63 : 0);
  if (inputs.empty()) return;
  if (is_float(inputs[0].type()))
    return define_floats(op, inputs, !is_float(output) && output != DType::boolean);
  const bool is_wide = inputs[0].type() == DType::int64;
  const int64_t largest = is_wide ? INT64_MAX : kInt32.max;
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::intdiv: return (is_wide ? avoid_overflow<int64_t> : avoid_overflow<int32_t>)(op, inputs);
    case Op::abs:
    case Op::negate: return clamp_all(inputs[0], -largest, largest);
    case Op::arithmetic_right_shift:
    case Op::logical_left_shift:
    case Op::logical_right_shift: return wrap_all(inputs[1], bit_width(inputs[0].type()));
    case Op::reduce_sum: return define_sum(inputs[0], attributes.axis);
    case Op::table: return define_table(inputs[1]);
    case Op::rescale: return define_rescale(attributes, inputs);
    default: return;
  }
}

}  // namespace tosakit::verif
