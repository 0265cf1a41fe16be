#include "driver/model_tensor.h"

#include <algorithm>

namespace tosakit {
namespace {

// Without elements.
NpyArray array_like(const ModelTensor& tensor) {
  return {tensor.descr[1], static_cast<size_t>(tensor.descr[2] - '0'), tensor.shape};
}

Tensor flipped(const Tensor& value) {
  Tensor result = Tensor::uninitialized(value.type(), value.shape());
  std::transform(value.data(), value.data() + value.size(), result.mutable_data(),
                 [](std::byte bits) { return bits ^ std::byte{0x80}; });
  return result;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

void expect_shape(const ModelTensor& tensor, const Shape& given) {
  if (squeezed(given) != squeezed(tensor.shape) && given != Shape{element_count(tensor.shape)})
    fail("its shape is {}, but '{}' is {}", to_string(given), tensor.name, tensor.type_and_shape());
}

// Any integers whose values fit the user's type.
Tensor by_value(const ModelTensor& tensor, const NpyArray& array) {
  const bool is_unsigned = tensor.descr[1] == 'u';
  const IntegerRange range = range_of(tensor.type, is_unsigned);
  const Tensor numbers = to_tensor(array, DType::shape).value();
  for (int64_t i = 0; i < numbers.size(); ++i) {
    const int64_t number = numbers.data<int64_t>()[i];
    if (range.contains(number) && (number >= 0 || array.kind != 'u')) continue;
    fail("it is {} and holds {}, but '{}' is {} and takes {} to {}", array.type_name(), number, tensor.name,
         tensor.type_name(), range.min, range.max);
  }
  return Tensor::of(tensor.type, array.shape, std::span(numbers.data<int64_t>(), numbers.size()));
}

}  // namespace

bool is_npy(const Buffer& bytes) { return bytes.chars().starts_with("\x93NUMPY"); }

std::string ModelTensor::type_name() const {
  const bool is_own = !strict && descr == npy_descr(type);
  return is_own || descr[1] == 'V' ? std::string(name_of(type)) : array_like(*this).type_name();
}

std::string ModelTensor::type_and_shape() const { return text("{} {}", type_name(), to_string(shape)); }

NpyArray ModelTensor::to_array(const Tensor& value) const {
  NpyArray array = array_like(*this);
  Tensor elements = offset ? flipped(value) : value;
  if (array.item_size > element_size(type)) {
    elements = is_float(type) ? Tensor::of(DType::fp32, shape, value.reals())
                              : Tensor::of(DType::shape, shape, value.integers());
  }
  array.data = elements.buffer().slice(0, elements.byte_size());
  return array;
}

Tensor ModelTensor::from_array(const NpyArray& array) const {
  // fp4 and fp6 may come packed.
  const Shape given = is_mx(type) ? to_tensor(array, type).value().shape() : array.shape;
  expect_shape(*this, given);
  const NpyArray own = array_like(*this);
  const bool integers = own.kind == 'i' || own.kind == 'u';
  if (strict && (integers ? array.kind != 'i' && array.kind != 'u'
                          : own.kind == 'f' && array.type_name() != type_name())) {
    fail("it is {}, but '{}' is {}{}", array.type_name(), name, type_name(),
         quantization.scales.empty() ? ""
                                     : text(", with scale {} and zero point {}", quantization.scales[0],
                                            quantization.zero_points[0]));
  }
  const NpyLeeway leeway{.descr = descr == npy_descr(type) ? std::string_view() : descr};
  const bool same = array.kind == own.kind && array.item_size == element_size(type);
  const Tensor value =
      strict && integers && !same ? by_value(*this, array) : to_tensor(array, type, leeway).value();
  return {type, shape, (offset ? flipped(value) : value).buffer()};
}

double ModelTensor::number_at(const Tensor& value, int64_t position) const {
  if (is_float(type)) return value.real_at(position);
  const int64_t stored = value.integer_at(position);
  if (descr[1] != 'u') return static_cast<double>(stored);
  return static_cast<double>(offset ? stored + 128 : stored & range_of(type, true).max);
}

Tensor ModelTensor::read(const Path& path) const {
  if (is_block_scaled(type) && lower_case(path.extension().string()) == ".npy") {
    const Tensor value = read_npy(path, type).value();
    about(path.string(), [&] { expect_shape(*this, value.shape()); });
    return {type, shape, value.buffer()};
  }
  const Buffer bytes = read_file(path);
  return about(path.string(), [&] {
    if (is_npy(bytes) || lower_case(path.extension().string()) == ".npy")
      return from_array(parse_npy(bytes).value());
    NpyArray array = array_like(*this);
    const size_t size = array.item_size * element_count(shape);
    if (bytes.size() != size) {
      fail("it is no .npy file, and its {} bytes are not the {} of '{}', which is {}", bytes.size(), size,
           name, type_and_shape());
    }
    array.data = bytes;
    return from_array(array);
  });
}

void ModelTensor::write_npy(OutputFiles& files, const Path& path, const Tensor& value) const {
  if (is_mx(type)) return add_npy(files, path, value);
  const std::string header = npy_header(descr, shape);
  files.add(path, {std::as_bytes(std::span(header)), to_array(value).data.bytes()});
}

}  // namespace tosakit
