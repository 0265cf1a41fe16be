#include "conformance_flags.h"
#include "tools/cli/run_flags.h"
#include "verif/generate/generator.h"

namespace tosakit {

void add_generate_command(const Command& program) {
  struct Arguments {
    verif::GenerateOptions options{.jobs = 0};
    Path folder;
    bool replace = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  verif::GenerateOptions& options = arguments->options;
  const Command command = program.subcommand("generate", "Write a conformance suite, and say what it covers");
  command.text("-o,--output", "DIR", "An empty or new folder", arguments->folder).required();
  command.flag("--replace", "The folder may hold an earlier suite, which is removed", arguments->replace);
  command
      .option("--op", "NAME", "Only these operators; GRAPH means the cases with several",
              [&options](const std::string& name) {
                const Op op = parse_op(name);
                if (op == Op::unknown && lower_case(name) != "graph")
                  fail("'{}' is neither an operator nor GRAPH", name);
                options.operators.insert(op);
              })
      .comma_separated();
  add_feature_flags(command, options.features);
  add_edition_flag(command, "With 1.1, the suite also has the cases of the draft", options.edition);
  command.option("--test-type", "KIND", "positive, negative or both (default)",
                 [&options](const std::string& kind) {
                   verif::parse_test_type(kind, options.positive, options.negative);
                 });
  command.number("--seed", "The same seed gives the same bytes (default: 0)", options.seed);
  command.number("--rounds", "Times to draw the random shapes of each type row (default: 1)", options.rounds,
                 1, 10000);
  command.number("--graphs", "Random graphs of several operators (default: 200)", options.graphs, 0,
                 10'000'000);
  command.number("-j,--jobs", "Threads to use (default: one for each CPU)", options.jobs, 0, 1024);
  command.action([arguments] {
    return verdict_of([&] {
      print(describe(write_suite(arguments->options, arguments->folder, arguments->replace).value(),
                     arguments->options));
    });
  });
}

}  // namespace tosakit
