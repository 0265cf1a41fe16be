#include "reference_model/ops/accumulator.h"

#include <mutex>

#include "core/strided_copy.h"
#include "kernels/math.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

bool is_sum(Op op) { return op == Op::reduce_sum || op == Op::avg_pool2d; }

ElementOp step_of(Op op, bool in_fp16) {
  switch (op) {
    case Op::reduce_all: return ElementOp::bitwise_and;
    case Op::reduce_any: return ElementOp::bitwise_or;
    case Op::reduce_min: return ElementOp::minimum;
    case Op::reduce_product: return ElementOp::mul;
    case Op::reduce_max:
    case Op::max_pool2d: return ElementOp::maximum;
    default: return in_fp16 ? ElementOp::add_fp16 : ElementOp::add;
  }
}

Tensor initial_value(Op op, DType stored, NanMode nan_mode) {
  const DType type = is_narrow_float(stored)                  ? DType::fp32
                     : is_sum(op) && element_size(stored) < 4 ? DType::int32
                                                              : stored;
  double value = op == Op::reduce_all || op == Op::reduce_product ? 1 : 0;
  if (op == Op::reduce_max || op == Op::max_pool2d || op == Op::reduce_min) {
    const bool from_top = op == Op::reduce_min;
    if (!is_float(type))
      return Tensor::of(type, {}, std::array{from_top ? range_of(type).max : range_of(type).min});
    value = nan_mode == NanMode::ignore ? math::kNan : from_top ? math::kInfinity : -math::kInfinity;
  }
  return Tensor::of(type, {}, {value});
}

// Their product is the largest that any order of multiplying can reach on the way.
Tensor factors_of_at_least_one(const Tensor& factors) {
  Tensor result = Tensor::uninitialized(DType::fp64, factors.shape());
  for (int64_t i = 0; i < result.size(); ++i)
    result.mutable_data<double>()[i] = std::max(std::abs(factors.data<double>()[i]), 1.0);
  return result;
}

}  // namespace

Accumulator::Accumulator(Op op, DType stored, DType declared_sum, NanMode nan_mode, Target target)
    : literal_(target == Target::literal),
      initial_(initial_value(op, stored, nan_mode)),
      step_(step_of(op, declared_sum == DType::fp16 && stored != DType::fp64)),
      kernel_(step_, type(), type(), target, {.ignore_nan = nan_mode == NanMode::ignore}) {}

bool Accumulator::folds_fast(int64_t length) const {
  if (literal_ || step_ == ElementOp::add_fp16) return false;
  if (step_ == ElementOp::add || step_ == ElementOp::mul) return is_float(type()) && length >= 8;
  return length >= (element_size(type()) < 4 ? 512 : 32);  // The others are vectors along the row.
}

void Accumulator::start(std::byte* totals, int64_t count) const {
  CopyAxis axes[] = {{count, 0, 1}};
  strided_copy(initial_.data(), totals, initial_.byte_size(), axes);
}

std::optional<int64_t> Accumulator::add_row(std::byte* totals, const std::byte* inputs, int64_t count) const {
  if (!literal_)
    return kernel_.run({totals, inputs}, totals, count) ? std::nullopt : std::optional<int64_t>(0);
  const std::optional<Violation> violation = kernel_.run_literal({totals, inputs}, totals, count);
  return violation ? std::optional(violation->offset) : std::nullopt;
}

void AccumulatingNode::eval() {
  const auto accumulator = [&](Target with) {
    return Accumulator(op(), input().type(), setup().row.types[1], attributes().nan_mode, with);
  };
  const Accumulator tuned = accumulator(target());
  Tensor values = gives_bounds() && is_sum(op()) ? summand(0) : widened_input();
  if (gives_bounds() && op() == Op::reduce_product) values = factors_of_at_least_one(values);
  if (values.type() != tuned.type()) {
    values = Tensor::uninitialized(tuned.type(), input().shape());
    ElementKernel(ElementOp::subtract_zero_point, input().type(), tuned.type(), target(),
                  {.input_zp = zero_point(1)})
        .run({input().data()}, values.mutable_data(), values.size());
  }
  Tensor results = Tensor::uninitialized(computed_type(output().type()), output().shape());
  if (accumulate(tuned, values, results, pool())) {
    ThreadPool one_thread;  // So that the same element is named however the work was divided.
    violate_at(Rule::accumulator_overflow, output(),
               accumulate(accumulator(Target::literal), values, results, one_thread).value_or(0),
               text("a partial sum is outside {}", name_of(tuned.type())));
  }
  output().share(converted(results, output().type(), target()));
}

std::optional<int64_t> AccumulatingNode::any_overflow(
    ThreadPool& threads, size_t count, size_t grain,
    FunctionRef<std::optional<int64_t>(int64_t, int64_t)> task) {
  std::mutex mutex;
  std::optional<int64_t> found;
  threads.for_ranges(count, grain, [&](size_t begin, size_t end) {
    const std::optional<int64_t> offset = task(static_cast<int64_t>(begin), static_cast<int64_t>(end));
    const std::lock_guard lock(mutex);
    if (offset) found = offset;
  });
  return found;
}

}  // namespace tosakit
