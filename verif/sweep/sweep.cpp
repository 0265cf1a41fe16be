#include "verif/sweep/sweep.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "core/thread_pool.h"
#include "graph/declaration.h"
#include "serialization/npy.h"
#include "verif/data/random.h"
#include "verif/report/reports.h"
#include "verif/suite/case_reader.h"
#include "verif/sweep/process.h"
#include "verif/sweep/shrink.h"

namespace tosakit::verif {
namespace {

using Words = std::vector<std::string>;

bool matches_any(const Words& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return ::fnmatch(text("*{}*", pattern).c_str(), name.c_str(), 0) == 0;
  });
}

bool selects_name(const Selection& selection, const std::string& name) {
  return (selection.names.empty() || matches_any(selection.names, name)) &&
         !matches_any(selection.excluded_names, name) &&
         (!selection.only || selection.only->contains(printable(name)));
}

// What is not known of the case yet counts in its favour.
bool selects_case(const Selection& selection, const Case& test) {
  const auto allows = [](const Words& allowed, std::string_view word) {
    return allowed.empty() || std::ranges::count(allowed, lower_case(word), lower_case) > 0;
  };
  const auto has_tag = [&](const std::string& tag) { return std::ranges::count(test.tags, tag) > 0; };
  return (test.expects_error ? selection.negative : selection.positive) &&
         (test.op.empty() || allows(selection.operators, test.op)) &&
         (!test.graph || allows(selection.types, name_of(data_type_of(test)))) &&
         (selection.tags.empty() || std::ranges::any_of(selection.tags, has_tag));
}

// Shards and resumed runs must agree on this. It does not depend on where the suite lies.
std::string fingerprint_of(const std::vector<CaseLocation>& cases, const SweepOptions& options) {
  const Selection& s = options.selection;
  uint64_t state = digest(text("{};{};{};{};{};{};{}", join(s.operators), join(s.types), join(s.tags),
                               s.positive, s.negative, options.judge.features, options.judge.level.name));
  for (const CaseLocation& location : cases) {
    state = digest(location.name, state);
    Result<Buffer> descriptor = capture([&] { return read_descriptor(location); });
    if (descriptor.ok()) state = digest(descriptor.value().chars(), state);
  }
  return text("{:016x}", state);
}

// Saves each row as it comes, so that a killed sweep loses only the cases that were running.
class Journal {
 public:
  // Gives `results` the rows that an earlier run left, if it is to be resumed.
  Journal(const Path& report, bool resume, Results& results) : path_(journal_of(report)) {
    const bool was_killed = exists(path_);
    if (was_killed || (resume && exists(report))) {
      Results earlier = was_killed ? read_journal(path_) : read_results(report);
      const bool is_same = earlier.system == results.system && earlier.fingerprint == results.fingerprint &&
                           earlier.shard == results.shard;
      if (resume && !is_same)
        fail("cannot resume {}: it is from another system, suite, selection or shard", report.string());
      if (!resume && is_same && !earlier.rows.empty())
        fail("{} holds {} results of this sweep: pass --resume to go on, or delete it to start again",
             path_.string(), earlier.rows.size());
      if (resume) results.rows = std::move(earlier.rows);
    }
    write_file(path_, journal_header(results) + join(results.rows, "", journal_line));
    file_.reset(std::fopen(path_.c_str(), "ae"));
    expect(file_ != nullptr);
  }

  void add(const Row& row) {
    expect(std::fputs(journal_line(row).c_str(), file_.get()) >= 0 && std::fflush(file_.get()) == 0);
  }

 private:
  void expect(bool success) const {
    if (!success) fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
  }

  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

// The suffix keeps it from being any case of the suite's own.
Path fresh_folder(const Path& parent, const Case& test, uint64_t index, std::string_view suffix) {
  Path folder = absolute(parent) / text("{:.200}-{}.{}", Path(test.name).filename().string(), index, suffix);
  remove_all(folder);
  return folder;
}

void keep(const Case& test, const Judgement& judgement, const Path& folder) {
  write_case(test, folder);
  OutputFiles files;
  for (size_t i = 0; i < judgement.results.size(); ++i)
    add_npy(files, folder / test.outputs[i].file, judgement.results[i]);
  for (size_t i = 0; i < judgement.expectations.size(); ++i) {
    const Reference& reference = judgement.expectations[i].reference;
    add_npy(files, folder / ("expected_" + test.outputs[i].file), reference.values);
    if (reference.bounds.has_value())
      add_npy(files, folder / ("bounds_" + test.outputs[i].file), reference.bounds);
  }
  files.commit();
}

class CaseRunner {
 public:
  CaseRunner(const System& system, const SweepOptions& options) : system_(system), options_(options) {}

  // Nothing if the case is not selected.
  [[nodiscard]] std::optional<Row> run(const CaseLocation& location, uint64_t index) const {
    Case test;
    Result<bool> read = capture([&] {
      return read_case(location, test,
                       [&](const Case& so_far) { return selects_case(options_.selection, so_far); });
    });
    if (read.ok() && !read.value()) return std::nullopt;
    // A case of a later specification may well be unreadable.
    const bool can_judge = read.ok() || !reason_to_skip(test, options_.judge).empty();
    Judgement judgement =
        can_judge ? judge(test, system_, options_.judge) : Judgement{broken_case(read.verdict().message())};
    Row& row = judgement.row;
    row.index = index;
    row.name = printable(location.name);
    row.op = test.op.empty() ? "unknown" : test.op;
    // A negative case's type may be the very thing that is wrong with it.
    row.type = test.expects_error ? "illegal" : name_of(data_type_of(test));
    if (row.is_bad()) row.reproduce = text("{} {}", options_.reproducer, shell_word(location.descriptor));
    if (row.outcome == Outcome::failed) investigate(test, judgement);
    return std::move(row);
  }

 private:
  void investigate(const Case& test, Judgement& judgement) const {
    Row& row = judgement.row;
    if (!options_.keep_folder.empty())
      keep(test, judgement, fresh_folder(options_.keep_folder, test, row.index, "failed"));
    if (options_.shrink_folder.empty()) {
      if (test.op == "GRAPH" && !test.expects_error) row.reproduce += " --shrink shrunk";
      return;
    }
    const auto still_fails = [&](const Case& part) {
      return judge(part, system_, options_.judge).row.cause == row.cause;
    };
    const std::optional<Case> small = shrink(test, still_fails, options_.judge.stop);
    if (!small) return;
    row.shrunk = fresh_folder(options_.shrink_folder, test, row.index, "shrunk");
    write_case(*small, row.shrunk);
    row.detail += text("; it fails with only {}", join(working_operators(*small->graph), ", ",
                                                       [](const Operator* op) { return name_of(op->op); }));
  }

  const System& system_;
  const SweepOptions& options_;
};

// The positions of the shard's cases that have no row yet.
std::vector<uint64_t> pending_cases(size_t count, const Results& results) {
  std::vector<bool> is_done(count);
  for (const Row& row : results.rows) is_done.at(row.index) = true;
  std::vector<uint64_t> pending;
  for (uint64_t index = results.shard.index - 1; index < count; index += results.shard.count) {
    if (!is_done[index]) pending.push_back(index);
  }
  return pending;
}

}  // namespace

Result<Results> sweep(const System& system, const SweepOptions& options) {
  return capture([&] {
    std::vector<CaseLocation> cases = find_cases(options.suites);
    std::erase_if(
        cases, [&](const CaseLocation& location) { return !selects_name(options.selection, location.name); });
    Results results{.system = printable(options.system_name), .shard = options.shard};
    std::optional<Journal> journal;
    if (!options.report.empty()) {
      results.fingerprint = fingerprint_of(cases, options);
      // A pipe has no folder to hold a journal.
      if (!exists(options.report) || is_regular_file(symlink_status(options.report)))
        journal.emplace(options.report, options.resume, results);
    }

    const std::vector<uint64_t> pending = pending_cases(cases.size(), results);
    const Deadline interruption{.stop = options.judge.stop};
    const CaseRunner runner(system, options);
    Totals totals = results.totals();
    size_t done = results.rows.size();
    const size_t all = done + pending.size();
    results.rows.reserve(all);
    std::mutex mutex;
    ThreadPool(options.jobs).for_each(pending.size(), [&](size_t task) {
      std::optional<Row> row =
          interruption.stopped() ? std::nullopt : runner.run(cases[pending[task]], pending[task]);
      if (interruption.stopped()) fail("interrupted{}", journal ? ": pass --resume to go on" : "");
      const std::lock_guard lock(mutex);
      if (row) {
        if (journal) journal->add(*row);
        totals.add(row->outcome);
        results.rows.push_back(std::move(*row));
      }
      if (options.on_progress) options.on_progress(totals, ++done, all);
    });

    std::ranges::sort(results.rows, {}, &Row::index);
    if (!options.report.empty()) write_file(options.report, as_json(results));
    if (journal) remove(journal_of(options.report));
    return results;
  });
}

}  // namespace tosakit::verif
