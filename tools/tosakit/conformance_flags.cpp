#include "conformance_flags.h"

#include "verif/report/reports.h"

namespace tosakit {

void add_report_flags(const Command& command, ReportFiles& files) {
  command.text("--json", "FILE", "Write every result as JSON", files.json);
  command.text("--junit", "FILE", "Write a JUnit XML report", files.junit);
  command.text("--html", "FILE", "Write a report as one web page", files.html);
}

Verdict report(const verif::Results& results, const ReportFiles& files) {
  write_reports(results, files);
  print(as_terminal_text(results));
  // The summary has said why, and must stay the last line.
  const verif::Totals totals = results.totals();
  if (totals.failed > 0) return {.status = Status::unpredictable};
  return {.status = totals.broken > 0 || totals.passed == 0 ? Status::failure : Status::valid};
}

}  // namespace tosakit
