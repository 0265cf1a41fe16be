#include "run_graph.h"
#include "serialization/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  Result<NpyArray> array = parse_npy(fuzz::as_buffer(data, size));
  if (!array.ok()) return 0;
  for (const DType type : kSerializedTypes) {
    Result<Tensor> tensor =
        to_tensor(array.value(), type, {.unsigned_range = true, .fp64 = true, .descr = "<f4"});
    if (tensor.ok()) static_cast<void>(tensor.value().reals());
  }
  return 0;
}
