// The one unit that compiles fmt. Linking its shared library would slow every program's start, and
// its header-only form would slow every unit's build.
#define FMT_HEADER_ONLY
#include "core/text.h"

#include <fmt/format.h>

namespace tosakit {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string lower_case(std::string_view ascii) {
  std::string lower(ascii);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

}  // namespace tosakit
