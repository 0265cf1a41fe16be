#include <charconv>
#include <cmath>

#include "driver/diff_models.h"
#include "model_flags.h"

namespace tosakit {

void add_diff_command(const Command& program) {
  struct Arguments {
    DiffRequest request;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  DiffRequest& request = arguments->request;
  const Command command = program.subcommand("diff", "Find where two forms of a model first differ");
  add_model_flags(command, request);
  command.text("other", "MODEL|DIR", "Another form of it, or a folder of its tensors", request.b).required();
  command.option(
      "--tolerance", "X",
      text("Floats may differ by this share of a tensor's largest value (default: {})", request.tolerance),
      [&tolerance = request.tolerance](const std::string& value) {
        const char* const end = value.data() + value.size();
        const auto [stop, error] = std::from_chars(value.data(), end, tolerance);
        if (error != std::errc() || stop != end || !std::isfinite(tolerance) || tolerance < 0) {
          fail("'{}' is not a number of 0 or more", value);
        }
      });
  command.flag("--json", "Print the result as JSON", arguments->json);
  command.action([arguments] {
    return verdict_of([&] {
      const DiffReport report = diff_models(arguments->request).value();
      print(arguments->json ? report.as_json() : report.as_text());
      print_notes(report.notes);
      report.late_verdict.throw_unless_ok();
      if (!report.divergences.empty()) throw VerdictError({.status = Status::unpredictable});
    });
  });
}

}  // namespace tosakit
