#include "npu/simulator/checks/stream_check.h"

#include "npu/simulator/checks/contents.h"
#include "npu/simulator/checks/form.h"
#include "npu/simulator/checks/pipeline.h"

namespace tosakit::npu {

Notes check_stream(std::span<const Step> steps, const Accelerator& accelerator, const MemoryPlan& plan,
                   Regions& regions) {
  Notes notes;
  Contents contents(plan, regions, accelerator, notes);
  Pipeline pipeline(accelerator, notes);
  for (const Step& step : steps) {
    at_step(step, [&] {
      if (const auto* wait = std::get_if<Wait>(&step.operation)) return pipeline.wait(*wait);
      check_form(step, accelerator, notes);
      contents.check_size(step.operation);
      const auto* dma = std::get_if<DmaOp>(&step.operation);
      Accesses accesses =
          dma != nullptr ? accesses_of(*dma) : accesses_of(std::get<KernelOp>(step.operation), accelerator);
      contents.apply(step, accesses);
      pipeline.start(step, std::move(accesses));
    });
  }
  contents.check_outputs();
  return notes;
}

}  // namespace tosakit::npu
