#pragma once

#include <string>
#include <string_view>

namespace tosakit {

// Text from a file, made fit for one line of a message or for JSON: each control character, and each byte
// that is not part of well-formed UTF-8, becomes '?'.
std::string printable(std::string_view raw);

}  // namespace tosakit
