#include "core/printable.h"
#include "model_flags.h"
#include "verif/golden/golden_pack.h"

namespace tosakit {

void add_golden_command(const Command& program) {
  const auto request = std::make_shared<GoldenRequest>();
  const Command command =
      program.subcommand("golden", "Write inputs and expected outputs for a test bench or firmware");
  add_model_flags(command, *request);
  command.text("-o,--output", "DIR", "Where to write them", request->folder).required();
  command.flag("--layers", "Add the output of every operator", request->layers);
  command
      .option("--format", "npy,bin,hex,c", "Write only these (default: all)",
              [request](const std::string& name) { request->formats.insert(parse_golden_format(name)); })
      .comma_separated();
  command.text("--name", "NAME", "The C header's name, which its identifiers begin with (default: golden)",
               request->name);
  command.number("--word-bits", "Bits in a line of a hex file (default: one element)", request->word_bits, 8,
                 4096);
  command.action([request] {
    return verdict_of([&] {
      const GoldenReport report = write_golden_pack(*request).value();
      print(text("{}: {} tensors of {} run{}\n", printable(request->folder.string()), report.tensors,
                 report.runs, report.runs == 1 ? "" : "s"));
      print_notes(report.notes);
    });
  });
}

}  // namespace tosakit
