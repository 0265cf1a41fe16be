#pragma once

#include <map>

#include "npu/compiler/program.h"

namespace tosakit::npu {

// The scale records and compressed weights of some of a layer's channels.
struct Parameters {
  Interval channels;
  std::vector<std::byte> bytes;
  // Counted from the start of `bytes`.
  CoreStreams scales;
  CoreStreams weights;
};

// The parts of one operator often share their weights, which are then compressed once.
class ParameterEncoder {
 public:
  explicit ParameterEncoder(const Accelerator& accelerator) : accelerator_(accelerator) {}

  // In slices of `depth` channels, for the block and weight order of `op`.
  std::vector<Parameters> encode(const Layer& layer, KernelOp op, int64_t depth);

 private:
  const std::vector<std::byte>& weight_stream(const Layer& layer, const KernelOp& op, int64_t first,
                                              int core);

  const Accelerator& accelerator_;
  std::map<std::pair<const void*, Shape>, std::vector<std::byte>> streams_;
};

// Roughly what the weights compress to, in bytes.
int64_t estimate_weight_bytes(const Layer& layer);

}  // namespace tosakit::npu
