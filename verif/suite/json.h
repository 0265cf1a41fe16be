#pragma once

#include <nlohmann/json.hpp>

#include "core/dtype.h"
#include "core/verdict.h"

// For the few units that read or write JSON. These functions throw VerdictError.
namespace tosakit::verif {

using Json = nlohmann::json;

// Also takes NaN, Infinity and -Infinity, as Python writes them. They become strings: see number_of().
Json parse_json(std::string_view contents);
double number_of(const Json& value);

// Bytes that are not UTF-8 are replaced.
std::string dump_json(const Json& json, int indent = -1);

// Null if `object` is no object, or lacks the key.
const Json& member(const Json& object, const char* key);

template <class T>
T required(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (value.is_null()) fail("it lacks \"{}\"", key);
  try {
    if constexpr (std::is_same_v<T, double>) return about(key, [&] { return number_of(value); });
    return value.get<T>();
  } catch (const Json::type_error&) {
    fail("\"{}\" cannot be this {}", key, value.type_name());
  }
}

template <class T>
T field_or(const Json& object, const char* key, T otherwise) {
  return member(object, key).is_null() ? std::move(otherwise) : required<T>(object, key);
}

DType type_field(const Json& object, const char* key);

}  // namespace tosakit::verif
