#include "tflite/lower/node.h"

#include <cmath>

namespace tosakit::tflite {
namespace {

const std::map<std::string_view, const OperatorRule*>& rules_by_name() {
  static const auto rules = [] {
    std::map<std::string_view, const OperatorRule*> all;
    for (const OperatorRules family :
         {activation_rules(), arithmetic_rules(), control_rules(), conversion_rules(), convolution_rules(),
          indexing_rules(), logic_rules(), lstm_rules(), reduction_rules(), resize_rules(), shape_rules(),
          softmax_rules()}) {
      for (const OperatorRule& rule : family) all[rule.name] = &rule;
    }
    return all;
  }();
  return rules;
}

bool contains(Types set, Type type) {
  return static_cast<unsigned>(type) < 32 && (set & types_of({type})) != 0;
}

}  // namespace

bool Node::has_input(size_t index) const { return index < input_count() && op_.inputs[index] != kNoTensor; }

const TensorInfo& Node::input_info(size_t index) const {
  if (!has_input(index)) fail("it lacks input {}", index);
  return scope_.info(op_.inputs[index]);
}

const TensorInfo& Node::output_info(size_t index) const {
  if (index >= op_.outputs.size()) fail("it lacks output {}", index);
  return scope_.info(op_.outputs[index]);
}

DType Node::output_type() const {
  const std::optional<DType> type = lowered_type(output_info().type);
  if (!type) fail("its output is {}", name_of(output_info().type));
  return *type;
}

bool Node::is_quantized(size_t index) const {
  return contains(kQuantized, type(index)) && !input_info(index).quantization.scales.empty();
}

void Node::expect_type(size_t index, Type expected) const {
  if (type(index) != expected) {
    fail("input {} is {}, and should be {}", index, name_of(type(index)), name_of(expected));
  }
}

Binding Node::binding(size_t index) const {
  const TensorInfo& info = input_info(index);
  if (!info.special_encoding.empty()) fail("input {} is {}", index, info.special_encoding);
  return scope_.read(op_.inputs[index]);
}

Value Node::input(size_t index) const {
  Binding found = binding(index);
  if (!found.value || !lowered_type(type(index))) fail("input {} is {}", index, name_of(type(index)));
  return std::move(*found.value);
}

bool Node::is_known(size_t index) const { return input_info(index).data || emitter().is_known(input(index)); }

Tensor Node::known(size_t index) const {
  if (!is_known(index)) fail("input {} is not a constant, and TOSA needs it to be", index);
  return emitter().evaluate(input(index));
}

double Node::known_number(size_t index) const {
  const Tensor value = known(index);
  if (value.size() != 1) fail("input {} is {}, and should be one number", index, describe(value));
  return value.real_at(0);
}

Shape Node::integers(size_t index) const {
  const TensorInfo& info = input_info(index);
  if (!contains(kWideIntegers | kInt16, info.type)) expect_type(index, Type::int32);
  Shape values =
      (info.data && info.special_encoding.empty() ? constant_tensor(info, DType::shape) : known(index))
          .integers();
  // Only the ends of slices pass 32 bits, where they mean "all the way".
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

int64_t Node::integer(size_t index) const {
  if (!contains(kWideIntegers, type(index))) expect_type(index, Type::int32);
  return static_cast<int64_t>(known_number(index));
}

Affine Node::affine_of(const TensorInfo& info) {
  const Quantization& quantization = info.quantization;
  const std::optional<DType> type = lowered_type(info.type);
  if (!type || is_float(*type) || quantization.scales.empty()) {
    fail("tensor '{}' is {} with no quantization", info.name, name_of(info.type));
  }
  if (quantization.scales.size() > 1) fail("tensor '{}' is quantized per channel", info.name);
  const float scale = quantization.scales[0];
  const int64_t zero_point = quantization.zero_points[0];
  const bool fits = range_of(*type, info.type == Type::uint8).contains(zero_point);
  if (!(scale > 0) || !std::isnormal(scale) || !fits) {
    fail("tensor '{}' has the scale {} and the zero point {}", info.name, scale, zero_point);
  }
  return {*type, scale, static_cast<int32_t>(zero_point - offset_of(info.type))};
}

double Node::over_output_scale(float a, float b) const {
  const float scale = output_affine().scale;
  return is_litert() ? double{a} * b / scale : a * b / scale;
}

Value Node::bounded(const Value& x, float low, float high) const {
  if (is_float(x.type) || x.type == DType::int32) return clamp(x, low, high);
  const Affine output = output_affine();
  const auto level = [&](float real) { return double{std::round(real / output.scale)} + output.zero_point; };
  return clamp(x, level(low), level(high));
}

Value Node::activated(const Value& x, size_t field) const {
  switch (const auto activation = option<Activation>(field)) {
    case Activation::none: return x;
    case Activation::relu: return bounded(x, 0, HUGE_VALF);
    case Activation::relu_n1_to_1: return bounded(x, -1, 1);
    case Activation::relu6: return bounded(x, 0, 6);
    default: fail("TFLite does not define its fused activation, number {}", static_cast<int>(activation));
  }
}

void Node::set_output(const Value& value, size_t index) { set_output({.value = value}, index); }

void Node::set_output(Binding binding, size_t index) {
  const Type type = output_info(index).type;
  if (binding.value ? lowered_type(type) != binding.value->type : type != Type::resource) {
    fail("output {} is {}, which does not suit its inputs", index, name_of(type));
  }
  results_[index] = std::move(binding);
}

std::vector<Binding> Node::results() {
  std::vector<Binding> all;
  for (std::optional<Binding>& result : results_) {
    if (!result) fail("it has {} outputs, which is too many", results_.size());
    all.push_back(std::move(*result));
  }
  return all;
}

Value widened(const Value& x, Type type) { return centered(x, -offset_of(type)); }

Value narrowed(const Value& numbers, Type type) {
  return cast(type == Type::uint8 ? numbers ^ offset_of(type) : numbers, *lowered_type(type));
}

Value multiply_as(Type type, const Value& a, const Value& b) {
  return type == Type::int64 ? multiply(a + a, b, 1) : a * b;
}

std::vector<Binding> lower_operator(Scope& scope, const Operation& op) {
  if (op.is_custom()) fail("it is a custom operator");
  const auto found = rules_by_name().find(op.name);
  if (found == rules_by_name().end()) fail("this builtin has no lowering");
  const OperatorRule& rule = *found->second;
  Node node(scope, op);
  if (rule.types != kAnyType && !contains(rule.types, node.type(rule.typed_input))) {
    fail("it has no lowering for {}", name_of(node.type(rule.typed_input)));
  }
  rule.lower(node);
  return node.results();
}

std::vector<std::string_view> lowered_operators() {
  std::vector<std::string_view> names;
  for (const auto& [name, rule] : rules_by_name()) names.push_back(name);
  return names;
}

}  // namespace tosakit::tflite
