#pragma once

#include "verif/report/results.h"

// These functions throw VerdictError.
namespace tosakit::verif {

// Those that are empty are not wanted.
struct ReportFiles {
  Path json;
  Path junit;
  Path html;
};

// Fails now, not after hours of sweeping.
void expect_writable(const ReportFiles& files);

// Writes every file or none.
void write_reports(const Results& results, const ReportFiles& files);

}  // namespace tosakit::verif
