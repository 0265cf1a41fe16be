#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>

#include "conformance_flags.h"
#include "tools/cli/run_flags.h"
#include "verif/sweep/process.h"
#include "verif/sweep/slurm.h"
#include "verif/sweep/sweep.h"

namespace tosakit {
namespace {

using namespace verif;

std::atomic<bool> interrupted = false;

// The first signal lets the sweep clean up, and a second ends the program.
void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

class ProgressBar {
 public:
  void operator()(const Totals& totals, size_t done, size_t all) {
    constexpr size_t kWidth = 20;
    const Clock::time_point now = Clock::now();
    if (done == all) return static_cast<void>(std::fputs("\r\33[K", stderr));
    if (++counted_ > 1 && now - drawn_ < std::chrono::milliseconds(100)) return;
    drawn_ = now;
    const auto left =
        std::chrono::duration_cast<std::chrono::seconds>((now - start_) / counted_ * (all - done)).count();
    const std::string line =
        text("\r\33[K[{:<{}}] {}/{}  {}  {}:{:02} left", std::string(kWidth * done / all, '#'), kWidth, done,
             all, totals.line(), left / 60, left % 60);
    std::fputs(line.c_str(), stderr);
  }

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
  size_t counted_ = 0;
};

template <class Number>
bool parse_number(std::string_view digits, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size();
}

class Conform {
 public:
  explicit Conform(const Command& command) : command_(command) {
    options_.jobs = 0;
    options_.judge.stop = &interrupted;
    command
        .option("paths", "PATH", "Folders to search for cases, or desc.json files",
                [this](const std::string& path) { options_.suites.emplace_back(path); })
        .repeatable()
        .required();
    add_system_flags();
    add_selection_flags();
    add_report_flags(command, files_);
    add_running_flags();
  }

  Verdict run() {
    if (options_.resume && files_.json.empty() && slurm_.shards == 0)
      fail("--resume needs the --json FILE of the sweep to resume");
    if (slurm_.shards > 0 && options_.shard.count > 1)
      fail("--slurm makes the shards itself, so it takes no --shard");
    const System system = chosen_system();
    expect_writable(files_);
    options_.reproducer = reproducer();
    catch_interruptions();
    if (slurm_.shards > 0) return report(sweep_on_slurm(slurm_job(), &interrupted).value(), files_);

    if (shows_progress_ || isatty(STDERR_FILENO) != 0) options_.on_progress = ProgressBar();
    options_.report = std::exchange(files_.json, {});
    return report(sweep(system, options_).value(), files_);
  }

 private:
  using Handler = std::function<void(const std::string&)>;

  // An option that is also noted in `record`, for the commands that repeat this one.
  Command::Option recorded(std::string& record, const std::string& name, const std::string& value_name,
                           const std::string& help, Handler handler) {
    return command_.option(name, value_name, help,
                           [&record, name, handler = std::move(handler)](const std::string& value) {
                             handler(value);
                             record += text(" {}={}", name, shell_word(value));
                           });
  }

  void add_system_flags() {
    recorded(system_flags_, "--sut", "NAME",
             text("A built-in system: {} (default: reference)", built_in_system_names()),
             [this](const std::string& name) {
               system_named(name);
               built_in_ = name;
             });
    recorded(system_flags_, "--sut-command", "CMD",
             "A shell command that runs the case in {desc}, or in the folder {dir}. It writes the results "
             "there and "
             "exits with 0, or with 2 for an illegal graph, or with 77 for a case that it does not support",
             [this](const std::string& line) { shell_command_ = line; });
    recorded(system_flags_, "--timeout", "SECONDS", "For each case (default: 60)",
             [this](const std::string& value) {
               double& timeout = options_.judge.timeout;
               if (!parse_number(value, timeout) || !(timeout > 0 && timeout <= 1e9))
                 fail("'{}' is not a number of seconds above 0", value);
             });
    add_feature_flags(command_, options_.judge.features);
    add_level_flag(command_, "--level", options_.judge.level);
  }

  void add_selection_flags() {
    Selection& selection = options_.selection;
    const auto list = [&](const std::string& name, const std::string& value_name, const std::string& help,
                          std::vector<std::string>& words, void (*check)(const std::string&) = nullptr) {
      recorded(sweep_flags_, name, value_name, help, [&words, check](const std::string& value) {
        for (const std::string& word : split_commas(value)) {
          if (check != nullptr) check(word);
          words.push_back(word);
        }
      }).repeatable();
    };
    list("--op", "NAME", "Only these operators; GRAPH means the cases with several", selection.operators,
         expect_operator_name);
    list("--type", "NAME", "Only these input types, such as int8", selection.types, expect_type_name);
    list("--tag", "NAME", "Only the cases with one of these tags", selection.tags);
    list("--filter", "PATTERN", "Only the cases with this in their name; * and ? are wildcards",
         selection.names);
    list("--exclude", "PATTERN", "Not the cases with this in their name", selection.excluded_names);
    recorded(sweep_flags_, "--test-type", "KIND", "positive, negative or both (default)",
             [&selection](const std::string& kind) {
               parse_test_type(kind, selection.positive, selection.negative);
             });
    recorded(sweep_flags_, "--rerun-failed", "FILE", "Only the cases that failed in this JSON report",
             [&selection](const std::string& path) {
               selection.only.emplace();
               for (const Row& row : read_results(path).rows) {
                 if (row.is_bad()) selection.only->insert(row.name);
               }
             });
  }

  void add_running_flags() {
    command_.number("-j,--jobs", "Cases to run at once (default: one for each CPU, or 1 on Slurm)",
                    options_.jobs, 0, 1024);
    command_.flag("--progress", "Show the progress bar even without a terminal", shows_progress_);
    command_.flag("--resume", "Go on with a sweep that was killed; give the same --json", options_.resume);
    recorded(sweep_flags_, "--shrink", "DIR",
             "Cut each failing graph down to a small case, and write that here",
             [this](const std::string& path) { options_.shrink_folder = path; });
    recorded(sweep_flags_, "--keep", "DIR",
             "Write each failing case here, with its results and the expected ones",
             [this](const std::string& path) { options_.keep_folder = path; });
    command_.option(
        "--shard", "I/N", "Only the Ith of N parts, from 1; `tosakit merge` joins their --json reports",
        [this](const std::string& value) {
          Shard& shard = options_.shard;
          const std::string_view both = value;
          const size_t slash = both.find('/');
          const bool is_pair = slash != both.npos && parse_number(both.substr(0, slash), shard.index) &&
                               parse_number(both.substr(slash + 1), shard.count);
          if (!is_pair || shard.index < 1 || shard.index > shard.count || shard.count > UINT32_MAX)
            fail("'{}' is not I/N with I from 1 to N, such as 1/4", value);
        });
    command_.number("--slurm", "Run as a Slurm job array of N shards, wait, and merge them", slurm_.shards, 1,
                    100000);
    command_.text("--slurm-dir", "DIR", "For the shards' files, shared by all nodes (default: tosakit-slurm)",
                  slurm_.folder);
    command_
        .option("--sbatch", "OPTION", "For sbatch, such as --sbatch=--partition=long",
                [this](const std::string& option) { slurm_.sbatch_options.push_back(option); })
        .repeatable();
  }

  System chosen_system() {
    if (shell_command_ && built_in_) fail("give either --sut or --sut-command, not both");
    options_.system_name = shell_command_.value_or(built_in_.value_or("reference"));
    if (shell_command_) return about("--sut-command", [&] { return command_system(*shell_command_); });
    return system_named(options_.system_name);
  }

  // The command that judges the same system in the same way.
  [[nodiscard]] std::string reproducer() const {
    return text("{} conform{}{}", shell_word(std::filesystem::read_symlink("/proc/self/exe").string()),
                system_flags_, claim_flags(options_.judge));
  }

  [[nodiscard]] SlurmJob slurm_job() const {
    SlurmJob job = slurm_;
    const std::string paths =
        join(options_.suites, " ", [](const Path& path) { return shell_word(path.string()); });
    job.command = text("{} {}{}", options_.reproducer, paths, sweep_flags_);
    job.cpus = std::max<uint64_t>(options_.jobs, 1);
    job.resume = options_.resume;
    return job;
  }

  Command command_;
  SweepOptions options_;
  SlurmJob slurm_;
  ReportFiles files_;
  std::optional<std::string> built_in_;
  std::optional<std::string> shell_command_;
  std::string system_flags_;
  std::string sweep_flags_;
  bool shows_progress_ = false;
};

}  // namespace

void add_conform_command(const Command& program) {
  const Command command =
      program.subcommand("conform", "Run conformance suites on a system, and judge it by the specification");
  command.action([conform = std::make_shared<Conform>(command)] { return conform->run(); });
}

}  // namespace tosakit
