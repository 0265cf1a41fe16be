#include "verif/suite/tensor_sources.h"

#include <cmath>

#include "core/block_scale.h"
#include "graph/declaration.h"
#include "verif/data/dot_product_sets.h"
#include "verif/data/values.h"
#include "verif/suite/json.h"

namespace tosakit::verif {
namespace {

// An integer type's signed and unsigned values both fit, and keep their bits.
void expect_fit(double value, DType type) {
  if (is_float(type)) return;
  if (value != std::floor(value) || value < limits_of(type).first || value > limits_of(type, true).second)
    fail("{} cannot hold {}", name_of(type), value);
}

void flatten(const Json& data, std::span<const int64_t> shape, std::vector<double>& values) {
  if (shape.empty()) return values.push_back(number_of(data));
  if (!data.is_array() || std::ssize(data) != shape[0]) fail("the rows of \"data\" differ in length");
  for (const Json& row : data) flatten(row, shape.subspan(1), values);
}

Tensor pseudo_random(const Json& info, const Tensor& like, bool as_unsigned) {
  Random random(required<uint64_t>(info, "rng_seed"));
  auto [low, high] = limits_of(like.type(), as_unsigned);
  if (const Json& range = member(info, "range"); !range.is_null()) {
    if (!range.is_array() || range.size() != 2) fail("\"range\" needs two values");
    const double ends[] = {number_of(range[0]), number_of(range[1])};
    if (std::isnan(ends[0]) || std::isnan(ends[1])) fail("\"range\" has a NaN");
    std::tie(low, high) = std::pair(std::clamp(std::min(ends[0], ends[1]), low, high),
                                    std::clamp(std::max(ends[0], ends[1]), low, high));
  }
  const bool whole = !is_float(like.type()) || field_or(info, "round", false);
  const DType wide = is_float(like.type())         ? DType::fp64
                     : like.type() == DType::int64 ? DType::int64
                                                   : DType::int48;
  const Tensor drawn = uniform_values({wide, like.shape()}, low, high, random);
  return tabulate(like, [&](int64_t i) { return whole ? std::round(drawn.real_at(i)) : drawn.real_at(i); });
}

Tensor fixed_data(const Json& info, const Tensor& like) {
  const Json& data = member(info, "data");
  if (!data.is_array() || (data.empty() && like.size() > 0)) fail("\"data\" needs a list of numbers");
  return tabulate(like, [&](int64_t i) {
    const double value = number_of(data[i % data.size()]);
    expect_fit(value, like.type());
    return value;
  });
}

Tensor dot_product(const Json& info, const Tensor& like, Op op, int position) {
  return dot_product_values(
      like, {.op = op,
             .position = position,
             .set = required<int>(info, "s"),
             .kernel_size = required<int64_t>(info, "ks"),
             .output_type = type_field(info, info.contains("out_type") ? "out_type" : "acc_type"),
             .kernel = field_or(info, "kernel", Shape()),
             .axis = field_or<int64_t>(info, "axis", 0)});
}

bool accumulates(Op op) {
  return op == Op::reduce_sum || op == Op::reduce_product ||
         (op != Op::unknown && !declaration(op).has_attribute("nan_mode") &&
          declaration(op).family == Family::tensor);
}

Tensor special(const Json& info, const Tensor& like, Op op, int position) {
  const OperandDecl* operand = op == Op::unknown ? nullptr : declaration(op).input(position);
  // Most types allow no other zero point.
  if (operand != nullptr && operand->name.ends_with("_zp")) return Tensor::zeros(like.type(), like.shape());
  Random random(field_or<uint64_t>(info, "rng_seed", 0) + position);
  const auto set = field_or<std::string>(info, "special_test_set", "DEFAULT");
  const auto [lowest, highest] = limits_of(like.type());
  struct Pattern {
    std::string_view set;
    double first;
    double rest;
  };
  const Pattern patterns[] = {{"ALL_MAX_VALUES", highest, highest},
                              {"ALL_LOWEST_VALUES", lowest, lowest},
                              {"ALL_ZEROES", 0, 0},
                              {"FIRST_MAX_THEN_ZEROES", highest, 0},
                              {"FIRST_LOWEST_THEN_ZEROES", lowest, 0},
                              {"FIRST_MAX_THEN_MINUS_ONES", highest, -1},
                              {"FIRST_LOWEST_THEN_PLUS_ONES", lowest, 1}};
  for (const Pattern& pattern : patterns) {
    if (pattern.set == set)
      return tabulate(like, [&](int64_t i) { return i == 0 ? pattern.first : pattern.rest; });
  }
  if (set == "ALL_SMALL_VALUES") return uniform_values(like, -2, 2, random);
  if (set != "DEFAULT" && !set.starts_with("CAST_") && !set.starts_with("REDUCE_PRODUCT"))
    fail("\"special_test_set\" is {}, which this release does not know", set);
  if (is_float(like.type()) && accumulates(op)) return tame_special_values(like, 8, random);
  const std::vector<double> values = special_values(like.type());
  const auto start = field_or<uint64_t>(info, "start_idx", 0);
  return tabulate(like, [&](int64_t i) {
    return position == 0 ? values[(start + i) % values.size()] : random.pick(values);
  });
}

}  // namespace

Tensor read_json_tensor(const Path& path, DType type) {
  const Buffer bytes = read_file(path);
  return about(path.string(), [&] {
    const Json json = parse_json(bytes.chars());
    const Json& data = member(json, "data");
    if (data.is_null()) fail("it lacks \"data\"");
    Shape shape;
    for (const Json* row = &data; row != nullptr && row->is_array();
         row = row->empty() ? nullptr : &row->front())
      shape.push_back(std::ssize(*row));
    std::vector<double> values;
    flatten(data, shape, values);

    // numpy has no fp8e5m2, so it comes as its bits.
    const bool as_bits = is_narrow_float(type) && required<std::string>(json, "type").starts_with("uint");
    const DType stored = !as_bits ? type : (element_size(type) == 1 ? DType::int8 : DType::int16);
    for (const double value : values) expect_fit(value, stored);
    return Tensor(type, shape, tabulate({stored, shape}, [&](int64_t i) { return values[i]; }).buffer());
  });
}

Tensor generate_tensor(const Json& entry, bool is_scaled) {
  const Tensor like(type_field(entry, "data_type"), required<Shape>(entry, "shape"));
  if (is_scaled && has_whole_blocks(like.shape())) {
    Json floats = entry;
    floats["data_type"] = "FP32";
    return scaled_in_blocks(generate_tensor(floats), block_scaled(like.type()));
  }
  // The data sets are made to fit the values' own type here, so they need no scales.
  if (like.type() == DType::fp8ue8m0 && entry.contains("dot_product_info"))
    return tabulate(like, [](int64_t) { return 1; });
  const auto generator = required<std::string>(entry, "generator");
  const Json& info = member(entry, (lower_case(generator) + "_info").c_str());
  const Op op = parse_op(field_or<std::string>(entry, "op", ""));
  const int position = field_or(entry, "input_pos", 0);
  if (generator == "PSEUDO_RANDOM") return pseudo_random(info, like, field_or(entry, "unsigned_data", false));
  if (generator == "FIXED_DATA") return fixed_data(info, like);
  if (generator == "DOT_PRODUCT") return dot_product(info, like, op, position);
  if (generator == "FULL_RANGE") return counted_values(like, field_or<uint16_t>(info, "start_val", 0));
  if (generator == "SPECIAL" || generator == "FP_SPECIAL") return special(info, like, op, position);
  fail("there is no generator {}", generator);
}

}  // namespace tosakit::verif
