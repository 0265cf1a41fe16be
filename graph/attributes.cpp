#include "graph/attributes.h"

namespace tosakit {

Bytes encode_scalar(DType type, double value) {
  const Tensor scalar = Tensor::of(type, {}, {value});
  return {scalar.data<uint8_t>(), scalar.data<uint8_t>() + scalar.byte_size()};
}

double decode_scalar(DType type, const Bytes& bytes) {
  return Tensor(type, {}, Buffer::copy_of(std::as_bytes(std::span(bytes)))).real_at(0);
}

}  // namespace tosakit
