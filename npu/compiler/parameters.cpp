#include "npu/compiler/parameters.h"

#include <algorithm>

#include "npu/compiler/weight_encoder.h"
#include "npu/isa/weight_order.h"

namespace tosakit::npu {

const std::vector<std::byte>& ParameterEncoder::weight_stream(const Layer& layer, const KernelOp& op,
                                                              int64_t first, int core) {
  const Shape order_key{first,         op.size.depth, core, op.block.depth, op.part_kernel ? 1 : 0,
                        op.y.dilation, op.x.dilation};
  const auto [entry, is_new] = streams_.try_emplace({layer.weights.get(), order_key});
  if (!is_new) return entry->second;
  const WeightOrder order(op, accelerator_, core);
  const int64_t taps = op.y.taps() * op.x.taps();
  const int64_t inputs = op.sums_depth() ? op.ifm_depth : 1;
  std::vector<int16_t> ordered(order.size());
  order.for_each([&](const WeightOrder::Run& run) {
    std::copy_n(&(*layer.weights)[((first + run.channel) * taps + run.tap) * inputs + run.input], run.count,
                &ordered[run.position]);
  });
  return entry->second = encode_weights(ordered);
}

std::vector<Parameters> ParameterEncoder::encode(const Layer& layer, KernelOp op, int64_t depth,
                                                 const LayerCost* estimates) {
  constexpr int64_t kAlignment = 16;
  op.ifm.type = layer.ifm.type;
  op.cores = accelerator_.cores;
  std::vector<Parameters> slices;
  for (int64_t first = 0; first < layer.op.size.depth; first += depth) {
    op.size.depth = std::min(depth, layer.op.size.depth - first);
    Parameters& slice = slices.emplace_back(Parameters{{first, op.size.depth}});
    for (int core = 0; core < op.cores && op.core_depth(core) > 0 && !layer.records.empty(); ++core) {
      const ByteRange records = slice.scales.cores[core] = {
          slice.size, round_up(op.core_depth(core) * ScaleRecord::kSize, kAlignment)};
      ByteRange& weights = slice.weights.cores[core] = {records.end(), 0};
      if (estimates != nullptr) {
        weights.size =
            round_up(estimates->weight_bytes(op.part_kernel, slice.channels) / op.cores, kAlignment);
      } else {
        slice.bytes.resize(records.end());
        for (int64_t i = 0; i < op.core_depth(core); ++i)
          layer.records[first + i * op.cores + core].write(
              &slice.bytes[records.begin + i * ScaleRecord::kSize]);
        if (layer.weights) {
          const std::vector<std::byte>& stream = weight_stream(layer, op, first, core);
          slice.bytes.insert(slice.bytes.end(), stream.begin(), stream.end());
          weights.size = std::ssize(stream);
        }
      }
      slice.size = weights.end();
    }
  }
  return slices;
}

}  // namespace tosakit::npu
