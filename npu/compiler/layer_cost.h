#pragma once

#include <map>

#include "npu/compiler/blocks.h"
#include "npu/compiler/program.h"

// What layers cost in cycles and in flash. Searches ask the same questions many times, so answers are kept.
namespace tosakit::npu {

// About what the commands of one more stripe, of one more slice and of one more DMA take.
inline constexpr int64_t kStripeBytes = 48;
inline constexpr int64_t kSliceBytes = 96;
inline constexpr int64_t kDmaBytes = 32;

struct Home {
  Layout layout = Layout::nhwc;
  int region = kScratchRegion;
};

using OperandHomes = std::array<Home, 3>;  // Of the IFM, IFM2 and OFM.

class LayerCost {
 public:
  LayerCost(const Layer& layer, const Hardware& hardware, double cycles_per_byte);

  // For one stripe, best first. The weights are in the fastest region if `buffered`, and otherwise in flash.
  const std::vector<BlockChoice>& blocks(int64_t stripe, const OperandHomes& homes, bool buffered);

  // Estimates of the compressed weights of some channels, and of the largest slice with its scale records.
  [[nodiscard]] int64_t weight_bytes(bool part_kernel, Interval channels) const;
  [[nodiscard]] int64_t slice_bytes(bool part_kernel, int64_t depth) const;
  [[nodiscard]] int64_t parameter_bytes(bool part_kernel) const {
    return slice_bytes(part_kernel, op_.size.depth);
  }

 private:
  const Hardware& hardware_;
  double cycles_per_byte_;
  KernelOp op_;
  bool is_sideways_;
  std::shared_ptr<const std::vector<int16_t>> weights_;
  std::array<int64_t, 2> weight_bytes_{};  // Depth first, and part kernel first.
  std::vector<double> shares_;             // Of those bytes, that the channels before each one take.
  std::map<std::pair<int64_t, int>, std::vector<BlockChoice>> blocks_;
};

class CostModel {
 public:
  CostModel(const Program& program, const Hardware& hardware);

  // Layers that are alike share one.
  LayerCost& of(const Layer& layer);

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  // The cycles that so many more bytes of flash must save to be worth having.
  [[nodiscard]] double price_of(int64_t bytes) const { return cycles_per_byte_ * static_cast<double>(bytes); }
  // The cycles for which a DMA from flash keeps its port busy.
  [[nodiscard]] double copy_cycles(int64_t bytes) const;
  [[nodiscard]] bool buffering_can_pay() const;

 private:
  const Hardware& hardware_;
  double cycles_per_byte_;
  std::map<Shape, LayerCost> layers_;
};

}  // namespace tosakit::npu
