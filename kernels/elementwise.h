#pragma once

#include <array>
#include <optional>

#include "core/dtype.h"
#include "core/rule.h"
#include "kernels/target.h"

namespace tosakit {

enum class ElementOp : uint8_t {
  abs,
  add,
  add_and_clamp,
  add_fp16,  // On fp32 values, rounding as an fp16 accumulator does.
  arithmetic_right_shift,
  average,
  average_fp16,  // On fp32 values, rounding the count and the result to fp16.
  bitwise_and,
  bitwise_not,
  bitwise_or,
  bitwise_xor,
  cast,
  ceil,
  clamp,
  clz,
  cos,
  equal,
  erf,
  exp,
  floor,
  greater,
  greater_equal,
  intdiv,
  left_shift,
  log,
  logical_not,
  logical_right_shift,
  maximum,
  minimum,
  mul,
  mul_shifted,
  negate,
  pow,
  reciprocal,
  rsqrt,
  select,
  sigmoid,
  sin,
  sub,
  subtract_zero_point,
  table,
  tanh,
};

// Each operation reads the few of these that concern it.
struct ElementParams {
  bool ignore_nan = false;
  bool round = false;
  int shift = 0;
  int32_t input_zp = 0;
  int32_t output_zp = 0;
  double count = 1;
  double min = 0;
  double max = 0;
  const void* table = nullptr;
};

// A REQUIRE that failed, at an offset in the output.
struct Violation {
  Rule rule;
  int64_t offset;
};

using ElementInputs = std::array<const void*, 3>;

// One operation on dense arrays of given types. Only `cast` and `select` take floats narrower than fp32.
// The output may be the very same array as an input.
class ElementKernel {
 public:
  struct Tuned {
    bool (*rows)(const ElementParams&, const ElementInputs&, void* output, size_t count);
    bool (*fold)(const ElementParams&, void* totals, const void* input, size_t rows, size_t length);
  };
  using Literal = std::optional<Rule> (*)(const ElementParams&, const ElementInputs&, void* output,
                                          size_t index);

  // `input` is the type of the last input. Fails if there is no such operation.
  ElementKernel(ElementOp op, DType input, DType output, Target target, ElementParams params = {});

  // Stops at the first element that breaks a rule, and leaves it unwritten.
  [[nodiscard]] std::optional<Violation> run_literal(const ElementInputs& inputs, void* output,
                                                     size_t count) const;

  // False if some element broke a rule.
  bool run(const ElementInputs& inputs, void* output, size_t count) const {
    return tuned_.rows != nullptr ? tuned_.rows(params_, inputs, output, count)
                                  : !run_literal(inputs, output, count);
  }

  // Combines each total with each input of its row in turn. False if a step broke a rule.
  bool fold(void* totals, const void* input, size_t rows, size_t length) const;

 private:
  ElementParams params_;
  size_t input_size_;
  Literal literal_;
  Tuned tuned_{};
};

}  // namespace tosakit
