#pragma once

#include "reference_model/run_options.h"
#include "tools/cli/command.h"

namespace tosakit {

// --threads, --kernels and --max-loop-iterations, which work wherever a graph runs. By default every CPU is
// used.
void add_run_flags(const Command& command, RunOptions& options);

// --profile and --extension. Each narrows its half of `features` to what it names.
void add_feature_flags(const Command& command, Features& features);

void add_level_flag(const Command& command, const std::string& name, Level& level);

// --tosa-version
void add_edition_flag(const Command& command, std::string_view help, Edition& edition);

}  // namespace tosakit
