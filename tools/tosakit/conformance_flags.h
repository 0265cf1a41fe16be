#pragma once

#include "tools/cli/command.h"
#include "verif/report/report_files.h"
#include "verif/sweep/choices.h"

// What `generate`, `conform` and `merge` share.
namespace tosakit {

using verif::ReportFiles;

void add_report_flags(const Command& command, ReportFiles& files);

// Writes the files, prints the summary, and gives the command's verdict.
Verdict report(const verif::Results& results, const ReportFiles& files);

}  // namespace tosakit
