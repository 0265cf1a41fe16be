#pragma once

#include <set>

#include "verif/sweep/judge.h"

namespace tosakit::verif {

// Which cases a sweep takes. Each list that is not empty must match. The others are not counted.
struct Selection {
  std::vector<std::string> names;  // Patterns, with the shell's wildcards, for any part of the name.
  std::vector<std::string> excluded_names;
  std::vector<std::string> operators;
  std::vector<std::string> types;
  std::vector<std::string> tags;
  bool positive = true;
  bool negative = true;
  std::optional<std::set<std::string>> only;  // Exact names, as a report has them.
};

struct SweepOptions {
  std::vector<Path> suites;
  std::string system_name;  // For reports.
  std::string reproducer;   // The command that sweeps one case, less the case's path.
  Selection selection;
  Shard shard;
  JudgeOptions judge;
  uint64_t jobs = 1;  // 0 means one for each CPU.

  Path report;  // The JSON report, if any. Rows go to its journal as they come, and it is written at the end.
  bool resume = false;
  Path shrink_folder;  // Gets a small case for each graph that fails.
  Path keep_folder;    // Gets each failing case, with its results and the expected ones.

  // Called after each case, by one thread at a time, with the number done and the number in all.
  std::function<void(const Totals&, size_t, size_t)> on_progress;
};

// Fails if the sweep is stopped, or cannot go on. Whatever a case or the system does is a row.
Result<Results> sweep(const System& system, const SweepOptions& options);

}  // namespace tosakit::verif
