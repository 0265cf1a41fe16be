#pragma once

#include <functional>
#include <string>

#include "reference_model/run_options.h"

namespace tosakit {

enum class LogLevel : uint8_t { none, info, iface, low, med, high };

struct LogSettings {
  LogLevel level = LogLevel::none;
  // The subjects. Each is logged from level `info` on, in more detail at higher levels.
  bool config = false;
  bool traversal = false;
  bool operators = false;

  bool dump_intermediates = false;
  std::string fp_format = "0.5";  // printf's flags, width and precision.
};

// Sets the options' callbacks so that a run describes itself to `write`, in whole lines.
Verdict attach_log(RunOptions& options, const LogSettings& settings,
                   std::function<void(std::string_view)> write);

}  // namespace tosakit
