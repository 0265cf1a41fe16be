#include <algorithm>
#include <map>

#include "core/printable.h"
#include "verif/report/reports.h"
#include "verif/suite/json.h"

namespace tosakit::verif {
namespace {

constexpr size_t kMostInFull = 20;

std::string_view last_line(std::string_view log) {
  log = log.substr(0, log.find_last_not_of("\r\n") + 1);
  return log.substr(log.rfind('\n') + 1).substr(0, 200);
}

// A newline in a name must not pass for a line of the report.
std::string one_line(std::string_view bytes) {
  std::string line = printable(bytes);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::string describe(const Row& row) {
  std::string lines = text("{} {}\n  {}: {}\n", row.outcome == Outcome::broken ? "BROKEN" : "FAILED",
                           one_line(row.name), one_line(row.cause), one_line(row.detail));
  if (!last_line(row.log).empty()) lines += text("  its last output: {}\n", one_line(last_line(row.log)));
  if (!row.shrunk.empty()) lines += text("  shrunk to: {}\n", one_line(row.shrunk));
  return lines + text("  reproduce: {}\n", one_line(row.reproduce));
}

std::string junit_case(const Row& row) {
  std::string xml = text(R"(  <testcase classname="{}" name="{}" time="{:.6f}")", markup_text(row.op),
                         markup_text(row.name), row.seconds);
  if (row.outcome == Outcome::passed) return xml + "/>\n";
  if (row.outcome == Outcome::skipped)
    return xml + text("><skipped message=\"{}\"/></testcase>\n", markup_text(row.detail));
  return xml + text("><{0} type=\"{1}\" message=\"{2}\">{3}</{0}><system-out>{4}</system-out></testcase>\n",
                    row.outcome == Outcome::broken ? "error" : "failure", markup_text(row.cause),
                    markup_text(row.detail), markup_text(describe(row)), markup_text(row.log));
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string shown;
  for (const char byte : bytes) {
    const auto code = static_cast<uint8_t>(byte);
    const bool is_control = (code < ' ' && byte != '\n' && byte != '\t') || code == 0x7f;
    is_control ? shown.append(text("\\x{:02x}", code)) : shown.append(1, byte);
  }
  const bool is_ascii =
      std::ranges::all_of(shown, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
  return is_ascii ? shown : parse_json(dump_json(shown)).get<std::string>();
}

std::string markup_text(std::string_view bytes) { return escape_markup(printable(bytes)); }

std::string as_terminal_text(const Results& results) {
  std::string report;
  std::map<std::string_view, std::map<std::string_view, Totals>> by_operator;
  std::map<std::pair<Outcome, std::string_view>, size_t> notes;
  size_t shown = 0;
  for (const Row& row : results.rows) {
    by_operator[row.op][row.type].add(row.outcome);
    if (row.is_bad() && shown++ < kMostInFull) report += describe(row);
    if (!row.is_bad() && !row.detail.empty()) ++notes[{row.outcome, row.detail}];
  }
  if (shown > kMostInFull)
    report += text("... and {} more, which --html, --junit and --json list.\n", shown - kMostInFull);
  if (shown > 0) report += "\nFailures by operator and type:\n";
  for (const auto& [op, types] : by_operator) {
    std::vector<std::string> counts;
    for (const auto& [type, totals] : types) {
      if (totals.bad() > 0) counts.push_back(text("{} {} of {}", one_line(type), totals.bad(), totals.all()));
    }
    if (!counts.empty()) report += text("  {:<24}{}\n", one_line(op), join(counts));
  }
  shown = 0;
  for (const auto& [note, count] : notes) {
    if (shown++ < kMostInFull)
      report += text("{} {}: {}\n", count, name_of(note.first), one_line(note.second));
  }
  const Totals totals = results.totals();
  if (totals.broken > 0)
    report += text("{} of the failed cases are broken, which is no fault of the system.\n", totals.broken);
  if (totals.passed + totals.bad() == 0) report += "No case was run, so nothing is known of the system.\n";
  return report + totals.line() + '\n';
}

std::string as_junit(const Results& results) {
  const Totals totals = results.totals();
  double seconds = 0;
  for (const Row& row : results.rows) seconds += row.seconds;
  return text(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\">\n"
      "{}</testsuite>\n</testsuites>\n",
      markup_text(results.system), totals.all(), totals.failed, totals.broken, totals.skipped, seconds,
      join(results.rows, "", junit_case));
}

}  // namespace tosakit::verif
