#include "graph/operator_listing.h"
#include "tools/cli/command.h"

namespace tosakit {

void add_operators_command(const Command& program) {
  const Command command =
      program.subcommand("operators", "List the operators, with their types and rules, as Markdown");
  const auto json = std::make_shared<bool>();
  command.flag("--json", "As JSON", *json);
  command.action(
      [json] { return verdict_of([&] { print(*json ? operators_as_json() : operators_as_markdown()); }); });
}

}  // namespace tosakit
