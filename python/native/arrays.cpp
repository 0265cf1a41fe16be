#include "arrays.h"

#include <algorithm>

namespace tosakit::python {

BorrowedArray::BorrowedArray(const py::handle& array) {
  acquire(array);
  const bool is_aligned = view_.itemsize == 0 || reinterpret_cast<uintptr_t>(view_.buf) % view_.itemsize == 0;
  if (is_aligned && PyBuffer_IsContiguous(&view_, 'C') != 0) return;
  PyBuffer_Release(&view_);
  acquire(array.attr("copy")());
}

// The format is not asked for, because the types of ml_dtypes have none.
void BorrowedArray::acquire(const py::handle& array) {
  if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_STRIDES) != 0) throw py::error_already_set();
}

NpyArray BorrowedArray::as(char kind) const {
  return {kind, static_cast<size_t>(view_.itemsize), Shape(view_.shape, view_.shape + view_.ndim), bytes()};
}

ArrayMaker::ArrayMaker(const py::object& dtype, const Shape& shape) {
  const py::tuple lengths(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) lengths[axis] = shape[axis];
  arguments_ = py::make_tuple(lengths, dtype);
}

py::object ArrayMaker::operator()(std::span<const std::byte> elements) const {
  static const py::handle empty = array_helper("empty").release();
  auto array = py::reinterpret_steal<py::object>(PyObject_Call(empty.ptr(), arguments_.ptr(), nullptr));
  if (!array) throw py::error_already_set();
  const BorrowedArray borrowed(array);
  const Buffer target = borrowed.bytes();
  if (target.size() != elements.size())
    fail("an array of {} bytes cannot take {}", target.size(), elements.size());
  std::ranges::copy(elements, target.data());
  return array;
}

py::object array_helper(const char* name) {
  static const py::handle helpers = py::module_::import("tosakit._arrays").release();
  return helpers.attr(name);
}

ModelTensor plain_port(const std::string& name, const Tensor& tensor, std::string_view descr) {
  return {name, tensor.type(), tensor.shape(), std::string(descr.empty() ? npy_descr(tensor.type()) : descr)};
}

py::object to_numpy(const ModelTensor& port, const Tensor& value) {
  if (value.type() != port.type)
    return to_numpy(plain_port(port.name, value), value);  // Precise mode's fp64.
  const ArrayMaker make(array_helper("dtype_of")(name_of(port.type), port.descr), port.shape);
  return is_mx(port.type) ? make(value.bytes()) : make(port.to_array(value).data.bytes());
}

Tensor from_numpy(const ModelTensor& port, const py::handle& value, std::vector<BorrowedArray>& held) {
  const py::object array = array_helper("as_input")(value, name_of(port.type), port.descr, to_str(port.name));
  const NpyArray elements = held.emplace_back(array).as(array.attr("dtype").attr("kind").cast<char>());
  return about(text("the array for '{}'", port.name), [&] { return port.from_array(elements); });
}

Tensor copy_from_numpy(const ModelTensor& port, const py::handle& value) {
  std::vector<BorrowedArray> held;
  const Tensor shared = from_numpy(port, value, held);
  return {shared.type(), shared.shape(), Buffer::copy_of(shared.bytes())};
}

}  // namespace tosakit::python
