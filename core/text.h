#pragma once

// fmt's assertion handler lives in its compiled library, which is not linked: see text.cpp.
#ifndef FMT_ASSERT
#define FMT_ASSERT(condition, message) static_cast<void>(condition)
#endif
#include <fmt/core.h>

#include <string>
#include <string_view>

namespace tosakit {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments);

// Newer releases of fmt deprecate the conversion that older ones need.
template <class Pattern>
fmt::string_view pattern_text(const Pattern& pattern) {
  if constexpr (requires { pattern.get(); }) {
    return pattern.get();
  } else {
    return pattern;
  }
}

// fmt::format, for numbers and strings.
template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return vtext(pattern_text(pattern), fmt::make_format_args(arguments...));
}

// Joins `describe(item)` for each item.
template <class Range, class Describe>
std::string join(const Range& items, std::string_view separator, Describe describe) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(describe(item));
    before = separator;
  }
  return joined;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return text("{}", item); });
}

std::string lower_case(std::string_view ascii);

}  // namespace tosakit
