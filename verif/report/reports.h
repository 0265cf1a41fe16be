#pragma once

#include "verif/report/results.h"

namespace tosakit::verif {

// The first failures in full, then counts by operator and by reason. The last line is Totals::line().
std::string as_terminal_text(const Results& results);
std::string as_junit(const Results& results);
// One page that needs no other file.
std::string as_html(const Results& results);

// Valid UTF-8, with control characters other than newline and tab spelled out.
std::string printable(std::string_view bytes);
// The same, as the text of an XML or HTML element or attribute.
std::string markup_text(std::string_view bytes);

}  // namespace tosakit::verif
