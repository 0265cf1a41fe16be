#include "verif/report/report_files.h"

#include "verif/report/reports.h"

namespace tosakit::verif {

void expect_writable(const ReportFiles& files) {
  OutputFiles never_committed;
  for (const Path& path : {files.json, files.junit, files.html}) {
    if (!path.empty() && !is_other(path)) never_committed.add(path, "");
  }
}

void write_reports(const Results& results, const ReportFiles& files) {
  OutputFiles output;
  if (!files.json.empty()) output.add(files.json, as_json(results));
  if (!files.junit.empty()) output.add(files.junit, as_junit(results));
  if (!files.html.empty()) output.add(files.html, as_html(results));
  output.commit();
}

}  // namespace tosakit::verif
