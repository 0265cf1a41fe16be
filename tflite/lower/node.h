#pragma once

#include <span>

#include "tflite/lower/layout.h"
#include "tflite/lower/rescale.h"
#include "tflite/lower/scope.h"

namespace tosakit::tflite {

// The fused activations, numbered as in the file.
enum class Activation : uint8_t { none, relu, relu_n1_to_1, relu6, tanh };

// One operator of the model, as its lowering sees it. A lowering calls fail() with the reason if it cannot
// express the operator, and so do the methods here.
class Node {
 public:
  Node(Scope& scope, const Operation& op) : scope_(scope), op_(op), results_(op.outputs.size()) {}

  [[nodiscard]] Scope& scope() const { return scope_; }
  [[nodiscard]] Emitter& emitter() const { return scope_.emitter(); }
  [[nodiscard]] const Operation& op() const { return op_; }
  [[nodiscard]] bool is_litert() const { return scope_.translation().release == Release::litert_2_4; }
  // Options go by their position in the operator's table of the schema.
  template <class T>
  [[nodiscard]] T option(size_t field, T absent = {}) const {
    return op_.options.scalar<T>(field, absent);
  }

  [[nodiscard]] size_t input_count() const { return op_.inputs.size(); }
  [[nodiscard]] bool has_input(size_t index) const;
  [[nodiscard]] const TensorInfo& input_info(size_t index) const;
  [[nodiscard]] const TensorInfo& output_info(size_t index = 0) const;
  [[nodiscard]] Type type(size_t index = 0) const { return input_info(index).type; }
  [[nodiscard]] DType output_type() const;
  // Whether an input is a narrow integer with a scale.
  [[nodiscard]] bool is_quantized(size_t index = 0) const;
  void expect_type(size_t index, Type expected) const;

  [[nodiscard]] Binding binding(size_t index) const;
  [[nodiscard]] Value input(size_t index = 0) const;
  // For inputs that must follow from constants and shapes alone.
  [[nodiscard]] bool is_known(size_t index) const;
  [[nodiscard]] Tensor known(size_t index) const;
  [[nodiscard]] double known_number(size_t index) const;
  [[nodiscard]] Shape integers(size_t index) const;
  [[nodiscard]] int64_t integer(size_t index) const;

  [[nodiscard]] Affine input_affine(size_t index = 0) const { return affine_of(input_info(index)); }
  [[nodiscard]] Affine output_affine() const { return affine_of(output_info()); }
  // For a tensor that is quantized as a whole.
  static Affine affine_of(const TensorInfo& info);

  // a * b over the output's scale, for the operators where TFLite works it out in single precision, and
  // LiteRT in double.
  [[nodiscard]] double over_output_scale(float a, float b = 1) const;

  // Clamps to real bounds, in the quantization of the first output.
  [[nodiscard]] Value bounded(const Value& x, float low, float high) const;
  // Applies the fused activation that is option `field`.
  [[nodiscard]] Value activated(const Value& x, size_t field) const;

  void set_output(const Value& value, size_t index = 0);
  void set_output(Binding binding, size_t index);
  // Fails unless every output is set.
  std::vector<Binding> results();

 private:
  Scope& scope_;
  const Operation& op_;
  std::vector<std::optional<Binding>> results_;
};

// What must be taken from a number of the type to give its lowered form.
constexpr int32_t offset_of(Type type) { return type == Type::uint8 ? 128 : 0; }

// An integer or bool tensor as the int32 numbers that the model means, and back. Narrowing keeps the low
// bits.
Value widened(const Value& x, Type type);
Value narrowed(const Value& numbers, Type type);

// A product of int32 wraps, as in TFLite. One of int64 that passes 32 bits is unpredictable instead.
Value multiply_as(Type type, const Value& a, const Value& b);

// A set of types.
using Types = uint32_t;

constexpr Types types_of(std::initializer_list<Type> list) {
  Types set = 0;
  for (const Type type : list) set |= 1U << static_cast<unsigned>(type);
  return set;
}

inline constexpr Types kFloat = types_of({Type::float32});
inline constexpr Types kBool = types_of({Type::boolean});
inline constexpr Types kInt8 = types_of({Type::int8});
inline constexpr Types kUint8 = types_of({Type::uint8});
inline constexpr Types kInt16 = types_of({Type::int16});
inline constexpr Types kInt32 = types_of({Type::int32});
inline constexpr Types kWideIntegers = types_of({Type::int32, Type::int64});
inline constexpr Types kQuantized = kInt8 | kUint8 | kInt16;
inline constexpr Types kReal = kFloat | kQuantized;
inline constexpr Types kNumbers = kReal | kWideIntegers;
inline constexpr Types kAnyType = ~Types{0};

// How one builtin operator is lowered.
struct OperatorRule {
  std::string_view name;
  void (*lower)(Node&);
  Types types = kAnyType;  // Those that input `typed_input` may have.
  size_t typed_input = 0;
};

using OperatorRules = std::span<const OperatorRule>;

// One for each file in ops/.
OperatorRules activation_rules();
OperatorRules arithmetic_rules();
OperatorRules control_rules();
OperatorRules conversion_rules();
OperatorRules convolution_rules();
OperatorRules indexing_rules();
OperatorRules logic_rules();
OperatorRules lstm_rules();
OperatorRules reduction_rules();
OperatorRules resize_rules();
OperatorRules shape_rules();
OperatorRules softmax_rules();

// Applies the operator's rule, and returns its outputs.
std::vector<Binding> lower_operator(Scope& scope, const Operation& op);

}  // namespace tosakit::tflite
