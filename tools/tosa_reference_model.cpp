// A drop-in for Arm's program of the same name.
#include <algorithm>
#include <cstdio>

#include "cases/run_log.h"
#include "cases/test_case.h"
#include "core/version.h"
#include "tools/cli/run_flags.h"

namespace tosakit {
namespace {

struct Arguments {
  CaseSource source;
  CaseOptions options;
  LogSettings log;
  std::string log_file;
  std::string custom_op_library;
  bool validate_only = false;
  bool eval = true;
  bool output_tensors = true;
  bool precise = false;
  bool version = false;
  bool terminate_early = false;  // A run always stops at the first broken rule.
};

void add_case_flags(const Command& command, CaseSource& source) {
  const auto list = [&](const std::string& names, const std::string& what, TestDescriptor::List& target) {
    command.option(names, "A,B", what + ", in place of the descriptor's",
                   [&target](const std::string& value) { target = split_commas(value); });
  };
  command.text("--test_desc", "FILE", "The test descriptor (default: desc.json)", source.descriptor);
  command.text("--flatbuffer_dir", "DIR",
               "Holds the graph, inputs and variables (default: the descriptor's folder)",
               source.flatbuffer_dir);
  command.text("--output_dir", "DIR", "Gets the results (default: the descriptor's folder)",
               source.output_dir);
  command.text("--tosa_file", "FILE", "The graph, as .tosa or .json, in place of the descriptor's",
               source.overrides.tosa_file);
  command.option("--operator_fbs", "FILE", "Ignored: the schema is built in", [](const std::string&) {});
  list("--ifm_name", "Input tensors", source.overrides.ifm_name);
  list("-i,--input_tensor_file,--ifm_file", "Input files", source.overrides.ifm_file);
  list("--ofm_name", "Output tensors", source.overrides.ofm_name);
  list("--ofm_file", "Output files", source.overrides.ofm_file);
  list("--variable_name", "Variables to save", source.overrides.variable_name);
  list("--variable_file", "Their files", source.overrides.variable_file);
}

void add_log_flags(const Command& command, Arguments& arguments) {
  LogSettings& log = arguments.log;
  command.option("-l,--loglevel", "LEVEL", "NONE, INFO, IFACE, LOW, MED or HIGH",
                 [&log](const std::string& value) {
                   constexpr std::string_view kNames[] = {"none", "info", "iface", "low", "med", "high"};
                   const auto* found = std::ranges::find(kNames, lower_case(value));
                   if (found == std::end(kNames))
                     fail("'{}' is not one of NONE, INFO, IFACE, LOW, MED, HIGH", value);
                   log.level = static_cast<LogLevel>(found - kNames);
                 });
  const auto add_subject = [&log](const std::string& value) {
    const std::string subject = lower_case(value);
    if (subject != "config" && subject != "gt" && subject != "op" && subject != "all") {
      fail("'{}' is not one of CONFIG, GT, OP, ALL", value);
    }
    log.config |= subject == "config" || subject == "all";
    log.traversal |= subject == "gt" || subject == "all";
    log.operators |= subject == "op" || subject == "all";
  };
  command
      .option("-d,--debugmask", "SUBJECT", "What to log: CONFIG, GT (graph traversal), OP or ALL",
              add_subject)
      .comma_separated();
  command.text("-o,--logfile", "FILE", "Where to log (default: standard error)", arguments.log_file);
  command.boolean("--dump_intermediates", "Log the values of every operator's outputs",
                  log.dump_intermediates);
  command.text("--fp_format", "W.P", "Width and precision of the floats among them (default: 0.5)",
               log.fp_format);
}

void add_flags(const Command& command, Arguments& arguments) {
  add_case_flags(command, arguments.source);
  command.boolean("--initialize_variable_tensor_from_numpy", "Load variables from their files, not the graph",
                  arguments.options.load_variables);
  command.boolean("--validate_only", "Check every block, and read no inputs", arguments.validate_only);
  command.boolean("--eval", "0 stops after reading the inputs", arguments.eval);
  command.boolean("--output_tensors", "0 writes no files", arguments.output_tensors);
  command.boolean("-p,--precise_mode", "Compute floats in fp64, and write bounds files where required",
                  arguments.precise);
  command.flag("--terminate_early", "Stop at the first failed REQUIRE, as every run does",
               arguments.terminate_early);
  command.text("--custom_op_lib_path", "FILE", "A shared library of CUSTOM operators",
               arguments.custom_op_library);
  add_level_flag(command, "--tosa_level", arguments.options.run.level);
  add_feature_flags(command, arguments.options.run.features);
  add_run_flags(command, arguments.options.run);
  add_log_flags(command, arguments);
  command.flag("-v,--version", "Print the version, then carry on", arguments.version);
}

std::function<void(std::string_view)> open_log(const std::string& path) {
  std::FILE* opened = path.empty() ? stderr : std::fopen(path.c_str(), "we");
  if (opened == nullptr) fail("cannot write {}: {}", path, std::generic_category().message(errno));
  const std::shared_ptr<std::FILE> file(opened, path.empty() ? std::fflush : std::fclose);
  return [file, path](std::string_view lines) {
    if (std::fwrite(lines.data(), 1, lines.size(), file.get()) != lines.size())
      fail("cannot write the log {}", path);
  };
}

Verdict run(Arguments& arguments, bool only_argument) {
  if (arguments.version) {
    print(text("Model version 1.0.2 (tosakit {})\n", release()));
    if (only_argument && !exists(arguments.source.descriptor)) return {};
  }
  CaseOptions& options = arguments.options;
  if (arguments.precise) options.run.precision = Precision::precise;
  if (!arguments.output_tensors) options.last_stage = CaseStage::evaluate;
  if (!arguments.eval) options.last_stage = CaseStage::read_inputs;
  if (arguments.validate_only) options.last_stage = CaseStage::validate;
  if (!arguments.custom_op_library.empty())
    options.run.custom_ops.load_library(arguments.custom_op_library).throw_unless_ok();
  attach_log(options.run, arguments.log, open_log(arguments.log_file)).throw_unless_ok();
  static auto* const never_freed = new std::optional<ModelRunner>();
  return run_case(open_case(arguments.source).value(), options, *never_freed);
}

}  // namespace
}  // namespace tosakit

int main(int argc, char** argv) {
  tosakit::Arguments arguments;
  const tosakit::Command command(
      "tosa_reference_model",
      "Runs a TOSA graph. Exits with 0 if it is valid, 1 if its result is unpredictable, 2 if it is "
      "illegal, and 3 for any other failure.");
  tosakit::add_flags(command, arguments);
  command.action([&] { return tosakit::run(arguments, argc == 2); });
  return command.main(argc, argv);
}
