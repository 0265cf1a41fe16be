#include "conformance_flags.h"

#include "verif/report/reports.h"

namespace tosakit {

void add_report_flags(const Command& command, ReportFiles& files) {
  command.text("--json", "FILE", "Write every result as JSON", files.json);
  command.text("--junit", "FILE", "Write a JUnit XML report", files.junit);
  command.text("--html", "FILE", "Write a report as one web page", files.html);
}

void expect_writable(const ReportFiles& files) {
  OutputFiles never_committed;
  for (const Path& path : {files.json, files.junit, files.html}) {
    if (!path.empty() && !is_other(path)) never_committed.add(path, "");
  }
}

Verdict report(const verif::Results& results, const ReportFiles& files) {
  OutputFiles output;
  if (!files.json.empty()) output.add(files.json, as_json(results));
  if (!files.junit.empty()) output.add(files.junit, as_junit(results));
  if (!files.html.empty()) output.add(files.html, as_html(results));
  output.commit();
  print(as_terminal_text(results));
  // The summary has said why, and must stay the last line.
  const verif::Totals totals = results.totals();
  if (totals.failed > 0) return {.status = Status::unpredictable};
  return {.status = totals.broken > 0 || totals.passed == 0 ? Status::failure : Status::valid};
}

void parse_test_type(const std::string& kind, bool& positive, bool& negative) {
  positive = kind == "positive" || kind == "both";
  negative = kind == "negative" || kind == "both";
  if (!positive && !negative) fail("'{}' is not one of positive, negative, both", kind);
}

}  // namespace tosakit
