#pragma once

#include "driver/model_tensor.h"
#include "interpreter.h"

// Arrays cross through the buffer protocol, so one build serves every release of numpy.
namespace tosakit::python {

// The elements of a numpy array in C order, which are copied only if they are strided or misaligned.
class BorrowedArray {
 public:
  explicit BorrowedArray(const py::handle& array);
  BorrowedArray(BorrowedArray&& other) noexcept : view_(std::exchange(other.view_, {})) {}
  BorrowedArray& operator=(BorrowedArray&&) = delete;
  ~BorrowedArray() { PyBuffer_Release(&view_); }

  // It does not keep the array alive.
  [[nodiscard]] Buffer bytes() const { return borrow(view_.buf, static_cast<size_t>(view_.len)); }
  [[nodiscard]] NpyArray as(char kind) const;

 private:
  void acquire(const py::handle& array);

  Py_buffer view_{};
};

// Makes arrays of one type and shape. Each has its own copy of the elements, since a tensor's may belong to a
// constant, a variable or an input.
class ArrayMaker {
 public:
  ArrayMaker(const py::object& dtype, const Shape& shape);

  py::object operator()(std::span<const std::byte> elements) const;

 private:
  py::tuple arguments_;
};

// A function of tosakit._arrays.
py::object array_helper(const char* name);

// A graph's tensor, as .npy files hold it.
ModelTensor plain_port(const std::string& name, const Tensor& tensor, std::string_view descr = {});

py::object to_numpy(const ModelTensor& port, const Tensor& value);

// Takes what the port's files may hold. The tensor may share elements with an array that is added to `held`.
Tensor from_numpy(const ModelTensor& port, const py::handle& value, std::vector<BorrowedArray>& held);
Tensor copy_from_numpy(const ModelTensor& port, const py::handle& value);

}  // namespace tosakit::python
