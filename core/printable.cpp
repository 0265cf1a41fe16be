#include "core/printable.h"

#include <flatbuffers/util.h>

#include "core/text.h"

namespace tosakit {

std::string printable(std::string_view raw) {
  std::string clean(raw);
  for (size_t at = 0; at < clean.size();) {
    const char* next = clean.c_str() + at;
    const int character = clean[at] >= ' ' && clean[at] <= '~' ? *next++ : flatbuffers::FromUTF8(&next);
    if (character < ' ' || (character > '~' && character < 0xA0)) {
      clean[at++] = '?';
    } else {
      at = next - clean.c_str();
    }
  }
  return clean;
}

std::string escape_markup(std::string_view words) {
  std::string escaped;
  for (const char letter : words) {
    const bool is_syntax = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_syntax ? text("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace tosakit
