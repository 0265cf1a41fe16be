#include "npu/compiler/layer_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/verdict.h"
#include "npu/compiler/storage_layout.h"
#include "npu/compiler/weight_encoder.h"
#include "npu/isa/stream.h"
#include "npu/isa/weight_order.h"

namespace tosakit::npu {
namespace {

// Each channel's share follows the lengths of its weights.
std::vector<double> shares_of(std::span<const int16_t> weights, int64_t channels) {
  const size_t count = weights.size() / channels;
  std::vector<double> shares{0};
  for (; !weights.empty(); weights = weights.subspan(count)) {
    int64_t size = 0;
    for (const int16_t weight : weights.first(count)) size += weight == 0 ? 1 : 16;
    shares.push_back(shares.back() + static_cast<double>(size));
  }
  for (double& share : shares) share /= shares.back();
  return shares;
}

// A share of the flash is worth half of that share of the time.
double cycles_per_byte(const Program& program, const Hardware& hardware) {
  double bytes = 1;
  double cycles = 1;
  for (const Layer& layer : program.layers) {
    const auto weights = static_cast<double>(layer.weights ? layer.weights->size() : 0);
    bytes += weights + kSliceBytes;
    cycles += std::max({static_cast<double>(layer.op.macs()) / hardware.accelerator->macs,
                        static_cast<double>(layer.op.size.volume()),
                        weights / hardware.memory_of(kConstantRegion).bytes_per_cycle});
  }
  return std::clamp(cycles / bytes / 2, 0.1, 16.0);
}

}  // namespace

LayerCost::LayerCost(const Layer& layer, const Hardware& hardware, double cycles_per_byte)
    : hardware_(hardware),
      cycles_per_byte_(cycles_per_byte),
      op_(layer.op),
      is_sideways_(layer.is_sideways),
      weights_(layer.weights) {
  op_.cores = hardware.accelerator->cores;
  op_.ifm = StorageLayout().map(layer.ifm, 0, 0);
  op_.ofm = StorageLayout().map(layer.ofm, 0, 0);
  if (layer.ifm2) op_.ifm2 = StorageLayout().map(*layer.ifm2, 0, 0);
  op_.scales.cores[0].size = std::ssize(layer.records) * ScaleRecord::kSize;
  if (!weights_) return;
  shares_ = shares_of(*weights_, op_.size.depth);
  KernelOp whole = op_;
  whole.cores = 1;
  whole.block = kLargestBlock;
  int64_t known_padding = -1;
  for (const bool part_kernel : {false, true}) {
    whole.part_kernel = part_kernel;
    const int64_t padding = WeightOrder(whole, *hardware.accelerator, 0).size() - std::ssize(*weights_);
    weight_bytes_[part_kernel ? 1 : 0] = std::exchange(known_padding, padding) == padding
                                             ? weight_bytes_[0]
                                             : estimate_encoded_bytes(*weights_, padding);
  }
}

int64_t LayerCost::weight_bytes(bool part_kernel, Interval channels) const {
  if (!weights_) return 0;
  const double share = shares_[channels.end()] - shares_[channels.first];
  const int64_t bytes = std::llround(share * static_cast<double>(weight_bytes_[part_kernel ? 1 : 0]));
  return round_up<int64_t>(bytes + 1, 16);
}

int64_t LayerCost::slice_bytes(bool part_kernel, int64_t depth) const {
  depth = std::min(depth, op_.size.depth);
  int64_t largest = 0;
  for (int64_t first = 0; first < op_.size.depth; first += depth)
    largest = std::max(largest, weight_bytes(part_kernel, {first, std::min(depth, op_.size.depth - first)}));
  // It errs on the large side, since a buffer that turns out too small is of no use.
  return round_up<int64_t>(largest + largest / 32 + depth * ScaleRecord::kSize, 16) + 32 * op_.cores;
}

const std::vector<BlockChoice>& LayerCost::blocks(int64_t stripe, const OperandHomes& homes, bool buffered) {
  int key = buffered ? 1 : 0;
  for (const Home& home : homes) key = (key * kRegions + home.region) * 2 + static_cast<int>(home.layout);
  std::vector<BlockChoice>& choices = blocks_[{stripe, key}];
  if (!choices.empty()) return choices;

  KernelOp op = op_;
  for (size_t i = 0; FeatureMap * map : {&op.ifm, &op.ifm2, &op.ofm}) {
    map->layout = homes[i].layout;
    map->region = homes[i++].region;
  }
  if (stripe < op.size.height) op.y.pad_before = op.y.pad_after = 0;
  op.size.height = stripe;
  if (is_sideways_) transpose(op);
  op.weights.region = op.scales.region = buffered ? hardware_.fastest_region() : kConstantRegion;
  for (const bool part_kernel : {false, true}) {
    if (part_kernel && op.function != Function::conv) break;
    op.part_kernel = part_kernel;
    op.weights.cores[0].size = weight_bytes_[part_kernel ? 1 : 0];
    std::ranges::copy(choose_blocks(op, hardware_), std::back_inserter(choices));
  }
  if (choices.empty()) fail("no block of a {} fits in SHRAM", name_of(op));
  const double price = cycles_per_byte_ / static_cast<double>(divide_up(op_.size.height, stripe));
  std::ranges::stable_sort(choices, {}, [&](const BlockChoice& choice) {
    return choice.cycles + price * static_cast<double>(weight_bytes_[choice.part_kernel ? 1 : 0]);
  });
  return choices;
}

CostModel::CostModel(const Program& program, const Hardware& hardware)
    : hardware_(hardware), cycles_per_byte_(cycles_per_byte(program, hardware)) {}

LayerCost& CostModel::of(const Layer& layer) {
  const KernelOp& op = layer.op;
  Shape key;
  const auto add = [&](auto... numbers) { (key.push_back(static_cast<int64_t>(numbers)), ...); };
  add(op.function, op.size.height, op.size.width, op.size.depth, op.ifm_depth, op.upscale, op.accumulator,
      op.activation, op.uses_scalar, op.broadcast[0], op.broadcast[1], op.broadcast[2], op.small_sub_kernels,
      layer.is_sideways, layer.records.size(), std::bit_cast<intptr_t>(layer.weights.get()));
  for (const KernelAxis& axis : {op.y, op.x})
    add(axis.span, axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  for (const View* view : {&layer.ifm, layer.ifm2 ? &*layer.ifm2 : &layer.ifm, &layer.ofm})
    add(view->type.size, view->strides[layer.is_sideways ? 0 : 1]);
  return layers_.try_emplace(std::move(key), layer, hardware_, cycles_per_byte_).first->second;
}

double CostModel::copy_cycles(int64_t bytes) const {
  return static_cast<double>(bytes) / hardware_.memory_of(kConstantRegion).bytes_per_cycle;
}

bool CostModel::buffering_can_pay() const {
  const Memory& fast = hardware_.memory_of(hardware_.fastest_region());
  const Memory& flash = hardware_.memory_of(kConstantRegion);
  return fast.bytes_per_cycle > flash.bytes_per_cycle || fast.read_latency < flash.read_latency;
}

}  // namespace tosakit::npu
