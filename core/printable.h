#pragma once

#include <string>
#include <string_view>

namespace tosakit {

// Text from a file, made fit for one line of a message or for JSON: each control character, and each byte
// that is not part of well-formed UTF-8, becomes '?'.
std::string printable(std::string_view raw);

// For the text or an attribute of an HTML or XML element.
std::string escape_markup(std::string_view words);

}  // namespace tosakit
