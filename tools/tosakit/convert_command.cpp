#include "driver/convert.h"
#include "model_flags.h"

namespace tosakit {
namespace {

struct Arguments {
  Path input;
  Path output;
  ConvertOptions options;
};

void convert(const Arguments& arguments) {
  const ModelFile file{arguments.input, read_file(arguments.input)};
  const Conversion conversion = convert_model(file, arguments.output, arguments.options).value();
  write_file(arguments.output, conversion.file.chars());
  print_notes(conversion.notes);
}

}  // namespace

void add_convert_command(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.subcommand("convert", "Write a model as TOSA 1.0, or as the 1.1 draft if it needs that");
  command.text("input", "MODEL", "A .tflite, .tosa or .json file", arguments->input).required();
  command.text("-o,--output", "FILE", "The .tosa or .json file to write", arguments->output).required();
  command.number("--batch", "The length of the inputs' dynamic batch", arguments->options.batch, 1,
                 INT32_MAX);
  add_release_flag(command, arguments->options.release);
  command.action([arguments] { return verdict_of([&] { convert(*arguments); }); });
}

}  // namespace tosakit
