#include "npu/compiler/weight_encoder.h"
#include "npu/isa/weight_decoder.h"
#include "run_graph.h"

// The input is decoded as a stream. It is also taken as weights, which must come back from the encoder, and
// whose stream is then damaged, so that the decoder gets past its headers.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  if (size < 4) return -1;
  const auto decode = [](std::span<const std::byte> stream, size_t count) {
    static_cast<void>(verdict_of([&] { npu::decode_weights(stream, count); }));
  };
  decode(std::as_bytes(std::span(data, size)), data[size - 2] * 256 + data[size - 1]);

  std::vector<int16_t> weights(size);
  std::ranges::transform(std::span(data, size), weights.begin(),
                         [&](uint8_t byte) { return static_cast<int16_t>(byte - data[0]); });
  std::vector<std::byte> stream = npu::encode_weights(weights);
  if (npu::decode_weights(stream, size) != weights) fuzz::finding("the weights did not come back");
  stream[(data[1] * 256 + data[2]) % stream.size()] ^= std::byte{data[3]};
  decode(stream, size);
  return 0;
}
