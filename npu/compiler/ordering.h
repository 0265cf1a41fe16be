#pragma once

#include <deque>
#include <vector>

#include "npu/isa/stream.h"

namespace tosakit::npu {

// Lists operations with the waits and BLOCKDEP that make each see the effects of those before
// it.
class OrderedStream {
 public:
  explicit OrderedStream(const Accelerator& accelerator) : accelerator_(accelerator) {}

  void add(KernelOp op);
  void add(const DmaOp& op);
  std::vector<Step> finish() && { return std::move(steps_); }

  // Bytes of a region, or of SHRAM. They may include some that are not touched.
  struct Span {
    int region;
    ByteRange bytes;
  };

 private:
  struct Effects {
    std::vector<Span> reads;
    std::vector<Span> writes;
  };

  void start(Effects effects, bool is_dma);

  const Accelerator& accelerator_;
  std::vector<Step> steps_;
  std::deque<Effects> kernels_;  // That may still be running.
  std::deque<Effects> dmas_;
  std::optional<KernelOp> previous_;
};

}  // namespace tosakit::npu
