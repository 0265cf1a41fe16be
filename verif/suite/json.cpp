#include "verif/suite/json.h"

#include <charconv>

namespace tosakit::verif {
namespace {

// Quotes Python's words for numbers that JSON lacks. It also limits nesting, since copying and writing JSON
// recurse; the library's own hook for that takes quadratic time on a long list.
std::string prepare(std::string_view contents) {
  constexpr int kMaxDepth = 64;
  std::string prepared;
  size_t copied = 0;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < contents.size(); ++at) {
    const char letter = contents[at];
    in_string ^= letter == '"';
    at += in_string && letter == '\\' ? 1 : 0;
    if (in_string) continue;
    depth += (letter == '[' || letter == '{' ? 1 : 0) - (letter == ']' || letter == '}' ? 1 : 0);
    if (depth > kMaxDepth) fail("its JSON nests more than {} deep", kMaxDepth);
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (letter != word[0] || !contents.substr(at).starts_with(word)) continue;
      prepared.append(contents.substr(copied, at - copied)).append(text("\"{}\"", word));
      copied = at + word.size();
      at = copied - 1;
    }
  }
  return prepared.append(contents.substr(copied));
}

}  // namespace

Json parse_json(std::string_view contents) {
  try {
    return Json::parse(prepare(contents));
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
  if (!type) fail("\"{}\" is {}, which is not a type of TOSA 1.0 or the 1.1 draft", key, name);
  return *type;
}

}  // namespace tosakit::verif
