#include <algorithm>

#include "core/version.h"
#include "driver/compile_html.h"
#include "driver/compile_layers.h"
#include "driver/compile_report.h"
#include "driver/stimulus.h"
#include "model_flags.h"
#include "npu/compiler/lower.h"
#include "reference_model/option_names.h"
#include "system_flags.h"

namespace tosakit {
namespace {

struct Arguments {
  Path model;
  Path output;
  Path output_folder;
  Path html;
  std::string accelerator = "ethos-u55-256";
  npu::SystemChoice system;
  CompileOptions options{.threads = 0};
  bool lists_cpu_operators = false;
  bool lists_support = false;
  bool writes_layers = false;
  bool writes_debug_database = false;
  bool ignored = false;
};

// The names are in the order of the enumeration's values.
template <class Choice, class Target>
void add_choice(const Command& command, const std::string& name, std::span<const std::string_view> names,
                const std::string& help, Target& target) {
  command.option(name, join(names, "|"), help,
                 [names, &target](const std::string& value) { target = choice_named<Choice>(value, names); });
}

void add_size(const Command& command, const std::string& name, const std::string& help,
              std::optional<int64_t>& target) {
  command.option(name, "BYTES", help, [&target](const std::string& value) {
    constexpr size_t kMostDigits = 15;
    if (value.empty() || value.size() > kMostDigits ||
        value.find_first_not_of("0123456789") != std::string::npos)
      fail("'{}' is not a number of bytes", value);
    target = std::stoll(value);
  });
}

// Vela's flags that change nothing here. Builds that pass them go on working.
void add_ignored_flags(const Command& command, bool& ignored) {
  std::string flags =
      "--timing,--show-subgraph-io-summary,--disable-chaining,--disable-fwd,"
      "--debug-force-regor";
  for (const char* topic : {"config", "graph", "quantization", "packing", "tensor-purpose", "tensor-format",
                            "schedule", "allocation", "high-level-command-stream", "register-command-stream",
                            "operators", "weights", "cycle-estimate", "progress"}) {
    flags += text(",--verbose-{}", topic);
  }
  command.flag(flags, "Accepted, as Vela has them, and ignored", ignored);
  command
      .option("--tensor-allocator,--recursion-limit,--hillclimb-max-iterations", "VALUE", "The same",
              [](const std::string&) {})
      .accumulating();
  command.option("--cpu-tensor-alignment", "16", "Tensors are aligned to 16 bytes",
                 [](const std::string& value) {
                   if (value != "16") fail("only an alignment of 16 is supported");
                 });
}

void write_outputs(const Arguments& arguments, const Compilation& compilation,
                   const CompileSummary& summary) {
  const Path folder = arguments.output_folder.empty() ? "output" : arguments.output_folder;
  const std::string stem = arguments.model.stem().string();
  const Path path =
      arguments.output.empty()
          ? folder / text("{}_vela{}", stem, kFormatExtensions[static_cast<size_t>(compilation.format)])
          : arguments.output;
  if (std::error_code absent; std::filesystem::equivalent(path, arguments.model, absent))
    fail("{}: the result would replace the model", path.string());
  OutputFiles files;
  if (arguments.output.empty() || !arguments.output_folder.empty()) {
    make_folder(folder);
    std::string system =
        arguments.system.system_config.empty() ? "internal-default" : arguments.system.system_config;
    std::ranges::replace(system, '/', '_');
    files.add(folder / text("{}_summary_{}.csv", stem, system), summary.as_csv(stem));
  }
  if (arguments.writes_layers || arguments.writes_debug_database) {
    make_folder(folder);
    const LayerReport layers(compilation, arguments.options.hardware);
    if (arguments.writes_layers) files.add(folder / text("{}_per-layer.csv", stem), layers.as_csv());
    if (arguments.writes_debug_database)
      files.add(folder / text("{}_debug.xml", stem), layers.as_debug_database());
  }
  if (!arguments.html.empty()) {
    for (const Path& other : {arguments.model, path}) {
      if (std::filesystem::weakly_canonical(arguments.html) == std::filesystem::weakly_canonical(other))
        fail("{}: the report would replace a model", arguments.html.string());
    }
    files.add(arguments.html, as_html(compilation, arguments.options, stem));
  }
  files.add(path, {compilation.file.bytes()});
  files.commit();
  print(text("Wrote {}\n", path.string()));
}

Verdict compile(Arguments& arguments) {
  if (arguments.lists_support) return verdict_of([] { print(npu::list_lowerings()); });
  if (arguments.model.empty()) fail("a model is required");
  CompileOptions& options = arguments.options;
  options.settle_format(arguments.output);
  options.choose_hardware(arguments.accelerator, arguments.system);
  options.wants_profile = !arguments.html.empty();
  const Compilation compilation = compile_file(arguments.model, options).value();
  print(describe_placement(compilation, arguments.lists_cpu_operators || options.check_only));
  if (options.check_only) {
    const bool is_whole = std::ranges::all_of(compilation.operators,
                                              [](const PlacedOperator& op) { return op.reason.empty(); });
    return is_whole
               ? Verdict()
               : Verdict{.status = Status::unpredictable, .detail = "not every operator runs on the NPU"};
  }
  const CompileSummary summary(compilation, options);
  print(summary.as_text());
  print_notes(compilation.notes);
  write_outputs(arguments, compilation, summary);
  return {};
}

}  // namespace

void add_compile_command(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  CompileOptions& options = arguments->options;
  const Command command =
      program.subcommand("compile", "Compile a model for the Ethos-U, and check the result in the simulator");
  command.text("model", "MODEL", "A .tflite, .tosa or .json file", arguments->model);
  command.text("-o,--output", "FILE", "The .tflite, .npz or .tosa file to write", arguments->output);
  command.text("--output-dir", "DIR",
               "For the summary and, without -o, the result, under Vela's names (output)",
               arguments->output_folder);
  add_choice<OutputFormat>(command, "--output-format", kFormatNames, "By default, that of the model",
                           options.format);
  command.text("--accelerator-config", "NAME",
               join(npu::all_accelerators(), ", ", [](const npu::Accelerator& known) { return known.name; }) +
                   " (ethos-u55-256)",
               arguments->accelerator);
  add_system_flags(command, arguments->system);
  add_choice<Goal>(command, "--optimise", kGoalNames, "The fewest cycles (default), or the least SRAM",
                   options.goal);
  add_size(command, "--arena-cache-size",
           "The cache's size with Dedicated_Sram; otherwise a target for the arena",
           options.arena_cache_size);
  add_size(command, "--sram-budget", "The fastest schedule that fits in this much SRAM; fails if none does",
           options.sram_budget);
  command.text("--html", "FILE",
               "Write a web page of SRAM against cycles, memory over time and cycles per layer",
               arguments->html);
  add_choice<npu::PayloadFormat>(command, "--cop-format", kPayloadNames, "The driver's payload format (COP1)",
                                 options.payload);
  command.flag("--separate-io-regions", "Give a raw result's inputs and outputs regions of their own",
               options.separate_io);
  command
      .option("--ignore-ops", "NAMES", "Keep these operators on the CPU",
              [&options](const std::string& names) {
                for (const std::string& name : split_commas(names)) options.ignored_operators.insert(name);
              })
      .accumulating();
  command.flag("--cpu-only", "Keep every operator on the CPU, and only plan the arena", options.cpu_only);
  command.flag("--check", "Only say what runs on the NPU, and why not; exit with 1 unless all does",
               options.check_only);
  command.flag("--show-cpu-operations", "List every operator that stays on the CPU",
               arguments->lists_cpu_operators);
  command.flag("--supported-ops-report", "List the TOSA operators that can run on the NPU",
               arguments->lists_support);
  command.version(text("tosakit {}", release()));
  command.flag("--verbose-performance,--verbose-all", "Write each operator's cycles to STEM_per-layer.csv",
               arguments->writes_layers);
  command.flag("--enable-debug-db", "Write each command's operator to STEM_debug.xml",
               arguments->writes_debug_database);
  add_release_flag(command, options.release);
  add_ignored_flags(command, arguments->ignored);
  command.action([arguments] { return compile(*arguments); });
}

}  // namespace tosakit
