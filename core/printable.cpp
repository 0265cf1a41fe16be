#include "core/printable.h"

#include <flatbuffers/util.h>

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

}  // namespace tosakit
