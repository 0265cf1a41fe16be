#include "serialization/test_descriptor.h"

#include <nlohmann/json.hpp>

namespace tosakit {
namespace {

using Json = nlohmann::json;

template <class T>
std::optional<T> field(const Json& object, const char* key, std::string_view expected) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  try {
    return found->get<T>();
  } catch (const Json::type_error&) {
    fail("\"{}\" must be {}", key, expected);
  }
}

std::optional<std::map<std::string, Shape>> read_shapes(const Json& json) {
  constexpr std::string_view kExpected = "an object that gives each input a list of whole numbers";
  auto shapes = field<std::map<std::string, Shape>>(json, "shapes", kExpected);
  // The library would round a fraction.
  if (shapes && Json(*shapes) != json["shapes"]) fail("\"shapes\" must be {}", kExpected);
  return shapes;
}

TestDescriptor parse(std::string_view contents) {
  Json json;
  try {
    json = Json::parse(contents);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON:{}", message.substr(message.find(']') + 1));
  }
  if (!json.is_object()) fail("not a test descriptor: it holds no JSON object");

  const auto list = [&](const char* key) {
    return field<std::vector<std::string>>(json, key, "a list of strings");
  };
  const auto requirements = json.find("test_requirements");
  return {.tosa_file = field<std::string>(json, "tosa_file", "a string"),
          .ifm_name = list("ifm_name"),
          .ifm_file = list("ifm_file"),
          .ofm_name = list("ofm_name"),
          .ofm_file = list("ofm_file"),
          .variable_name = list("variable_name"),
          .variable_file = list("variable_file"),
          .bounds_file_required =
              requirements != json.end() &&
              field<bool>(*requirements, "bounds_file_required", "true or false").value_or(false),
          .shapes = read_shapes(json)};
}

}  // namespace

Result<TestDescriptor> read_test_descriptor(const Path& path) {
  return capture([&] {
    const Buffer bytes = read_file(path);
    return about(path.string(), [&] { return parse(bytes.chars()); });
  });
}

}  // namespace tosakit
