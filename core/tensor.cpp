#include "core/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/verdict.h"

namespace tosakit {

Tensor::Tensor(DType type, Shape shape, Buffer elements) : Tensor(type, std::move(shape)) {
  if (elements.size() < byte_size()) fail("{} bytes cannot fill {}", elements.size(), describe(*this));
  elements_ = std::move(elements);
}

Tensor Tensor::uninitialized(DType type, Shape shape) {
  Tensor tensor(type, std::move(shape));
  tensor.allocate();
  return tensor;
}

Tensor Tensor::zeros(DType type, Shape shape) {
  Tensor tensor = uninitialized(type, std::move(shape));
  std::memset(tensor.mutable_data(), 0, tensor.byte_size());
  return tensor;
}

size_t Tensor::byte_size() const {
  int64_t bytes = 0;
  return __builtin_mul_overflow(size_, element_size(type_), &bytes) ? INT64_MAX : bytes;
}

int64_t Tensor::integer_at(int64_t offset) const {
  return visit_storage(type_, [&]<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      return data<T>()[offset];
    } else {
      fail("{} holds no integers", describe(*this));
    }
  });
}

double Tensor::real_at(int64_t offset) const {
  return visit_storage(type_, [&]<class T>(T) { return to_double(data<T>()[offset]); });
}

std::string Tensor::text_at(int64_t offset) const {
  if (!is_float(type_)) return text("{}", integer_at(offset));
  const double value = real_at(offset);
  return type_ == DType::fp64 ? text("{}", value) : text("{}", static_cast<float>(value));
}

void Tensor::set_integer(int64_t offset, int64_t value) {
  visit_storage(type_, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const int unused = 64 - bit_width(type_);
      mutable_data<T>()[offset] =
          static_cast<T>(type_ == DType::boolean ? value != 0 : (value << unused) >> unused);
    } else {
      set_real(offset, static_cast<double>(value));
    }
  });
}

void Tensor::set_real(int64_t offset, double value) {
  visit_storage(type_, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      set_integer(offset, static_cast<int64_t>(value));
    } else {
      mutable_data<T>()[offset] = round_to<T>(value);
    }
  });
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(size_);
  for (int64_t offset = 0; offset < size_; ++offset) values[offset] = integer_at(offset);
  return values;
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(size_);
  for (int64_t offset = 0; offset < size_; ++offset) values[offset] = real_at(offset);
  return values;
}

void Tensor::expect_size(size_t count) const {
  if (count != static_cast<size_t>(size_)) fail("{} values were given for {}", count, describe(*this));
}

bool operator==(const Tensor& a, const Tensor& b) {
  return same_type_and_shape(a, b) && std::ranges::equal(a.bytes(), b.bytes());
}

std::string describe(const Tensor& tensor) {
  return text("{} {}", name_of(tensor.type()), to_string(tensor.shape()));
}

}  // namespace tosakit
