#pragma once

#include <deque>

#include "npu/simulator/findings.h"
#include "npu/simulator/footprint.h"

namespace tosakit::npu {

// Follows what may still be running when each step starts, and checks that they leave each other alone.
class Pipeline {
 public:
  Pipeline(const Accelerator& accelerator, Notes& notes) : accelerator_(accelerator), notes_(notes) {}

  void wait(const Wait& wait);
  void start(const Step& step, Accesses accesses);

 private:
  struct Running {
    const Step* step;
    Accesses accesses;
  };

  void check_own_overlap(const Step& step, const Accesses& accesses);
  void check_blockdep(const KernelOp& op, const Accesses& accesses, const Running& producer) const;

  const Accelerator& accelerator_;
  Notes& notes_;
  std::deque<Running> kernels_;
  std::deque<Running> dmas_;
};

}  // namespace tosakit::npu
