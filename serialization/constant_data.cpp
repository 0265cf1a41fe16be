#include "serialization/constant_data.h"

#include <algorithm>
#include <cstring>

#include "core/verdict.h"

namespace tosakit {
namespace {

constexpr size_t kInt48Bytes = 6;
constexpr size_t kPadding = 8;  // Some writers pad the data to a multiple of this.

size_t stored_size(const Tensor& tensor) {
  if (tensor.type() == DType::int4) return divide_up<size_t>(tensor.size(), 2);
  if (tensor.type() == DType::int48) return tensor.byte_size() / sizeof(int64_t) * kInt48Bytes;
  return tensor.byte_size();
}

}  // namespace

Tensor decode_constant(const Tensor& declared, const Buffer& stored) {
  const DType type = declared.type();
  const size_t needed = stored_size(declared);
  if (stored.size() < needed || stored.size() > std::max(round_up(needed, kPadding), kPadding)) {
    violate(Rule::constant_data, "{} needs {} bytes, and the file has {}", describe(declared), needed,
            stored.size());
  }
  if (type != DType::boolean && type != DType::int4 && type != DType::int48) {
    const bool usable = stored && reinterpret_cast<uintptr_t>(stored.data()) % element_size(type) == 0;
    return {type, declared.shape(), usable ? stored : Buffer::copy_of(stored.bytes())};
  }

  Tensor tensor = Tensor::uninitialized(type, declared.shape());
  const auto* bytes = stored.data<const uint8_t>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (type == DType::boolean) {
      tensor.mutable_data<bool>()[i] = bytes[i] != 0;
    } else if (type == DType::int4) {
      tensor.mutable_data<int8_t>()[i] =
          static_cast<int8_t>(static_cast<int8_t>(bytes[i / 2] << (i % 2 == 0 ? 4 : 0)) >> 4);
    } else {
      int64_t low_bits = 0;
      std::memcpy(&low_bits, bytes + i * kInt48Bytes, kInt48Bytes);
      tensor.mutable_data<int64_t>()[i] = (low_bits << 16) >> 16;
    }
  }
  return tensor;
}

Tensor exactly_as_bf16(const Tensor& floats) {
  Tensor narrow = Tensor::uninitialized(DType::bf16, floats.shape());
  for (int64_t i = 0; i < floats.size(); ++i) {
    const float value = floats.data<float>()[i];
    const BFloat16 rounded = narrow.mutable_data<BFloat16>()[i] = BFloat16::round(value);
    if (value == value && static_cast<float>(rounded) != value) {
      fail("element {} is {}, which bf16 cannot hold", to_string(index_at(floats.shape(), i)), value);
    }
  }
  return narrow;
}

Buffer encode_constant(const Tensor& tensor) {
  if (tensor.type() != DType::int4 && tensor.type() != DType::int48)
    return tensor.buffer().slice(0, tensor.byte_size());
  Buffer stored = Buffer::allocate(stored_size(tensor));
  auto* bytes = stored.data<uint8_t>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.type() == DType::int48) {
      std::memcpy(bytes + i * kInt48Bytes, tensor.data<int64_t>() + i, kInt48Bytes);
    } else {
      const int half = tensor.data<uint8_t>()[i] & 0xf;
      bytes[i / 2] = static_cast<uint8_t>(i % 2 == 0 ? half : bytes[i / 2] | half << 4);
    }
  }
  return stored;
}

}  // namespace tosakit
