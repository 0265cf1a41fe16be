// Inspecting, converting and compiling.
#include <pybind11/stl.h>

#include "driver/compile_html.h"
#include "driver/compile_report.h"
#include "driver/convert.h"
#include "driver/inspection.h"
#include "driver/open_model.h"
#include "interpreter.h"
#include "reference_model/option_names.h"

namespace tosakit::python {
namespace {

using Words = std::vector<std::string>;

npu::SystemChoice system_choice(const py::dict& given) {
  const auto files = option<Words>(given, "config");
  return {{files.begin(), files.end()}, option(given, "system_config"), option(given, "memory_mode")};
}

py::str inspect(const py::object& source, const std::string& form, const py::dict& given) {
  const ModelFile file = borrow_file(source);
  const npu::SystemChoice system = system_choice(given);
  return to_str(value_without_gil([&] {
    LoadedModel model = open_model(file).value();
    if (form == "commands") return list_commands(model);
    const Inspection inspection(std::move(model), system);
    return form == "json"  ? inspection.as_json()
           : form == "dot" ? inspection.as_dot()
                           : inspection.as_text(form == "operators");
  }));
}

py::tuple convert(const py::object& source, const std::string& output, const py::dict& given) {
  const ModelFile file = borrow_file(source);
  const ConvertOptions options{option<uint32_t>(given, "batch"),
                               parsed_option(given, "match", tflite::parse_release)};
  const Conversion conversion =
      value_without_gil([&] { return convert_model(file, output, options).value(); });
  return py::make_tuple(to_bytes(conversion.file), to_list(conversion.notes));
}

template <class Choice>
Choice choice_option(const py::dict& given, const char* name, std::span<const std::string_view> names) {
  return parsed_option(given, name,
                       [&](const std::string& word) { return choice_named<Choice>(word, names); });
}

CompileOptions compile_options(const py::dict& given) {
  CompileOptions options;
  options.choose_hardware(option(given, "accelerator"), system_choice(given));
  options.goal = choice_option<Goal>(given, "optimise", kGoalNames);
  if (!given["output_format"].is_none())
    options.format = choice_option<OutputFormat>(given, "output_format", kFormatNames);
  options.settle_format(option(given, "output"));
  for (const auto& [name, size] :
       {std::pair("arena_cache_size", &options.arena_cache_size), {"sram_budget", &options.sram_budget}}) {
    *size = option<std::optional<int64_t>>(given, name);
    if (size->value_or(0) < 0) fail("{}: {} is not a number of bytes", name, **size);
  }
  options.payload = choice_option<npu::PayloadFormat>(given, "cop_format", kPayloadNames);
  options.separate_io = option<bool>(given, "separate_io_regions");
  for (const std::string& name : option<Words>(given, "ignore_ops")) options.ignored_operators.insert(name);
  options.release = parsed_option(given, "match", tflite::parse_release);
  options.wants_profile = option<bool>(given, "html");
  options.threads = option<uint16_t>(given, "threads");
  return options;
}

py::tuple compile(const py::object& source, const py::dict& given) {
  const ModelFile file = borrow_file(source);
  const CompileOptions options = compile_options(given);
  const Compilation compilation = value_without_gil([&] { return compile_file(file, options).value(); });
  py::list operators;
  for (const PlacedOperator& op : compilation.operators)
    operators.append(py::make_tuple(to_str(op.name), to_str(op.description), to_str(op.reason)));
  return py::make_tuple(
      to_bytes(compilation.file), kFormatNames[static_cast<size_t>(compilation.format)], operators,
      to_str(describe_placement(compilation, true) + CompileSummary(compilation, options).as_text()),
      to_str(options.wants_profile ? as_html(compilation, options, file.name.stem().string()) : ""),
      to_list(compilation.notes));
}

void write(const std::string& path, const py::bytes& contents) {
  const std::string_view bytes = contents;
  without_gil([&] { write_file(path, bytes); }).throw_unless_ok();
}

}  // namespace

void add_file_tools(py::module_& module) {
  module.def("inspect", inspect).def("convert", convert).def("compile", compile).def("write_file", write);
}

}  // namespace tosakit::python
