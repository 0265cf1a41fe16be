#include "reference_model/ops/nodes.h"
#include "reference_model/stream.h"

namespace tosakit {
namespace {

Rounding rounding_of(RoundingMode mode, Precision precision) {
  if (mode != RoundingMode::inexact_round)
    return mode == RoundingMode::double_round ? Rounding::twice : Rounding::single;
  switch (precision) {
    case Precision::native: return Rounding::inexact_fp32;
    case Precision::precise: return Rounding::inexact_fp64;
    case Precision::reference: return Rounding::inexact_lowest;
    default: return Rounding::inexact_highest;
  }
}

int32_t extend(const Tensor& tensor, int64_t offset, bool is_unsigned) {
  const int64_t value = tensor.integer_at(offset);
  return static_cast<int32_t>(is_unsigned ? value & range_of(tensor.type(), true).max : value);
}

class RescaleNode : public StreamingNode {
 public:
  using StreamingNode::StreamingNode;

  void eval() override {
    prepare_pieces();
    output().allocate();
    pool().for_ranges(output().size(), kThreadGrain, [&](size_t begin, size_t end) {
      const auto violation =
          kernel_->run(input().data() + begin * element_size(input().type()),
                       output().mutable_data() + begin * element_size(output().type()), begin, end - begin);
      if (violation) report(*violation, kernel_->params());
    });
  }

  [[nodiscard]] size_t streamed_inputs() const override { return 1; }

  void prepare_pieces() override {
    if (!kernel_) kernel_.emplace(rescale_params(*this), target());
  }

  [[nodiscard]] bool eval_piece(const ElementInputs& inputs, void* results, size_t offset,
                                size_t count) const override {
    return !kernel_->run(inputs[0], results, offset, count);
  }

 private:
  [[noreturn]] void report(Violation violation, const RescaleParams& params) const {
    const Scale scale = params.scales[violation.offset % params.scales.size()];
    const int64_t value = params.input_unsigned ? extend(input(), violation.offset, true)
                                                : input().integer_at(violation.offset);
    violate_at(violation.rule, output(), violation.offset,
               text("input is {}, input_zp {}, multiplier {} and shift {}", value, params.input_zp,
                    scale.multiplier, scale.shift));
  }

  std::optional<RescaleKernel> kernel_;
};

}  // namespace

RescaleParams rescale_params(const GraphNode& rescale) {
  const Attributes& a = rescale.attributes();
  const Tensor& multipliers = rescale.input(1);
  std::vector<Scale> scales(multipliers.size());
  const auto* shifts = rescale.input(2).data<int8_t>();
  for (size_t channel = 0; channel < scales.size(); ++channel) {
    scales[channel] = {
        a.scale32 ? multipliers.data<int32_t>()[channel] : multipliers.data<int16_t>()[channel],
        shifts[channel]};
  }
  return {.input = rescale.input().type(),
          .output = rescale.output().type(),
          .input_unsigned = a.input_unsigned,
          .scale32 = a.scale32,
          .rounding = rounding_of(a.rounding_mode, rescale.options().precision),
          .input_zp = extend(rescale.input(3), 0, a.input_unsigned),
          .output_zp = extend(rescale.input(4), 0, a.output_unsigned),
          .clip = range_of(rescale.output().type(), a.output_unsigned),
          .scales = std::move(scales)};
}

NodePtr make_rescale(NodeSetup setup) { return std::make_unique<RescaleNode>(std::move(setup)); }

}  // namespace tosakit
