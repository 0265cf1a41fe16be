#pragma once

#include "tools/cli/command.h"
#include "verif/report/results.h"

// What `generate`, `conform` and `merge` share.
namespace tosakit {

struct ReportFiles {
  Path json;
  Path junit;
  Path html;
};

void add_report_flags(const Command& command, ReportFiles& files);

// Fails now, not after hours of sweeping.
void expect_writable(const ReportFiles& files);

// Writes the files, prints the summary, and gives the command's verdict.
Verdict report(const verif::Results& results, const ReportFiles& files);

// Parses the value of --test-type.
void parse_test_type(const std::string& kind, bool& positive, bool& negative);

}  // namespace tosakit
