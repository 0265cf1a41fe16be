#include "interpreter.h"

#include <unistd.h>

#include <chrono>

namespace tosakit::python {
namespace {

// Is null while this thread holds the GIL. The interpreter's own record of it is gone once it begins to exit.
thread_local PyThreadState* released_thread = nullptr;

void release_gil() { released_thread = PyEval_SaveThread(); }

void take_gil() {
  try {
    PyEval_RestoreThread(std::exchange(released_thread, nullptr));
  } catch (...) {
    // The interpreter is exiting, and is unwinding this daemon thread. Our callers' destructors would use it.
    while (true) ::pause();
  }
}

}  // namespace

Verdict without_gil(FunctionRef<void()> work) {
  release_gil();
  Verdict verdict = verdict_of(work);
  take_gil();
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return verdict;
}

void call_back(FunctionRef<void()> work) {
  take_gil();
  const Verdict verdict = verdict_of([&] {
    try {
      if (PyErr_Occurred() == nullptr) return work();
    } catch (py::error_already_set& error) {
      error.restore();
    }
    fail("a Python exception was raised");
  });
  release_gil();
  verdict.throw_unless_ok();
}

std::function<void()> signal_check() {
  using Clock = std::chrono::steady_clock;
  return [due = Clock::time_point()]() mutable {
    if (Clock::now() < due) return;
    call_back([] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
    due = Clock::now() + std::chrono::milliseconds(50);
  };
}

void translate_verdicts() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const VerdictError& error) {
      const Verdict& verdict = error.verdict;
      const py::object rule = verdict.rule ? py::object(to_str(info(*verdict.rule).name)) : py::none();
      const py::object raised =
          py::module_::import("tosakit.errors")
              .attr("error_for")(static_cast<int>(verdict.status), to_str(verdict.message()), rule);
      PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
    }
  });
}

py::str to_str(std::string_view bytes) {
  PyObject* const decoded =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

py::list to_list(const std::vector<std::string>& lines) {
  py::list list;
  for (const std::string& line : lines) list.append(to_str(line));
  return list;
}

py::bytes to_bytes(const Buffer& buffer) { return {buffer.data<const char>(), buffer.size()}; }

Buffer borrow(const void* data, size_t size) {
  return {{static_cast<std::byte*>(const_cast<void*>(data)), [](std::byte*) {}}, size};
}

Buffer borrow(const py::bytes& bytes) {
  const std::string_view view = bytes;
  return borrow(view.data(), view.size());
}

ModelFile borrow_file(const py::handle& source) {
  return {source.attr("name").cast<std::string>(), borrow(source.attr("data").cast<py::bytes>())};
}

}  // namespace tosakit::python
