#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/verdict.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace tosakit {

// A program or subcommand. This keeps CLI11, which takes seconds to compile, in one unit.
class Command {
 public:
  class Option {
   public:
    explicit Option(CLI::Option* option) : option_(option) {}
    Option required() const;
    // May be given many times, or with several values. The handler gets each in turn.
    Option repeatable() const;
    // The same with one value each time, so that a positional argument may follow.
    Option accumulating() const;
    // Each value is a comma-separated list of values.
    Option comma_separated() const;

   private:
    CLI::Option* option_;
  };

  Command(const std::string& name, const std::string& description);

  Command subcommand(const std::string& name, const std::string& description) const;

  // `names` is such as "-o,--output", or a bare word for a positional argument. A handler may call fail().
  Option option(const std::string& names, const std::string& value_name, const std::string& help,
                std::function<void(const std::string&)> handler) const;
  // For a string, a path or an optional one.
  template <class Text>
  Option text(const std::string& names, const std::string& value_name, const std::string& help,
              Text& target) const {
    return option(names, value_name, help, [&target](const std::string& value) { target = value; });
  }
  Option number(const std::string& names, const std::string& help, uint64_t& target, uint64_t min = 0,
                uint64_t max = UINT64_MAX) const;
  // Takes a value: 0, 1, true or false.
  Option boolean(const std::string& names, const std::string& help, bool& target) const;
  Option flag(const std::string& names, const std::string& help, bool& target) const;

  // Adds --version, which prints this line and does nothing else.
  void version(const std::string& line) const;

  // What to do once the arguments are parsed, if they choose this command.
  void action(std::function<Verdict()> work) const;

  // Parses, runs the chosen action, prints its verdict unless it is valid, and returns the exit code.
  int main(int argc, char** argv) const;

 private:
  struct Program;

  Command(std::shared_ptr<Program> program, CLI::App* app) : program_(std::move(program)), app_(app) {}

  std::shared_ptr<Program> program_;
  CLI::App* app_;
};

std::vector<std::string> split_commas(const std::string& list);

// To standard output. Throws VerdictError if it cannot be written.
void print(std::string_view message);

}  // namespace tosakit
