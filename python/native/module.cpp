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
