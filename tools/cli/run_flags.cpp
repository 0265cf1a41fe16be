#include "tools/cli/run_flags.h"

namespace tosakit {
namespace {

void add_feature_flag(const Command& command, const std::string& name, Features half, Features& features) {
  const std::string choices = feature_names(half, ", ");
  const auto enable = [=, &features, narrowed = false](const std::string& value) mutable {
    if (!narrowed) features &= ~half;
    narrowed = true;
    const std::string word = lower_case(value);
    const Features named = word == "all" ? half : parse_feature(value).value_or(0) & half;
    if (named == 0 && word != "none") fail("'{}' is not one of {}, all, none", value, choices);
    features |= named;
  };
  command.option(name, "NAME", "Allow only these of " + choices, enable).comma_separated();
}

}  // namespace

void add_run_flags(const Command& command, RunOptions& options) {
  options.threads = 0;
  command.number("--threads", "Threads to use (default: one for each CPU)", options.threads, 0, 1024);
  command.number("--max-loop-iterations,--max_loop_iterations",
                 "Fail if a run's loops need more (default: no limit)", options.max_loop_iterations);
  command.option("--kernels", "tuned|literal", "The literal ones are slow, and read like the specification",
                 [&options](const std::string& value) {
                   if (value == "tuned") return static_cast<void>(options.target = best_target());
                   const std::vector<Target> targets = supported_targets();
                   for (const Target target : targets) {
                     if (name_of(target) == value) return static_cast<void>(options.target = target);
                   }
                   fail("'{}' is not one of tuned, {}", value,
                        join(targets, ", ", [](Target target) { return name_of(target); }));
                 });
}

void add_feature_flags(const Command& command, Features& features) {
  add_feature_flag(command, "--profile", feature::kProfiles, features);
  add_feature_flag(command, "--extension", feature::kExtensions, features);
}

void add_level_flag(const Command& command, const std::string& name, Level& level) {
  command.option(name, "NONE|EIGHTK", text("The level whose limits apply (default: {})", level.name),
                 [&level](const std::string& value) {
                   const std::optional<Level> named = parse_level(value);
                   if (!named) fail("'{}' is neither NONE nor EIGHTK", value);
                   level = *named;
                 });
}

}  // namespace tosakit
