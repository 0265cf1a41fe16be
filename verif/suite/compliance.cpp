#include "verif/suite/compliance.h"

#include <algorithm>
#include <variant>

#include "verif/suite/json.h"

namespace tosakit::verif {
namespace {

using C = Criterion;

struct Field {
  Mode mode;
  const char* key;
  std::variant<double C::*, int64_t C::*, bool C::*> member;
  bool required = true;
};

constexpr Field kFields[] = {
    {Mode::ulp, "ulp", &C::ulp},
    {Mode::ulp, "ulp_lower", &C::ulp_lower, false},
    {Mode::abs_error, "base_bound", &C::base_bound, false},
    {Mode::abs_error, "lower_bound", &C::lower_bound, false},
    {Mode::abs_error, "normal_divisor", &C::normal_divisor, false},
    {Mode::abs_error, "max_compare", &C::max_compare, false},
    {Mode::abs_error, "bound_as_magnitude", &C::bound_as_magnitude, false},
    {Mode::relative, "max", &C::max},
    {Mode::relative, "scale", &C::scale},
    {Mode::relative, "ulp_bound", &C::ulp_bound},
    {Mode::max_relative, "max", &C::max},
    {Mode::max_relative, "scale", &C::scale},
    {Mode::max_relative, "ulp_bound", &C::ulp_bound},
    {Mode::reduce_product, "n", &C::factors},
    {Mode::dot_product, "s", &C::data_set},
    {Mode::dot_product, "ksb", &C::ksb},
    {Mode::dot_product, "abs_bound", &C::abs_bound, false},
    {Mode::dot_product, "variance_error_bound", &C::variance_bound, false},
    {Mode::rescale_inexact, "unsigned_data", &C::unsigned_data},
};

std::string info_key(Mode mode) { return lower_case(name_of(mode)) + "_info"; }

void read_field(const Json& info, const Field& field, Criterion& criterion) {
  if (!field.required && member(info, field.key).is_null()) return;
  std::visit(
      [&]<class T>(T C::*target) {
        criterion.*target = required<T>(info, field.key);
        const auto value = static_cast<double>(criterion.*target);
        const std::string_view key = field.key;
        const double least = key == "s" ? -1 : (key == "normal_divisor" ? 1 : 0);
        // A tolerance of NaN or infinity would pass any result.
        if (!(value >= least) || !std::isfinite(value)) fail("\"{}\" cannot be {}", key, value);
      },
      field.member);
}

}  // namespace

Criterion criterion_from_json(const Json& entry) {
  const auto mode_name = required<std::string>(entry, "mode");
  const std::optional<Mode> mode = parse_mode(mode_name);
  if (!mode) fail("\"mode\" is {}, which is not a precision rule of TOSA 1.0 or the 1.1 draft", mode_name);
  Criterion criterion{.mode = *mode, .type = type_field(entry, "data_type")};
  if (entry.contains("scale_tensor_name")) {
    criterion.type = block_scaled(criterion.type);
    if (std::ranges::count(kBlockScaledTypes, criterion.type) == 0 ||
        field_or(entry, "block_size", kBlockLength) != kBlockLength)
      fail("it has a scale tensor, which needs an MX type and a block size of {}", kBlockLength);
  }
  if (entry.contains("shape")) criterion.shape = required<Shape>(entry, "shape");
  // Arm's suites give the shape of a scalar, which is an empty list, as a scalar itself.
  if (criterion.type == DType::shape && criterion.shape == Shape()) criterion.shape = Shape{0};
  const std::string key = info_key(*mode);
  for (const Field& field : kFields) {
    if (field.mode == *mode) about(key, [&] { read_field(member(entry, key.c_str()), field, criterion); });
  }
  return criterion;
}

std::string criterion_as_json(const Criterion& criterion, std::string_view scales) {
  const Criterion defaults;
  std::vector<std::string> info;
  for (const Field& field : kFields) {
    if (field.mode != criterion.mode) continue;
    std::visit(
        [&](auto source) {
          if (field.required || criterion.*source != defaults.*source)
            info.push_back(text("\"{}\": {}", field.key, criterion.*source));
        },
        field.member);
  }
  std::string json = text(R"({{"mode": "{}", "data_type": "{}")", name_of(criterion.mode),
                          json_name(value_type(criterion.type)));
  if (criterion.shape) json += ", \"shape\": " + to_string(*criterion.shape);
  if (is_block_scaled(criterion.type) || criterion.type == DType::fp8ue8m0)
    json += text(", \"block_size\": {}", kBlockLength);
  if (is_block_scaled(criterion.type)) json += ", \"scale_tensor_name\": " + dump_json(std::string(scales));
  if (!info.empty()) json += text(", \"{}\": {{{}}}", info_key(criterion.mode), join(info));
  return json + "}";
}

std::string json_name(DType type) {
  std::string name(name_of(type));
  for (char& letter : name) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return name;
}

}  // namespace tosakit::verif
