#include "tools/cli/run_flags.h"

#include "reference_model/option_names.h"

namespace tosakit {
namespace {

void add_feature_flag(const Command& command, const std::string& name, Features half, Features& features) {
  const auto enable = [=, &features, narrowed = false](const std::string& value) mutable {
    if (!narrowed) features &= ~half;
    narrowed = true;
    features |= features_named(value, half);
  };
  command.option(name, "NAME", "Allow only these of " + feature_names(half, ", "), enable).comma_separated();
}

}  // namespace

void add_run_flags(const Command& command, RunOptions& options) {
  options.threads = 0;
  command.number("--threads", "Threads to use (default: one for each CPU)", options.threads, 0, 1024);
  command.number("--max-loop-iterations,--max_loop_iterations",
                 "Fail if a run's loops need more (default: no limit)", options.max_loop_iterations);
  command.option("--kernels", "tuned|literal", "The literal ones are slow, and read like the specification",
                 [&options](const std::string& value) { options.target = target_named(value); });
}

void add_feature_flags(const Command& command, Features& features) {
  add_feature_flag(command, "--profile", feature::kProfiles, features);
  add_feature_flag(command, "--extension", feature::kExtensions, features);
}

void add_edition_flag(const Command& command, std::string_view help, Edition& edition) {
  command.option("--tosa-version", "1.0|1.1", text("{} (default: 1.0)", help),
                 [&edition](const std::string& value) {
                   if (value != "1.0" && value != "1.1") fail("'{}' is neither 1.0 nor 1.1", value);
                   edition = value == "1.0" ? Edition::v1_0 : Edition::v1_1;
                 });
}

void add_level_flag(const Command& command, const std::string& name, Level& level) {
  command.option(name, "NONE|EIGHTK", text("The level whose limits apply (default: {})", level.name),
                 [&level](const std::string& value) { level = level_named(value); });
}

}  // namespace tosakit
