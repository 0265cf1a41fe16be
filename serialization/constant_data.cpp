#include "serialization/constant_data.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/verdict.h"

namespace tosakit {
namespace {

constexpr size_t kInt48Bytes = 6;
constexpr size_t kPadding = 8;  // Some writers pad the data to a multiple of this.

bool is_packed(DType type) { return bit_width(type) == 4 || bit_width(type) == 6; }

Tensor unpacked(const Tensor& declared, const uint8_t* bytes) {
  Tensor tensor = Tensor::uninitialized(declared.type(), declared.shape());
  const int width = bit_width(tensor.type());
  const uint32_t sign = tensor.type() == DType::int4 ? 8 : 0;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (uint8_t& element : std::span(tensor.mutable_data<uint8_t>(), tensor.size())) {
    if (pending_bits < width) pending |= uint32_t{*bytes++} << std::exchange(pending_bits, pending_bits + 8);
    element = static_cast<uint8_t>(((pending & ((1U << width) - 1)) ^ sign) - sign);
    pending >>= width;
    pending_bits -= width;
  }
  return tensor;
}

void pack(const Tensor& tensor, uint8_t* bytes) {
  const int width = bit_width(tensor.type());
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const uint8_t element : std::span(tensor.data<uint8_t>(), tensor.size())) {
    pending |= (element & ((1U << width) - 1)) << std::exchange(pending_bits, pending_bits + width);
    if (pending_bits < 8) continue;
    *bytes++ = static_cast<uint8_t>(std::exchange(pending, pending >> 8));
    pending_bits -= 8;
  }
  if (pending_bits > 0) *bytes = static_cast<uint8_t>(pending);
}

}  // namespace

size_t stored_size(const Tensor& tensor) {
  const auto count = static_cast<size_t>(tensor.size());
  if (is_packed(tensor.type()))
    return count / 8 * bit_width(tensor.type()) + divide_up<size_t>(count % 8 * bit_width(tensor.type()), 8);
  if (tensor.type() == DType::int48) return tensor.byte_size() / sizeof(int64_t) * kInt48Bytes;
  return tensor.byte_size();
}

Tensor decode_constant(const Tensor& declared, const Buffer& stored) {
  const DType type = declared.type();
  const size_t needed = stored_size(declared);
  if (stored.size() < needed || stored.size() > std::max(round_up(needed, kPadding), kPadding)) {
    violate(Rule::constant_data, "{} needs {} bytes, and the file has {}", describe(declared), needed,
            stored.size());
  }
  if (is_packed(type)) return unpacked(declared, stored.data<const uint8_t>());
  if (type != DType::boolean && type != DType::int48) {
    const bool usable = stored && reinterpret_cast<uintptr_t>(stored.data()) % element_size(type) == 0;
    return {type, declared.shape(), usable ? stored : Buffer::copy_of(stored.bytes())};
  }

  Tensor tensor = Tensor::uninitialized(type, declared.shape());
  const auto* bytes = stored.data<const uint8_t>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (type == DType::boolean) {
      tensor.mutable_data<bool>()[i] = bytes[i] != 0;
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
  if (!is_packed(tensor.type()) && tensor.type() != DType::int48)
    return tensor.buffer().slice(0, tensor.byte_size());
  Buffer stored = Buffer::allocate(stored_size(tensor));
  if (is_packed(tensor.type())) pack(tensor, stored.data<uint8_t>());
  for (int64_t i = 0; tensor.type() == DType::int48 && i < tensor.size(); ++i)
    std::memcpy(stored.data() + i * kInt48Bytes, tensor.data<int64_t>() + i, kInt48Bytes);
  return stored;
}

}  // namespace tosakit
