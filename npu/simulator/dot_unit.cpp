#include "npu/simulator/dot_unit.h"

#include <algorithm>

#include "npu/isa/weight_decoder.h"
#include "npu/isa/weight_order.h"
#include "npu/simulator/output_stage.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kLargestWeightSum = 127 * 65536;

WindowAxis window_axis(const KernelAxis& axis, int64_t outputs) {
  return {axis.inputs(outputs), outputs,         axis.taps(),   axis.stride,
          axis.dilation,        axis.pad_before, axis.pad_after};
}

// Unsigned inputs are moved down by 128, and their zero point with them.
int32_t signed_zero_point(const FeatureMap& map) { return map.zero_point - (map.type.is_signed ? 0 : 128); }

template <class Lane>
Tensor shifted_weights(DType type, const Tensor& weights, int32_t zero_point) {
  Tensor shifted = Tensor::uninitialized(type, weights.shape());
  std::transform(weights.data<int16_t>(), weights.data<int16_t>() + weights.size(),
                 shifted.mutable_data<Lane>(),
                 [=](int16_t weight) { return static_cast<Lane>(weight + zero_point); });
  return shifted;
}

}  // namespace

Weights read_weights(const Machine& machine, const KernelOp& op) {
  const int64_t channels = op.size.depth;
  const int64_t terms = op.macs() / op.size.volume();
  Weights weights;
  std::vector<int64_t> sums(channels);
  for (int core = 0; core < op.cores; ++core) {
    const WeightOrder order(op, machine.accelerator, core);
    const ByteRange bytes = op.weights.cores[core];
    const std::vector<int16_t> stream = decode_weights(
        {machine.at(op.weights.region, bytes.begin), static_cast<size_t>(bytes.size)}, order.size());
    // Only now is the size known to be real.
    if (core == 0) weights.values = Tensor::uninitialized(DType::int16, {channels * terms});
    auto* values = weights.values.mutable_data<int16_t>();
    int64_t unplaced = 0;
    int16_t least = 0;
    int16_t greatest = 0;
    for (const int16_t weight : stream) {
      unplaced += std::abs(weight);
      least = std::min(least, weight);
      greatest = std::max(greatest, weight);
    }
    weights.range = {std::min<int64_t>(weights.range.min, least),
                     std::max<int64_t>(weights.range.max, greatest)};
    order.for_each([&](const WeightOrder::Run& run) {
      int16_t* target = values + (op.sums_depth() ? run.channel * terms + run.tap * op.ifm_depth + run.input
                                                  : run.tap * channels + run.channel);
      int64_t sum = 0;
      for (int64_t i = 0; i < run.count; ++i) {
        target[i] = stream[run.position + i];
        sum += std::abs(target[i]);
      }
      sums[run.channel] += sum;
      unplaced -= sum;
    });
    if (unplaced != 0)
      fail("the weight stream was made for another kernel or block: its padding is not zero");
  }
  weights.largest_sum = std::ranges::max(sums);
  if (weights.largest_sum > kLargestWeightSum) {
    hazard(Hazard::beyond_limits, "one channel's weights sum to {} in magnitude; the limit is {}",
           weights.largest_sum, kLargestWeightSum);
  }
  return weights;
}

DotUnit::DotUnit(const Machine& machine, const KernelOp& op, const Weights& weights)
    : op_(op),
      bound_(weights.largest_sum * reach_of(op.ifm)),
      narrow_(machine.target != Target::literal && op.ifm.type.size == 1 &&
              op.ifm.type.range().contains(op.ifm.zero_point) &&
              weights.range.max - weights.range.min <= 255),
      problem_{.axes = {WindowAxis(), window_axis(op.y, op.size.height), window_axis(op.x, op.size.width)},
               .input_channels = op.ifm_size().depth,
               .output_channels = op.size.depth,
               .depthwise = !op.sums_depth(),
               .channels_last = !op.sums_depth()} {
  // The limit on the weights keeps 8-bit sums within int32.
  static_assert(kLargestWeightSum * 255 <= INT32_MAX);
  if (narrow_) {
    problem_.input_zp = signed_zero_point(op.ifm);
    problem_.weight_zp =
        static_cast<int32_t>(std::clamp<int64_t>(0, -128 - weights.range.min, 127 - weights.range.max));
    weights_ = shifted_weights<int8_t>(DType::int8, weights.values, problem_.weight_zp);
  } else {
    problem_.input = problem_.accumulator = problem_.output = DType::fp64;
    weights_ = shifted_weights<double>(DType::fp64, weights.values, 0);
  }
  if (machine.target == Target::literal) return;

  const LaneLayout& layout = layout_.emplace(problem_, weights_.type(), machine.target);
  engine_ = problem_.depthwise ? make_depthwise_engine(problem_, layout, weights_)
                               : make_gemm_engine(problem_, layout, weights_, machine.pool);
  weights_.release();
  // The lanes may see inputs with an offset, and what that adds is what a window of padding comes to.
  initial_ = zeroed(layout.padded_channels * layout.lane_size());
  if (!narrow_) return;
  const Buffer excess = engine_->padding_sums();
  for (int64_t channel = 0; channel < op.size.depth; ++channel)
    initial_.data<uint32_t>()[channel] = 0 - excess.data<uint32_t>()[channel];
}

bool DotUnit::serves(const KernelOp& op) const {
  return op.size == op_.size && op.y == op_.y && op.x == op_.x && op.ifm.type == op_.ifm.type &&
         op.ifm.zero_point == op_.ifm.zero_point;
}

Buffer DotUnit::read_input(const Machine& machine, const KernelOp& op) const {
  const int64_t count = op.ifm_size().volume();
  const Buffer stored = machine.gather(op.ifm, op.ifm_size());
  if (narrow_) {
    if (!op.ifm.type.is_signed) {
      for (uint8_t& element : std::span(stored.data<uint8_t>(), count)) element ^= 0x80;
    }
    return upscale(op, stored, 1, problem_.input_zp);
  }
  const Buffer values = Buffer::allocate(count * sizeof(int32_t));
  machine.loops.widen(op.ifm.type, op.ifm.zero_point, stored.data(), values.data<int32_t>(), count);
  const Buffer reals = Buffer::allocate(count * sizeof(double));
  std::copy_n(values.data<int32_t>(), count, reals.data<double>());
  return upscale(op, reals, sizeof(double), 0);
}

void DotUnit::run(const Machine& machine, const Step& step) const {
  const auto& op = std::get<KernelOp>(step.operation);
  const Buffer input = read_input(machine, op);
  const OutputStage stage(machine, step, op.ofm_scale, bound_);
  const auto sink = [&](std::byte* sums, size_t first_pixel, size_t pixels) {
    const auto first = static_cast<int64_t>(first_pixel);
    const auto count = static_cast<int64_t>(pixels);
    if (narrow_) return stage.write(reinterpret_cast<const int32_t*>(sums), first, count);
    const auto* reals = reinterpret_cast<const double*>(sums);
    const std::vector<int64_t> integers(reals, reals + count * op.size.depth);
    if (!accumulators_hold(op, bound_)) check_accumulators(op, integers);
    stage.write(integers.data(), first, count);
  };
  if (engine_) return engine_->run(input.data(), initial_, machine.pool, sink);

  Tensor sums = Tensor::uninitialized(DType::fp64, {op.size.volume()});
  const Tensor reals(DType::fp64, {static_cast<int64_t>(input.size() / sizeof(double))}, input);
  literal_dot_product(problem_, reals, weights_, Tensor::zeros(DType::fp64, {1}), sums);
  sink(sums.mutable_data(), 0, op.size.area());
}

}  // namespace tosakit::npu
