#pragma once

#include <map>

#include "npu/compiler/layer_cost.h"

namespace tosakit::npu {

// The scale records and compressed weights of some of a layer's channels.
struct Parameters {
  Interval channels;
  int64_t size = 0;
  std::vector<std::byte> bytes;  // None, while the sizes are only estimates.
  // Counted from the start of `bytes`.
  CoreStreams scales;
  CoreStreams weights;
};

// The parts of one operator often share their weights, which are then compressed once.
class ParameterEncoder {
 public:
  explicit ParameterEncoder(const Accelerator& accelerator) : accelerator_(accelerator) {}

  // In slices of `depth` channels, for the block and weight order of `op`. With `estimates`, nothing is
  // compressed.
  std::vector<Parameters> encode(const Layer& layer, KernelOp op, int64_t depth,
                                 const LayerCost* estimates = nullptr);

 private:
  const std::vector<std::byte>& weight_stream(const Layer& layer, const KernelOp& op, int64_t first,
                                              int core);

  const Accelerator& accelerator_;
  std::map<std::pair<const void*, Shape>, std::vector<std::byte>> streams_;
};

}  // namespace tosakit::npu
