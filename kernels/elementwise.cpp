#include "kernels/elementwise.h"

#include "core/verdict.h"
#include "kernels/element_table.h"
#include "kernels/transcendental.h"

namespace tosakit {
namespace {

struct FirstViolation {
  void require(bool holds, Rule rule) {
    if (!holds && !broken) broken = rule;
  }

  std::optional<Rule> broken;
};

// Applies a rule to one element.
struct LiteralDriver {
  using Kernel = ElementKernel::Literal;

  template <class Apply, class... Inputs>
  static Kernel make() {
    return []<size_t... kIndex>(std::index_sequence<kIndex...>) -> Kernel {
      return [](const ElementParams& params, const ElementInputs& inputs, void* output, size_t index) {
        FirstViolation spec;
        auto result = Apply{}(params, spec, static_cast<const Inputs*>(inputs[kIndex])[index]...);
        if (!spec.broken) static_cast<decltype(result)*>(output)[index] = result;
        return spec.broken;
      };
    }(std::index_sequence_for<Inputs...>());
  }
};

}  // namespace

ElementKernel::ElementKernel(ElementOp op, DType input, DType output, Target target, ElementParams params)
    : params_(params),
      input_size_(element_size(input)),
      literal_(input == DType::int64 || output == DType::int64
                   ? ElementTable<LiteralDriver>::find_int64(op, input, output)
                   : ElementTable<LiteralDriver>::find(op, input, output)) {
  if (literal_ == nullptr)
    fail("no kernel number {} from {} to {}", static_cast<int>(op), name_of(input), name_of(output));
  if (target == Target::literal) return;
  tuned_ = find_tuned_transcendental(target, op, input);
  if (tuned_.rows == nullptr) tuned_ = find_tuned_element_kernel(target, op, input, output);
}

std::optional<Violation> ElementKernel::run_literal(const ElementInputs& inputs, void* output,
                                                    size_t count) const {
  for (size_t index = 0; index < count; ++index) {
    if (const auto broken = literal_(params_, inputs, output, index))
      return Violation{*broken, static_cast<int64_t>(index)};
  }
  return std::nullopt;
}

bool ElementKernel::fold(void* totals, const void* input, size_t rows, size_t length) const {
  if (tuned_.fold != nullptr) return tuned_.fold(params_, totals, input, rows, length);
  for (size_t index = 0; index < rows * length; ++index) {
    std::byte* total = static_cast<std::byte*>(totals) + index / length * input_size_;
    if (literal_(params_, {total, static_cast<const std::byte*>(input) + index * input_size_}, total, 0))
      return false;
  }
  return true;
}

}  // namespace tosakit
