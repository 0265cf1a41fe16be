#pragma once

#include "driver/stimulus.h"
#include "tools/cli/command.h"

namespace tosakit {

// The flags of the commands that run a model: the model, its inputs, --custom-ops, --match, and those of
// add_run_flags().
void add_model_flags(const Command& command, RunSetup& setup);

void add_release_flag(const Command& command, tflite::Release& release);

// To standard error.
void print_notes(const std::vector<std::string>& notes);

}  // namespace tosakit
