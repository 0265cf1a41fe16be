#pragma once

#include <string>

#include "verif/sweep/system.h"

namespace tosakit::verif {

inline constexpr size_t kMaxProcessOutput = size_t{64} << 20;

struct ProcessEnd {
  enum class Kind : uint8_t { exit, signal, timeout, flood };

  Kind kind;
  int code = 0;        // The exit code, or the signal.
  std::string output;  // The end of its standard output and error.
};

// Runs a command with /bin/sh. Whatever it starts is killed when it ends, or when the calling process does,
// even by SIGKILL. Throws VerdictError if it cannot be started.
ProcessEnd run_shell(const std::string& command, const Deadline& deadline = {});

// As one word of a shell command.
std::string shell_word(std::string_view word);

}  // namespace tosakit::verif
