#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>

#include "reference_model/run_options.h"
#include "verif/suite/case.h"

namespace tosakit::verif {

using Clock = std::chrono::steady_clock;

// When a run must end.
struct Deadline {
  Clock::time_point time = Clock::time_point::max();
  const std::atomic<bool>* stop = nullptr;  // Ends it at once, when set.

  static Deadline after(double seconds, const std::atomic<bool>* stop = nullptr) {
    return {
        Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds)),
        stop};
  }
  [[nodiscard]] bool stopped() const { return stop != nullptr && *stop; }
  [[nodiscard]] bool passed() const { return stopped() || Clock::now() >= time; }
};

// What a system made of a case.
struct Response {
  enum class Kind : uint8_t { results, illegal, unsupported, failed };

  Kind kind = Kind::results;
  std::vector<Tensor> results;  // One for each of the case's outputs.
  std::string cause;            // Of a failure, in a word or two.
  std::string detail;
  std::string log;
};

// A system under test. Many threads call it at once. If it throws, the sweep's own set-up is at fault, and
// the sweep ends.
struct System {
  std::function<Response(const Case&, const Deadline&)> run;
  // The kernels that compute the expected integers: never the ones under test.
  Target oracle = Target::literal;
};

// By the name that --sut takes.
using BuiltInSystems = std::map<std::string, System>;
BuiltInSystems built_in_systems();

// The case's outputs from the interpreter, which minds the deadline between the trips of a loop.
Result<std::vector<Tensor>> interpret(const Case& test, RunOptions options, const Deadline& deadline);
Response response_of(Result<std::vector<Tensor>> run);

// Runs a shell command on a private copy of each case. Throws VerdictError if the shell cannot parse it.
System command_system(const std::string& command);

// A command exits with this to say that it does not support a case.
inline constexpr int kUnsupportedExitCode = 77;

}  // namespace tosakit::verif
