#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/shape.h"

namespace tosakit::verif {

// `broken` is the case's fault, not the system's.
enum class Outcome : uint8_t { passed, failed, skipped, broken };

std::string_view name_of(Outcome outcome);

// Where a tensor differs, shrunk to a small grid.
struct Picture {
  std::string caption;
  // A cell is '0' if its elements are right, and '1' to '9' as more of them are wrong.
  std::vector<std::string> rows;
};

Picture picture_of(const Shape& shape, const std::vector<bool>& wrong);

// What became of one case.
struct Row {
  uint64_t index = 0;  // In the whole suite.
  std::string name;
  std::string op;
  std::string type;
  Outcome outcome = Outcome::passed;
  double seconds = 0;
  std::string cause;  // Of a failure, in a word or two, such as "timeout".
  std::string detail;

  // Only for a case that failed or is broken.
  std::string log;  // The end of what the system printed.
  std::string reproduce;
  std::string shrunk;  // The folder of a smaller case that fails too.
  Picture picture;

  [[nodiscard]] bool is_bad() const { return outcome == Outcome::failed || outcome == Outcome::broken; }
};

struct Shard {
  uint64_t index = 1;  // From 1.
  uint64_t count = 1;

  bool operator==(const Shard&) const = default;
};

struct Totals {
  size_t passed = 0;
  size_t failed = 0;
  size_t skipped = 0;
  size_t broken = 0;

  void add(Outcome outcome);
  [[nodiscard]] size_t bad() const { return failed + broken; }
  [[nodiscard]] size_t all() const { return passed + bad() + skipped; }
  // "N passed, N failed, N skipped", where broken cases count as failed.
  [[nodiscard]] std::string line() const;
};

struct Results {
  std::string system;
  std::string fingerprint;  // Of the cases, and of the options that choose and judge them.
  Shard shard;
  std::vector<Row> rows;

  [[nodiscard]] Totals totals() const;
};

// The JSON report, which holds everything. These functions throw VerdictError.
std::string as_json(const Results& results);
Results read_results(const Path& path);

// While a sweep runs, its rows go to a journal beside its JSON report, one line each.
Path journal_of(const Path& report);
std::string journal_header(const Results& results);
std::string journal_line(const Row& row);
// Leaves out a last line that a kill cut short.
Results read_journal(const Path& path);

// Joins the JSON reports of all the shards of one sweep. Fails if one is missing, unfinished or foreign.
Results merge_shards(std::span<const Path> reports);

}  // namespace tosakit::verif
