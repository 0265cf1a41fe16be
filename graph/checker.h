#pragma once

#include <functional>
#include <optional>
#include <span>

#include "graph/declaration.h"
#include "graph/graph.h"

namespace tosakit {

// An input or output, as the checks see it.
struct Operand {
  DType type;            // As declared; precise mode stores floats in another.
  const Tensor* tensor;  // Its shape, and its value if that is known yet.
  bool constant = false;
  bool variable = false;
  bool supplied = false;  // A CONST's output whose value comes with the graph's inputs.
  // For an output whose shape is being inferred: `tensor` again. The checks fill in each kUnknownSize.
  Tensor* open = nullptr;

  [[nodiscard]] const Shape& shape() const { return tensor->shape(); }
  [[nodiscard]] int64_t rank() const { return tensor->rank(); }
  [[nodiscard]] bool known() const { return tensor->has_value(); }
};

struct Signature {
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

// What the checks need to know of an operator's surroundings.
struct CheckContext {
  Level level = kLevelNone;
  Features features = feature::kAll;
  int64_t nesting_depth = 0;
  // The inputs and outputs of the block with a given name. Only control flow needs it.
  std::function<Signature(std::string_view)> block_signature;
  SpecVersion version;  // The graph's.
};

// Applies every rule that does not need the values of ordinary inputs, and returns the operator's type
// row. A rule on a constant operand is skipped while that has no value. Throws VerdictError.
const TypeRow& check_operator(const Operator& op, const Signature& operands, const CheckContext& context);

// What an operator's own checks are written with.
class Checker {
 public:
  Checker(const Operator& checked, const Signature& signature, const CheckContext& surroundings)
      : op(checked.op),
        decl(declaration(op, surroundings.version.edition(), signature.inputs.size())),
        attributes(checked.attributes),
        inputs(signature.inputs),
        outputs(signature.outputs),
        context(surroundings) {}

  // Does not return if the condition holds, so later checks may rely on it.
  template <class... Args>
  void error_if(bool condition, Rule rule, fmt::format_string<Args...> pattern, Args&&... arguments) const {
    if (condition) throw_violation(rule, vtext(pattern_text(pattern), fmt::make_format_args(arguments...)));
  }

  // This and level_check() return, and are reported only if the operator has no error: an illegal
  // operator often breaks a limit too, and the error is the verdict that a conformance test expects.
  template <class... Args>
  void require(bool condition, Rule rule, fmt::format_string<Args...> pattern, Args&&... arguments) {
    if (condition || unpredictable_) return;
    unpredictable_.emplace(rule, vtext(pattern_text(pattern), fmt::make_format_args(arguments...)));
  }
  void level_check(std::string_view what, int64_t value, int64_t limit, Rule rule) {
    require(value <= limit, rule, "{} is {}, and level {} allows {}", what, value, context.level.name, limit);
  }

  void needs(const Support& support, std::string_view what) const;
  void expect_axis(const Operand& input) const;
  void expect_input_shape(size_t index, const Shape& expected) const;
  void expect_output_rank(int64_t expected, size_t index = 0) const;
  void expect_output_shape(const Shape& expected, size_t index = 0) const;
  // While shapes are inferred, these give the output the sizes that it lacks. Otherwise they do nothing.
  void infer_output_size(size_t axis, int64_t size, size_t index = 0) const;
  void infer_output_shape(const Shape& shape, size_t index = 0) const;
  // The input must be whole blocks, and the next input their scales.
  void expect_scales_after(size_t index) const;
  void expect_whole_blocks(std::string_view name, const Shape& shape) const;
  // Only int8 may have a zero point.
  void expect_zero_point(size_t index, Rule rule) const;

  // The values of a shape operand, limited to 2^31 either way. No dimension is that large, so the limit
  // changes no verdict, and the checks' arithmetic cannot overflow.
  [[nodiscard]] Shape shape_values(size_t index) const;

  void report_unpredictable() const;

  const Op op;
  const OpDecl& decl;
  const Attributes& attributes;
  const std::span<const Operand> inputs;
  const std::span<const Operand> outputs;
  const CheckContext& context;

 private:
  std::optional<std::pair<Rule, std::string>> unpredictable_;
};

}  // namespace tosakit
