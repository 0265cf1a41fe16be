// tosakit._native. python/tosakit has the public half of each class and function, with its types and
// defaults.
#include "core/version.h"
#include "interpreter.h"

PYBIND11_MODULE(_native, module) {
  using namespace tosakit::python;
  translate_verdicts();
  module.attr("version") = tosakit::release();
  add_models(module);
  add_reference_model(module);
  add_file_tools(module);
  add_conformance(module);
}

// The linker sends the module's registrations of static destructors here, so that none runs: a daemon thread
// may still be using the libraries' tables while the process exits.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
