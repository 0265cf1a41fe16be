#include <numeric>

#include "driver/compile.h"
#include "driver/npu_model.h"
#include "run_model.h"
#include "tflite/reader.h"

// Runs a .tflite, compiled or not, and compiles it. A compile that fails its own check is a finding.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  constexpr int64_t kMaxElements = 16384;
  const Buffer file = fuzz::as_buffer(data, size);
  const Verdict ran = verdict_of([&] {
    tflite::Model source = tflite::read_model(file);
    for (const tflite::Subgraph& subgraph : source.subgraphs) {
      for (const tflite::TensorInfo& tensor : subgraph.tensors) {
        if (element_count(tensor.shape) > kMaxElements) fail("too large to run");
      }
    }
    LoadedModel model = model_from_tflite(std::move(source));
    attach_npu(model);
    fuzz::run_model(model);
  });
  // Compiling takes far longer than running, so only some inputs get it.
  if (!ran.ok() || std::accumulate(data, data + size, 0) % 8 != 0) return 0;
  const npu::Accelerator& accelerator = npu::all_accelerators()[size % npu::all_accelerators().size()];
  const Verdict compiled =
      compile_tflite(file, {.hardware = {&accelerator, npu::load_system_config({}, accelerator)}}).verdict();
  if (compiled.detail.find("self-check") != std::string::npos) fuzz::finding(compiled.message());
  return 0;
}
