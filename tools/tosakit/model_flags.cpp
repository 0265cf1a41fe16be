#include "model_flags.h"

#include <charconv>
#include <cstdio>

#include "tools/cli/run_flags.h"

namespace tosakit {

void add_model_flags(const Command& command, RunSetup& setup) {
  InputSource& inputs = setup.inputs;
  RunOptions& options = setup.options;
  command.text("model", "MODEL", "A .tflite, .tosa or .json file, or Vela's .npz", setup.model).required();
  command
      .option("-i,--input", "FILE",
              "A .npy file, or bare elements, for each input; further files make further runs",
              [&inputs](const std::string& path) { inputs.files.emplace_back(path); })
      .repeatable();
  command.text("--inputs", "DIR", "A folder of runNN_inK.npy: consecutive runs, which keep state",
               inputs.folder);
  command.option("--seed", "N", "Use random inputs", [&inputs](const std::string& value) {
    const char* const end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data(), end, inputs.seed.emplace());
    if (error != std::errc() || stop != end) fail("'{}' is not a whole number", value);
  });
  command.number("--runs", "How many runs of random inputs (default: 1)", inputs.runs, 1, 1'000'000);
  command.option(
      "--custom-ops", "LIBRARY", "A shared library of CUSTOM operators",
      [&options](const std::string& path) { options.custom_ops.load_library(path).throw_unless_ok(); });
  add_release_flag(command, setup.release);
  add_run_flags(command, options);
}

void add_release_flag(const Command& command, tflite::Release& release) {
  command.option("--match", "tflite|litert|micro-lstm",
                 "Round a .tflite as TFLite 2.19 does (the default), as LiteRT 2.4 does, or as 2.19 but with "
                 "TFLite Micro's LSTM",
                 [&release](const std::string& value) { release = tflite::parse_release(value); });
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) std::fputs(text("tosakit: note: {}\n", note).c_str(), stderr);
}

}  // namespace tosakit
