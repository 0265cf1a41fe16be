#include "kernels/tuned_dot_product.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "core/strided_copy.h"

namespace tosakit {
namespace {

bool has_gaps(const DotProblem& problem) {
  return std::ranges::any_of(problem.axes,
                             [](const WindowAxis& axis) { return axis.transposed && axis.stride > 1; });
}

LaneFormat choose_format(const DotProblem& problem, Target target) {
  switch (problem.accumulator) {
    case DType::int32:
      return has_vnni(target) && !problem.depthwise && !problem.weights_per_batch && !has_gaps(problem) &&
                     problem.weight_zp == 0
                 ? LaneFormat::int8_quads
                 : LaneFormat::int16_pairs;
    case DType::fp16: return LaneFormat::fp16;
    case DType::fp32: return LaneFormat::fp32;
    default: return LaneFormat::fp64;  // Which holds int48 exactly.
  }
}

std::optional<ElementKernel> conversion(DType from, DType to, int32_t zero_point, Target target) {
  if (element_size(from) == element_size(to) && zero_point == 0) return std::nullopt;
  const ElementOp op = is_float(from) ? ElementOp::cast : ElementOp::subtract_zero_point;
  return ElementKernel(op, from, to, target, {.input_zp = zero_point});
}

// No partial sum's magnitude can exceed this, whatever the data.
double sum_bound(const DotProblem& problem, DType weight_type) {
  const auto reach = [](DType type, int32_t zero_point) {
    return static_cast<double>(std::max(range_of(type).max - zero_point, zero_point - range_of(type).min));
  };
  int64_t terms = problem.terms();
  for (const WindowAxis& axis : problem.axes) {
    if (axis.transposed) terms = terms / axis.kernel * divide_up(axis.kernel, axis.stride);
  }
  return static_cast<double>(terms) * reach(problem.input, problem.input_zp) *
         reach(weight_type, problem.weight_zp);
}

// Inputs are stored with their padding, which a huge stride or dilation could make far larger than the job.
bool has_sparse_padding(const DotProblem& problem) {
  double padded = 1;
  double inputs = 1;
  double products = 1;
  for (const WindowAxis& axis : std::span(problem.axes).last(problem.depthwise ? 1 : 3)) {
    if (axis.transposed) continue;
    padded *= static_cast<double>(axis.pad_before + axis.input + axis.pad_after);
    inputs *= static_cast<double>(axis.input);
    products *= static_cast<double>(axis.output) * static_cast<double>(axis.kernel);
  }
  return padded > 16 * (inputs + products);
}

// `output` may be `sums`.
bool finish_int48(const std::byte* sums, const double* bias, std::byte* output, size_t count) {
  uint64_t beyond = 0;
  for (size_t i = 0; i < count; ++i) {
    double sum = 0;
    std::memcpy(&sum, sums + i * sizeof(sum), sizeof(sum));
    const auto result = static_cast<int64_t>(sum + bias[i]);
    std::memcpy(output + i * sizeof(result), &result, sizeof(result));
    beyond |= static_cast<uint64_t>(result - range_of(DType::int48).min) >> 48;
  }
  return beyond == 0;
}

std::unique_ptr<DotEngine> make_engine(const DotProblem& problem, const LaneLayout& layout,
                                       const Tensor& weight, ThreadPool& pool) {
  if (problem.weights_per_batch) return make_unpacked_engine(problem, layout, weight);
  if (problem.depthwise) return make_depthwise_engine(problem, layout, weight);
  return (has_gaps(problem) ? make_transposed_engine : make_gemm_engine)(problem, layout, weight, pool);
}

void stage(const std::optional<ElementKernel>& convert, const std::byte* source, std::byte* target,
           size_t count, DType operand) {
  if (convert) {
    convert->run({source}, target, count);
  } else {
    std::memcpy(target, source, count * element_size(operand));
  }
}

}  // namespace

LaneLayout::LaneLayout(const DotProblem& problem, DType weight_type, Target target)
    : format(choose_format(problem, target)),
      kernels(find_dot_lanes(target, format)),
      operand(format == LaneFormat::fp64 ? DType::fp64 : DType::fp32),
      sum(problem.accumulator == DType::int32 ? DType::int32 : operand),
      padding_byte(format == LaneFormat::int8_quads ? problem.input_zp + 128 : 0) {
  if (format == LaneFormat::int8_quads) operand = DType::int8;
  if (format == LaneFormat::int16_pairs) operand = problem.weights_per_batch ? DType::int32 : DType::int16;
  group = lane_size() / element_size(operand);
  padded_channels =
      round_up<size_t>(problem.output_channels, kernels.lanes * (problem.depthwise ? group : 1));
  // Quads take inputs plus 128. The sums start lower to make up for that and for the zero point.
  convert_input =
      conversion(problem.input, operand, format == LaneFormat::int8_quads ? -128 : problem.input_zp, target);
  convert_weight = conversion(weight_type, operand, problem.weight_zp, target);
}

void LaneLayout::stage_inputs(const std::byte* source, std::byte* target, size_t count) const {
  stage(convert_input, source, target, count, operand);
}

void LaneLayout::stage_weights(const std::byte* source, std::byte* target, size_t count) const {
  stage(convert_weight, source, target, count, operand);
}

Buffer zeroed(size_t size) {
  Buffer buffer = Buffer::allocate(size);
  std::memset(buffer.data(), 0, size);
  return buffer;
}

TunedDotProduct::TunedDotProduct(const DotProblem& problem, const Tensor& weight, const Tensor& bias,
                                 Target target, ThreadPool& pool)
    : problem_(problem), layout_(problem, weight.type(), target) {
  const bool is_integer = !is_float(problem.accumulator);
  const double headroom =
      is_integer ? static_cast<double>(range_of(problem.accumulator).max) - sum_bound(problem, weight.type())
                 : 0;
  if (headroom < 0 || has_sparse_padding(problem)) return;
  engine_ = make_engine(problem_, layout_, weight, pool);
  if (!is_integer && !padding_is_harmless(weight)) {
    engine_.reset();
    return;
  }
  const auto leaves_room = [&](int32_t value) { return std::abs(static_cast<double>(value)) <= headroom; };
  prepare_bias(bias,
               layout_.sum == DType::int32 &&
                   std::all_of(bias.data<int32_t>(), bias.data<int32_t>() + bias.size(), leaves_room),
               target);
  if (is_narrow_float(problem.output)) {
    narrow_.emplace(ElementOp::cast, DType::fp32, problem.output, target);
    widen_.emplace(ElementOp::cast, problem.output, DType::fp32, target);
  }
}

// The engines multiply padding and skip gaps, whatever the problem asks. That changes no sum unless a weight
// is infinite or NaN.
bool TunedDotProduct::padding_is_harmless(const Tensor& weight) const {
  if (problem_.multiply_padding) {
    return !has_gaps(problem_) ||
           std::ranges::all_of(weight.reals(), [](double value) { return std::isfinite(value); });
  }
  if (std::ranges::none_of(problem_.axes, &WindowAxis::reads_padding)) return true;
  const Buffer sums = engine_->padding_sums();
  return std::ranges::all_of(sums.bytes().first(problem_.output_channels * layout_.lane_size()),
                             [](std::byte part) { return part == std::byte{0}; });
}

void TunedDotProduct::prepare_bias(const Tensor& bias, bool fits_accumulator, Target target) {
  const int64_t channels = problem_.output_channels;
  const int64_t bias_step = bias.size() == 1 ? 0 : 1;
  initial_ = zeroed(layout_.padded_channels * layout_.lane_size());
  if (fits_accumulator) {
    CopyAxis axes[] = {{channels, bias_step, 1}};
    strided_copy(bias.data(), initial_.data(), sizeof(int32_t), axes);
  } else {
    constexpr int64_t kLeastRun = 1024;
    const Tensor widened =
        bias.type() == layout_.sum ? bias : Tensor::of(layout_.sum, bias.shape(), bias.reals());
    bias_ = Tensor::uninitialized(layout_.sum,
                                  {std::min(divide_up(kLeastRun, channels), problem_.pixels()), channels});
    CopyAxis axes[] = {{bias_.shape()[0], 0, channels}, {channels, bias_step, 1}};
    strided_copy(widened.data(), bias_.mutable_data(), layout_.lane_size(), axes);
    add_.emplace(ElementOp::add, layout_.sum, layout_.sum, target);
  }
  if (layout_.format != LaneFormat::int8_quads || problem_.input_zp == -128) return;
  // This may wrap round, but so do the lanes, and the true sum is known to fit.
  const Buffer excess = engine_->padding_sums();
  for (int64_t channel = 0; channel < channels; ++channel)
    initial_.data<uint32_t>()[channel] -= excess.data<uint32_t>()[channel];
}

// Adds the bias to at most as many sums as it is long. `output` may be `sums`.
bool TunedDotProduct::finish(std::byte* sums, std::byte* output, size_t count,
                             const Epilogue& epilogue) const {
  if (problem_.output == DType::int48) return finish_int48(sums, bias_.data<double>(), output, count);
  if (epilogue.add_and_clamp) return epilogue.add_and_clamp->run({sums, bias_.data()}, output, count);
  if (!add_) return false;
  if (!narrow_ || !widen_) return add_->run({sums, bias_.data()}, output, count);
  narrow_->run({sums}, output, count);
  widen_->run({output}, sums, count);
  add_->run({sums, bias_.data()}, sums, count);
  return narrow_->run({sums}, output, count);
}

bool TunedDotProduct::run(const std::byte* input, std::byte* output, const Epilogue& epilogue,
                          ThreadPool& pool) const {
  if (!engine_) return false;
  const std::optional<RescaleKernel>& rescale = epilogue.rescale;
  const size_t output_size = element_size(rescale ? rescale->params().output : problem_.output);
  std::atomic<bool> sound = true;
  engine_->run(input, initial_, pool, [&](std::byte* sums, size_t first_pixel, size_t pixels) {
    const size_t offset = first_pixel * problem_.output_channels;
    const size_t count = pixels * problem_.output_channels;
    std::byte* results = output + offset * output_size;
    for (size_t done = 0; bias_.has_value() && done < count; done += bias_.size()) {
      std::byte* part = sums + done * layout_.lane_size();
      if (!finish(part, rescale ? part : results + done * output_size,
                  std::min<size_t>(bias_.size(), count - done), epilogue)) {
        sound = false;
      }
    }
    if (rescale) {
      if (rescale->run(sums, results, offset, count)) sound = false;
    } else if (!bias_.has_value()) {
      std::memcpy(results, sums, count * output_size);
    }
  });
  return sound;
}

}  // namespace tosakit
