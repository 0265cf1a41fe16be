#include "verif/suite/json.h"

#include <charconv>

namespace tosakit::verif {
namespace {

std::string quote_non_finite(std::string_view contents) {
  std::string quoted;
  bool in_string = false;
  for (size_t at = 0; at < contents.size();) {
    size_t length = in_string && contents[at] == '\\' ? 2 : 1;
    in_string ^= contents[at] == '"';
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && contents.substr(at).starts_with(word)) length = word.size();
    }
    const std::string_view quote = length > 2 ? "\"" : "";
    quoted.append(quote).append(contents.substr(at, length)).append(quote);
    at += length;
  }
  return quoted;
}

}  // namespace

Json parse_json(std::string_view contents) {
  static constexpr int kMaxDepth = 64;  // Copying and writing JSON recurse.
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxDepth) fail("its JSON nests more than {} deep", kMaxDepth);
    return true;
  };
  try {
    const bool plain = contents.find("NaN") == contents.npos && contents.find("Infinity") == contents.npos;
    return plain ? Json::parse(contents, limit_depth) : Json::parse(quote_non_finite(contents), limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON:{}", message.substr(message.find(']') + 1));
  }
}

double number_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_number()) return value.get<double>();
  const std::string digits = value.is_string() ? value.get<std::string>() : "";
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size())
    fail("{:.40} is not a number", dump_json(value));
  return number;
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

DType type_field(const Json& object, const char* key) {
  const auto name = required<std::string>(object, key);
  const std::optional<DType> type = parse_dtype(name);
  if (!type) fail("\"{}\" is {}, which is not a type of TOSA 1.0", key, name);
  return *type;
}

}  // namespace tosakit::verif
