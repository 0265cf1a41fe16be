#include "graph/operator_listing.h"
#include "tools/cli/run_flags.h"

namespace tosakit {

void add_operators_command(const Command& program) {
  const Command command =
      program.subcommand("operators", "List the operators, with their types and rules, as Markdown");
  const auto json = std::make_shared<bool>();
  command.flag("--json", "As JSON", *json);
  const auto edition = std::make_shared<Edition>();
  add_edition_flag(command, "Whose operators --json lists", *edition);
  command.action([json, edition] {
    return verdict_of([&] { print(*json ? operators_as_json(*edition) : operators_as_markdown()); });
  });
}

}  // namespace tosakit
