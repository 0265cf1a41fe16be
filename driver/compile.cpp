#include "driver/compile.h"

#include <algorithm>

namespace tosakit {

std::string CompileOptions::reason_to_ignore(const std::string& name) const {
  return cpu_only || ignored_operators.contains(name) ? "the options keep it on the CPU" : "";
}

void CompileOptions::choose_hardware(const std::string& accelerator, const npu::SystemChoice& system) {
  hardware.accelerator = &npu::find_accelerator(accelerator);
  hardware.system = npu::load_system_config(system, *hardware.accelerator);
}

void CompileOptions::settle_format(const Path& output) {
  const auto* named = std::ranges::find(kFormatExtensions, lower_case(output.extension().string()));
  if (named == std::end(kFormatExtensions)) return;
  const auto implied = static_cast<OutputFormat>(named - kFormatExtensions);
  if (format.value_or(implied) != implied) fail("{} is no name for that output format", output.string());
  format = implied;
}

Result<Compilation> compile_file(const Path& path, const CompileOptions& options) {
  return capture([&] { return compile_file(ModelFile{path, read_file(path)}, options).value(); });
}

Result<Compilation> compile_file(const ModelFile& file, const CompileOptions& options) {
  return capture([&] {
    if (options.separate_io && options.payload != npu::PayloadFormat::cop2)
      fail("separate I/O regions need the payload format COP2");
    return about(file.name.string(), [&] {
      return (file.is_tflite() ? compile_tflite(file.bytes, options) : compile_graph(file.graph(), options))
          .value();
    });
  });
}

}  // namespace tosakit
