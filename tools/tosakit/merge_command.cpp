#include "conformance_flags.h"

namespace tosakit {

void add_merge_command(const Command& program) {
  struct Arguments {
    std::vector<Path> shards;
    ReportFiles files;
  };
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.subcommand("merge", "Join the JSON reports of all the shards of a conformance sweep");
  command
      .option("reports", "FILE", "One for each shard",
              [arguments](const std::string& path) { arguments->shards.emplace_back(path); })
      .repeatable()
      .required();
  add_report_flags(command, arguments->files);
  command.action([arguments] { return report(verif::merge_shards(arguments->shards), arguments->files); });
}

}  // namespace tosakit
