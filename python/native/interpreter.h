#pragma once

#include <pybind11/pybind11.h>

#include <functional>

#include "driver/model_file.h"

// Working beside the Python interpreter: its lock, its signals, its exceptions and its strings.
namespace tosakit::python {

namespace py = pybind11;

// Lets other Python threads run meanwhile. An exception that call_back() met is raised again.
Verdict without_gil(FunctionRef<void()> work);

template <class Work>
auto value_without_gil(const Work& work) {
  std::optional<std::invoke_result_t<Work>> value;
  without_gil([&] { value.emplace(work()); }).throw_unless_ok();
  return std::move(*value);
}

// Runs Python code from within without_gil(), on the same thread. Its exception ends that work.
void call_back(FunctionRef<void()> work);

// For RunOptions::on_iteration: now and then it runs Python's signal handlers, so that Ctrl-C ends a loop.
std::function<void()> signal_check();

// Makes a VerdictError leave the module as one of the exceptions of tosakit.errors.
void translate_verdicts();

// Text from a file need not be UTF-8.
py::str to_str(std::string_view bytes);
py::list to_list(const std::vector<std::string>& lines);
py::bytes to_bytes(const Buffer& buffer);

// Shares the bytes, which must outlive all that is read from them.
Buffer borrow(const void* data, size_t size);
Buffer borrow(const py::bytes& bytes);
// From the fields of tosakit._source.Source.
ModelFile borrow_file(const py::handle& source);

// One of the keyword arguments that the Python half of the package passes.
template <class T = std::string>
T option(const py::dict& options, const char* name) {
  try {
    return options[name].cast<T>();
  } catch (const py::cast_error&) {
    throw py::type_error(text("{} cannot be {}", name, std::string(py::repr(options[name]))));
  }
}

// For an option whose value is parsed.
template <class Parse>
auto parsed_option(const py::dict& options, const char* name, const Parse& parse) {
  return about(name, [&] { return parse(option(options, name)); });
}

void add_models(py::module_& module);
void add_reference_model(py::module_& module);
void add_file_tools(py::module_& module);
void add_conformance(py::module_& module);

}  // namespace tosakit::python
