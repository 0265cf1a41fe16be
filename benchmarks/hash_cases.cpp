// Runs many cases in one process, for scripts/same_bytes.py: an emulator takes longer to start than a case to
// run.
#include <iostream>

#include "cases/test_case.h"
#include "serialization/tosa_serialization_handler.h"
#include "tools/cli/run_flags.h"

namespace tosakit {
namespace {

// FNV-1a over the outputs.
uint64_t hash_of(const TestCase& test, const RunOptions& options) {
  ModelRunner runner =
      ModelRunner::load(TosaSerializationHandler::load_file(test.graph).value(), options).value();
  const std::vector<Tensor> inputs = read_case_inputs(runner, test);
  const std::vector<Tensor> outputs = runner.run(inputs).value();
  // The second run keeps what it prepares, and the third uses that.
  for (int again = 0; again < 2 && options.target != Target::literal; ++again) {
    runner.reset_variables().throw_unless_ok();
    if (runner.run(inputs).value() != outputs) fail("a later run differs from the first");
  }
  uint64_t hash = 0xcbf29ce484222325;
  for (const Tensor& output : outputs) {
    for (const std::byte part : output.bytes()) hash = (hash ^ static_cast<uint8_t>(part)) * 0x100000001b3;
  }
  return hash;
}

void hash_cases(RunOptions options) {
  for (std::string descriptor; std::getline(std::cin, descriptor);) {
    const TestCase test = open_case({.descriptor = descriptor}).value();
    std::string line = descriptor;
    for (const Precision precision : {Precision::native, Precision::precise, Precision::bounds}) {
      options.precision = precision;
      Result<uint64_t> hash = capture([&] { return hash_of(test, options); });
      line += hash.ok() ? text("\t{:016x}", hash.value()) : '\t' + hash.verdict().detail;
    }
    print(line + '\n');
  }
}

}  // namespace
}  // namespace tosakit

int main(int argc, char** argv) {
  using namespace tosakit;
  RunOptions options;
  bool list = false;
  const Command command("hash_cases",
                        "Reads descriptors' paths, and prints a hash or a verdict for each precision.");
  command.flag("--list-kernels", "Print those that this CPU can run instead", list);
  add_run_flags(command, options);
  command.action([&] {
    return verdict_of([&] {
      if (!list) return hash_cases(options);
      print(join(supported_targets(), "\n", [](Target target) { return name_of(target); }) + '\n');
    });
  });
  return command.main(argc, argv);
}
