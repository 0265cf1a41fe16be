#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "core/function_ref.h"
#include "core/rule.h"
#include "core/text.h"

namespace tosakit {

// The specification's three results, and `failure` for everything that says nothing about the graph.
// The values are the programs' exit codes.
enum class Status : uint8_t { valid = 0, unpredictable = 1, error = 2, failure = 3 };

struct [[nodiscard]] Verdict {
  Status status = Status::valid;
  std::optional<Rule> rule;
  std::string detail;    // The offending values, or the cause of a failure.
  std::string block;     // This and the fields below are empty where they do not apply.
  std::string op;        // Such as "ADD (operator 3, output 'sum')".
  std::string location;  // The operator's source location, as its producer wrote it.

  [[nodiscard]] bool ok() const { return status == Status::valid; }
  [[nodiscard]] std::string message() const;
  void throw_unless_ok() const;
};

// Carries a verdict from where it is found to the library's entry point, which returns it: see capture().
class VerdictError : public std::exception {
 public:
  explicit VerdictError(Verdict found) : verdict(std::move(found)) {}
  [[nodiscard]] const char* what() const noexcept override { return verdict.detail.c_str(); }

  Verdict verdict;
};

[[noreturn]] void throw_failure(std::string detail);
[[noreturn]] void throw_violation(Rule rule, std::string detail);

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_failure(vtext(pattern_text(pattern), fmt::make_format_args(arguments...)));
}

template <class... Args>
[[noreturn]] void violate(Rule rule, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_violation(rule, vtext(pattern_text(pattern), fmt::make_format_args(arguments...)));
}

// A value, or the verdict that explains its absence.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Verdict verdict) : verdict_(std::move(verdict)) {}

  [[nodiscard]] bool ok() const { return value_.has_value(); }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

  // Throws VerdictError if there is none.
  T& value() & {
    if (!value_) throw VerdictError(verdict_);
    return *value_;
  }
  T value() && { return std::move(value()); }

 private:
  std::optional<T> value_;
  Verdict verdict_;
};

// Runs `work` and turns whatever it throws into a verdict.
Verdict verdict_of(FunctionRef<void()> work);

// As verdict_of(), for work that returns a value.
template <class Work>
Result<std::invoke_result_t<Work>> capture(const Work& work) {
  std::optional<std::invoke_result_t<Work>> value;
  Verdict verdict = verdict_of([&] { value.emplace(work()); });
  if (!value) return verdict;
  return std::move(*value);
}

// Runs `work`, and puts "`subject`: " before the detail of any verdict that it throws.
template <class Work>
auto about(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (VerdictError& error) {
    error.verdict.detail = text("{}: {}", subject, error.verdict.detail);
    throw;
  }
}

}  // namespace tosakit
