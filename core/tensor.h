#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/shape.h"

namespace tosakit {

// A type, a shape and, once it has a value, elements in C order. Copies share their elements, so a
// tensor is filled once, straight after allocate(), and only read from then on.
class Tensor {
 public:
  Tensor() = default;
  // Without a value.
  Tensor(DType type, Shape shape) : type_(type), shape_(std::move(shape)), size_(element_count(shape_)) {}
  // Over existing elements, which must be aligned for the type. Fails if they are too few.
  Tensor(DType type, Shape shape, Buffer elements);

  static Tensor uninitialized(DType type, Shape shape);
  static Tensor zeros(DType type, Shape shape);

  // From numbers of any C++ type, one for each element.
  template <class Range = std::initializer_list<double>>
  static Tensor of(DType type, Shape shape, const Range& values) {
    Tensor tensor = uninitialized(type, std::move(shape));
    tensor.expect_size(std::size(values));
    int64_t index = 0;
    for (const auto value : values) {
      if constexpr (std::is_integral_v<decltype(value)>) {
        tensor.set_integer(index++, value);
      } else {
        tensor.set_real(index++, value);
      }
    }
    return tensor;
  }

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int64_t rank() const { return std::ssize(shape_); }
  [[nodiscard]] int64_t size() const { return size_; }
  // Saturates at INT64_MAX.
  [[nodiscard]] size_t byte_size() const;
  [[nodiscard]] bool has_value() const { return static_cast<bool>(elements_); }

  // Gives the tensor new, uninitialised elements.
  void allocate() { elements_ = Buffer::allocate(byte_size()); }
  // Takes the elements of a tensor with the same size in bytes, whatever its shape.
  void share(const Tensor& source) { elements_ = source.elements_; }
  void release() { elements_ = {}; }

  template <class T = std::byte>
  [[nodiscard]] const T* data() const {
    return elements_.data<const T>();
  }
  template <class T = std::byte>
  [[nodiscard]] T* mutable_data() {
    return elements_.data<T>();
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {data(), has_value() ? byte_size() : 0}; }
  [[nodiscard]] const Buffer& buffer() const { return elements_; }

  // One element at a C-order offset, for code where speed does not matter. Setting an integer keeps its
  // low bits, and setting a float rounds to nearest.
  [[nodiscard]] int64_t integer_at(int64_t offset) const;
  [[nodiscard]] double real_at(int64_t offset) const;
  [[nodiscard]] std::string text_at(int64_t offset) const;
  void set_integer(int64_t offset, int64_t value);
  void set_real(int64_t offset, double value);

  [[nodiscard]] std::vector<int64_t> integers() const;
  [[nodiscard]] std::vector<double> reals() const;

 private:
  void expect_size(size_t count) const;

  DType type_ = DType::unknown;
  Shape shape_;
  int64_t size_ = 1;
  Buffer elements_;
};

inline bool same_type_and_shape(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && a.shape() == b.shape();
}

// The same type, shape and bits.
bool operator==(const Tensor& a, const Tensor& b);

// Such as "int8 [1, 4, 4, 8]".
std::string describe(const Tensor& tensor);

}  // namespace tosakit
