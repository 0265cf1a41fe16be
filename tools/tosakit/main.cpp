#include "core/version.h"
#include "tools/cli/command.h"

// The build lists the subcommands in commands.def, from the files in this folder.
namespace tosakit {
#define COMMAND(add) void add(const Command& program);
#include "commands.def"
#undef COMMAND
}  // namespace tosakit

int main(int argc, char** argv) {
  using namespace tosakit;
  const Command program("tosakit", text("Tools for TOSA graphs and NPU software, version {}.", release()));
  program.version(std::string(release()));
#define COMMAND(add) add(program);
#include "commands.def"
#undef COMMAND
  return program.main(argc, argv);
}
