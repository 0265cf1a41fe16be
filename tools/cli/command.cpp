#include "tools/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <csignal>
#include <cstdio>

#include "tools/cli/heap.h"

namespace tosakit {

struct Command::Program {
  CLI::App root;
  std::function<Verdict()> chosen;
};

Command::Option Command::Option::required() const { return Option(option_->required()); }

Command::Option Command::Option::repeatable() const {
  return Option(
      option_->expected(1, -1)->allow_extra_args()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
}

Command::Option Command::Option::accumulating() const { return Option(option_->take_all()); }

Command::Option Command::Option::comma_separated() const {
  return Option(repeatable().option_->delimiter(','));
}

Command::Command(const std::string& name, const std::string& description)
    : program_(std::make_shared<Program>()), app_(&program_->root) {
  app_->name(name)->description(description);
  app_->option_defaults()->take_last();
  app_->get_formatter()->column_width(34);
}

Command Command::subcommand(const std::string& name, const std::string& description) const {
  app_->require_subcommand(1);
  return {program_, app_->add_subcommand(name, description)->require_subcommand(0)};
}

Command::Option Command::option(const std::string& names, const std::string& value_name,
                                const std::string& help,
                                std::function<void(const std::string&)> handler) const {
  const auto take = [names, handler = std::move(handler)](const CLI::results_t& values) {
    for (const std::string& value : values)
      about(names.substr(names.rfind(',') + 1), [&] { handler(value); });
    return true;
  };
  return Option(app_->add_option(names, take, help)->type_name(value_name));
}

Command::Option Command::number(const std::string& names, const std::string& help, uint64_t& target,
                                uint64_t min, uint64_t max) const {
  return option(names, "N", help, [&target, min, max](const std::string& value) {
    const char* const end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data(), end, target);
    if (error != std::errc() || stop != end || target < min || target > max) {
      fail("'{}' is not a whole number from {} to {}", value, min, max);
    }
  });
}

Command::Option Command::boolean(const std::string& names, const std::string& help, bool& target) const {
  return option(names, "0|1", help, [&target](const std::string& value) {
    const std::string word = lower_case(value);
    target = word == "1" || word == "true";
    if (!target && word != "0" && word != "false") fail("'{}' is neither 0 nor 1", value);
  });
}

Command::Option Command::flag(const std::string& names, const std::string& help, bool& target) const {
  return Option(app_->add_flag(names, target, help));
}

void Command::version(const std::string& line) const { app_->set_version_flag("--version", line); }

void Command::action(std::function<Verdict()> work) const {
  app_->callback([program = program_.get(), work = std::move(work)] { program->chosen = work; });
}

int Command::main(int argc, char** argv) const {
  tune_heap();
  // A closed pipe or a limit on file size then fails a write, which is reported like any other failure.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Verdict verdict = verdict_of([&] {
    try {
      app_->parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return print(app_->help());
    } catch (const CLI::CallForVersion& version) {
      return print(tosakit::text("{}\n", version.what()));
    } catch (const CLI::ParseError& error) {
      fail("{} (see --help)", error.what());
    }
    program_->chosen().throw_unless_ok();
  });
  std::string report = verdict.message();
  if (!report.empty()) report = tosakit::text("{}: {}\n", app_->get_name(), report);
  if (verdict.rule)
    report += verdict.status == Status::error ? "Graph result: ERROR.\n" : "Graph result: UNPREDICTABLE.\n";
  std::fwrite(report.data(), 1, report.size(), stderr);
  return static_cast<int>(verdict.status);
}

std::vector<std::string> split_commas(const std::string& list) {
  return list.empty() ? std::vector<std::string>() : CLI::detail::split(list, ',');
}

void print(std::string_view message) {
  if (std::fwrite(message.data(), 1, message.size(), stdout) != message.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output");
  }
}

}  // namespace tosakit
