// Compiles a model for the Ethos-U55, and runs both forms of it on the same random inputs.
#include <cstdio>

#include "driver/compile.h"
#include "driver/open_model.h"
#include "driver/session.h"
#include "driver/stimulus.h"

namespace {

using namespace tosakit;

void compile_and_compare(const Path& path) {
  CompileOptions options;
  options.choose_hardware("ethos-u55-128", {});
  const Compilation compilation = compile_file(path, options).value();

  const LoadedModel original = open_model(path).value();
  const LoadedModel compiled = open_model(ModelFile{"the compiled model", compilation.file}).value();
  const std::vector<Tensor> inputs = random_inputs(original, 1, 0);
  const auto outputs_of = [&](const LoadedModel& model) {
    return Session::open(model).value().run(inputs).value().outputs;
  };
  if (outputs_of(original) != outputs_of(compiled)) fail("the outputs differ");
  std::puts("The simulated NPU gives the interpreter's outputs.");
}

}  // namespace

int main(int argc, char** argv) {
  const Verdict verdict =
      verdict_of([&] { argc == 2 ? compile_and_compare(argv[1]) : fail("give one model"); });
  if (!verdict.ok()) std::fprintf(stderr, "%s\n", verdict.message().c_str());
  return static_cast<int>(verdict.status);
}
