// UNIDIRECTIONAL_SEQUENCE_LSTM, unrolled over time.
#include <cmath>

#include "tflite/lower/dot_product.h"
#include "tflite/lower/float_math.h"
#include "tflite/lower/lookup.h"

namespace tosakit::tflite {
namespace {

enum Gate : uint8_t { input_gate, forget_gate, cell_gate, output_gate };

// Where the operands begin. Most come one for each gate.
enum : uint8_t {
  kInputWeights = 1,
  kRecurrentWeights = 5,
  kPeepholes = 9,  // The cell gate has none.
  kBiases = 12,
  kProjection = 16,
  kProjectionBias,
  kOutputState,
  kCellState,
  kNormalisation,
};
enum : uint8_t { kActivation, kCellClip, kProjectionClip, kTimeMajor, kDiagonal = 5 };

constexpr int64_t kMostSteps = 4096;
constexpr int kGateExponent = -12;
constexpr float kGateScale = 0x1p-12F;

// The arithmetic of one time step. Every tensor is [time, 1, batch, units].
class Cell {
 public:
  explicit Cell(const Node& node) : node_(node), recurrent_(stacked(kRecurrentWeights)) {}
  virtual ~Cell() = default;
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  // The gates that have weights: all, or all but the input gate. Their sums lie side by side.
  [[nodiscard]] int64_t gate_count() const { return node_.has_input(kInputWeights) ? 4 : 3; }
  [[nodiscard]] Value part(const Value& sums, Gate gate) const {
    const int64_t units = sums.dim(-1) / gate_count();
    return slice_axis(sums, -1, (gate + gate_count() - 4) * units, units);
  }

  // The input's share of the sums, for all time steps at once.
  [[nodiscard]] virtual Value from_input(const Value& x) const = 0;
  [[nodiscard]] virtual Value sums(const Value& share, const Value& output) const = 0;
  [[nodiscard]] virtual Value gate(Gate gate, Value sum, const Value& cell) const = 0;
  // `admit` is absent if the input gate is one minus the forget gate.
  [[nodiscard]] virtual Value next_cell(const Value& cell, const Value& keep,
                                        const std::optional<Value>& admit, const Value& candidate) const = 0;
  [[nodiscard]] virtual Value next_output(const Value& cell, const Value& open) const = 0;

 protected:
  [[nodiscard]] std::optional<Value> optional_input(size_t index) const {
    return node_.has_input(index) ? std::optional(node_.input(index)) : std::nullopt;
  }
  [[nodiscard]] std::optional<size_t> peephole(Gate gate) const {
    const size_t index = size_t{kPeepholes} + std::min(gate, cell_gate);
    return gate != cell_gate && node_.has_input(index) ? std::optional(index) : std::nullopt;
  }
  [[nodiscard]] bool is_normalised() const { return node_.has_input(size_t{kNormalisation} + forget_gate); }

  // The operands of all the gates, given where their list begins.
  [[nodiscard]] Shape operands(int64_t first) const {
    return sequence(gate_count(), first + 4 - gate_count());
  }
  [[nodiscard]] Value stacked(int64_t first) const {
    std::vector<Value> parts;
    for (const int64_t index : operands(first)) {
      if (first != kBiases) node_.expect_type(index, node_.is_quantized() ? Type::int8 : node_.type());
      parts.push_back(node_.input(index));
    }
    return folded(concat(parts, 0));
  }

  // The cell's scale is 2 to this power.
  [[nodiscard]] int cell_exponent() const {
    node_.expect_type(kCellState, Type::int16);
    const float scale = node_.input_affine(kCellState).scale;
    const int exponent = exponent_of(scale).value_or(0);
    if (exponent < -15 || exponent > -9) fail("its cell's scale, {}, is not one of 2^-15 to 2^-9", scale);
    return exponent;
  }

  // For the rows of the weights at these operands, one after another.
  [[nodiscard]] Rescaling scaling(const Shape& weights, FunctionRef<Scale(float)> for_weight_scale) const {
    Rescaling how{.scales = {}};
    for (const int64_t index : weights) {
      how.scales.insert(how.scales.end(), node_.input(index).dim(0),
                        for_weight_scale(node_.input_affine(index).scale));
    }
    return how;
  }

  [[nodiscard]] Value clipped_integer(const Value& x, size_t field, float scale) const {
    const float limit =
        std::min(std::trunc(node_.option<float>(field) / scale), static_cast<float>(range_of(x.type).max));
    return limit > 0 ? clamp(x, -limit, limit) : x;
  }

  const Node& node_;
  Value recurrent_;
};

class FloatCell : public Cell {
 public:
  using Cell::Cell;

  [[nodiscard]] Value from_input(const Value& x) const override {
    return dense(x, stacked(kInputWeights), is_normalised() ? std::nullopt : std::optional(stacked(kBiases)));
  }

  [[nodiscard]] Value sums(const Value& share, const Value& output) const override {
    return share + dense(output, recurrent_, {});
  }

  [[nodiscard]] Value gate(Gate gate, Value sum, const Value& cell) const override {
    if (const auto index = peephole(gate)) sum = sum + node_.input(*index) * cell;
    if (is_normalised()) {
      const double inverse_count = 1.0 / static_cast<double>(sum.dim(-1));
      const Value centred = sum - reduce(Op::reduce_sum, sum, -1) * inverse_count;
      const Value variance = reduce(Op::reduce_sum, centred * centred, -1) * inverse_count;
      sum = centred * unary(Op::rsqrt, variance + 1e-8) * node_.input(size_t{kNormalisation} + gate) +
            node_.input(size_t{kBiases} + gate);
    }
    return gate == cell_gate ? activated(sum) : unary(Op::sigmoid, sum);
  }

  [[nodiscard]] Value next_cell(const Value& cell, const Value& keep, const std::optional<Value>& admit,
                                const Value& candidate) const override {
    return clipped(cell * keep + (admit ? *admit : 1 - keep) * candidate, kCellClip);
  }

  [[nodiscard]] Value next_output(const Value& cell, const Value& open) const override {
    Value hidden = open * activated(cell);
    if (!node_.has_input(kProjection)) return hidden;
    node_.expect_type(kProjection, Type::float32);
    return clipped(dense(hidden, node_.input(kProjection), optional_input(kProjectionBias)), kProjectionClip);
  }

 private:
  [[nodiscard]] Value activated(const Value& x) const {
    return node_.option<Activation>(kActivation) == Activation::tanh ? unary(Op::tanh, x)
                                                                     : node_.activated(x, kActivation);
  }
  [[nodiscard]] Value clipped(const Value& x, size_t field) const {
    const auto limit = node_.option<float>(field);
    return limit > 0 ? clamp(x, -limit, limit) : x;
  }
};

// int8 inputs, weights and outputs. Gates are 16-bit, with 3 integer bits before their function and none
// after, and the cell's scale is a power of two. All of those are held as int32.
class IntegerCell : public Cell {
 public:
  explicit IntegerCell(const Node& node) : Cell(node), state_(node.input_affine(kOutputState)) {
    if (is_normalised()) fail("it has no lowering for int8 with layer normalisation");
    const Ints& intermediates = node.op().intermediates;
    if (intermediates.size() != 5 || intermediates[4] == kNoTensor)
      fail("it lacks its 5 intermediate tensors");
    hidden_ = Node::affine_of(node.scope().info(intermediates[4]));
    node.expect_type(kOutputState, Type::int8);
    cell_exponent_ = cell_exponent();
  }

  [[nodiscard]] Value from_input(const Value& x) const override {
    const Affine in = node_.input_affine(0);
    const Value products = dense(x, stacked(kInputWeights), stacked(kBiases), in.zero_point);
    return to_int16(rescale(products, scaling(operands(kInputWeights), in.scale, kGateScale)));
  }

  [[nodiscard]] Value sums(const Value& share, const Value& output) const override {
    const Value products = dense(output, recurrent_, {}, state_.zero_point);
    return to_int16(share +
                    rescale(products, scaling(operands(kRecurrentWeights), state_.scale, kGateScale)));
  }

  [[nodiscard]] Value gate(Gate gate, Value sum, const Value& cell) const override {
    if (const auto index = peephole(gate)) {
      const float factor = std::ldexp(node_.input_affine(*index).scale, cell_exponent_) / kGateScale;
      const Value products = cast(node_.input(*index), DType::int32) * cast(cell, DType::int32);
      sum = to_int16(sum + rescale(products, {.scales = {scale_of(factor)}}));
    }
    return squashed(sum, gate == cell_gate, 3);
  }

  [[nodiscard]] Value next_cell(const Value& cell, const Value& keep, const std::optional<Value>& admit,
                                const Value& candidate) const override {
    const Value kept = shift_away(keep * cast(cell, DType::int32), 15);
    const Value added = shift_away((admit ? *admit : INT16_MAX - keep) * candidate, 30 + cell_exponent_);
    return clipped_integer(saturated(kept + added, DType::int16), kCellClip,
                           node_.input_affine(kCellState).scale);
  }

  [[nodiscard]] Value next_output(const Value& cell, const Value& open) const override {
    const Value products = open * squashed(cast(cell, DType::int32), true, 15 + cell_exponent_);
    const bool projects = node_.has_input(kProjection);
    Affine hidden = hidden_;
    hidden.zero_point *= projects ? -1 : 1;
    Value y = rescale(products, {.scales = {scale_of(static_cast<float>(0x1p-30 / hidden.scale))},
                                 .type = DType::int8,
                                 .output_zp = hidden.zero_point,
                                 .bound = 1 << 30});
    if (!projects) return y;
    node_.expect_type(kProjection, Type::int8);
    const Value projected =
        rescale(dense(y, node_.input(kProjection), optional_input(kProjectionBias), hidden.zero_point),
                scaling({kProjection}, hidden.scale, state_.scale));
    return clipped_integer(rescale(projected, {.type = DType::int8, .output_zp = state_.zero_point}),
                           kProjectionClip, node_.output_affine().scale);
  }

 private:
  static Value to_int16(const Value& x) { return clamp(x, INT16_MIN, INT16_MAX); }

  [[nodiscard]] Rescaling scaling(const Shape& weights, float from, float to) const {
    return Cell::scaling(weights, [=](float scale) { return scale_of(scale * from / to); });
  }

  [[nodiscard]] Value squashed(const Value& x, bool is_tanh, int integer_bits) const {
    const Value table =
        node_.emitter().shared_constant(text("{} Q{}", is_tanh ? "tanh" : "logistic", integer_bits), [&] {
          constexpr FixedPoint kNarrow(16);
          return tabulate(DType::int16, [&](int64_t v) {
            return is_tanh ? kNarrow.tanh(v, integer_bits) : kNarrow.logistic(v, integer_bits);
          });
        });
    return cast(look_up(x, table), DType::int32);
  }

  Affine state_;
  Affine hidden_{};
  int cell_exponent_ = 0;
};

// TFLite Micro's form. Every step of it saturates to 16 bits, and its curves are those of int16 LOGISTIC and
// TANH, which the Ethos-U has too.
class MicroCell : public Cell {
 public:
  explicit MicroCell(const Node& node)
      : Cell(node), state_(node.input_affine(kOutputState)), cell_exponent_(cell_exponent()) {
    if (gate_count() != 4 || peephole(forget_gate) || node.has_input(kProjection) || is_normalised())
      fail("TFLite Micro's LSTM has no coupled gates, peepholes, projection or layer normalisation");
    if (node.option<Activation>(kActivation) != Activation::tanh) fail("its activation is not tanh");
    node.expect_type(kOutputState, node.type());
  }

  [[nodiscard]] Value from_input(const Value& x) const override {
    const Affine in = node_.input_affine(0);
    std::vector<int64_t> biases;
    for (const int64_t index : operands(kBiases))
      std::ranges::copy(node_.integers(index), std::back_inserter(biases));
    const Value bias = node_.emitter().constant(Tensor::of(sum_type(x.type), {std::ssize(biases)}, biases));
    return to_gate(dense(x, stacked(kInputWeights), bias, in.zero_point), kInputWeights, in.scale);
  }

  [[nodiscard]] Value sums(const Value& share, const Value& output) const override {
    return sum(share,
               to_gate(dense(output, recurrent_, {}, state_.zero_point), kRecurrentWeights, state_.scale));
  }

  [[nodiscard]] Value gate(Gate gate, Value sum, const Value& /*cell*/) const override {
    return squashed(sum, gate == cell_gate, kGateExponent);
  }

  [[nodiscard]] Value next_cell(const Value& cell, const Value& keep, const std::optional<Value>& admit,
                                const Value& candidate) const override {
    const float scale = node_.input_affine(kCellState).scale;
    const Value kept = product(keep, cell, 0x1p-15, {DType::int16, 1, 0});
    const Value added = product(*admit, candidate, 0x1p-30, {DType::int16, scale, 0});
    return clipped_integer(sum(kept, added), kCellClip, scale);
  }

  [[nodiscard]] Value next_output(const Value& cell, const Value& open) const override {
    return product(open, squashed(cell, true, cell_exponent_), 0x1p-30, state_);
  }

 private:
  static Value sum(const Value& a, const Value& b) {
    return saturated(cast(a, DType::int32) + cast(b, DType::int32), DType::int16);
  }

  // `unit` is the real value of a product of 1.
  static Value product(const Value& a, const Value& b, double unit, const Affine& result) {
    return rescale(a * b, {.scales = {scale_of(unit / result.scale)},
                           .type = result.type,
                           .output_zp = result.zero_point,
                           .bound = 1 << 30});
  }

  [[nodiscard]] Value to_gate(const Value& products, int64_t weights, double input_scale) const {
    Rescaling how = scaling(operands(weights), [&](float scale) {
      const Scale whole = scale_of(input_scale * scale / kGateScale);
      return products.type == DType::int48 ? for_int48(whole) : whole;
    });
    how.type = DType::int16;
    return rescale(products, how);
  }

  // The scale of x is 2^exponent.
  [[nodiscard]] Value squashed(const Value& x, bool is_tanh, int exponent) const {
    const int gain = exponent - kGateExponent;
    return look_up(
        x, node_.emitter().shared_constant(text("{} 2^{}", is_tanh ? "tanh" : "logistic", exponent), [&] {
          return sigmoid_table(is_tanh, 3 << std::max(gain, 0), std::max(-gain, 0));
        }));
  }

  Affine state_;
  int cell_exponent_;
};

void unroll(Node& node, const Cell& cell) {
  const Shape swap_first_axes = node.option<bool>(kTimeMajor) ? Shape{0, 1, 2} : Shape{1, 0, 2};
  const Value x = with_new_axis(transpose(node.input(), swap_first_axes), 1);
  const int64_t batch = x.dim(2);
  if (x.dim(0) > kMostSteps) fail("it has {} time steps, and the limit is {}", x.dim(0), kMostSteps);
  const auto as_rows = [&](const Value& state) {
    return reshape(state, {1, 1, batch, state.size() / std::max<int64_t>(batch, 1)});
  };
  const Value first_output = node.input(kOutputState);
  const Value first_memory = node.input(kCellState);
  Value output = as_rows(first_output);
  Value memory = as_rows(first_memory);

  const Value shares = cell.from_input(x);
  std::vector<Value> outputs;
  for (int64_t step = 0; step < x.dim(0); ++step) {
    const Value sums = cell.sums(slice_axis(shares, 0, step, 1), output);
    const auto gate = [&](Gate which) { return cell.gate(which, cell.part(sums, which), memory); };
    const std::optional<Value> admit =
        cell.gate_count() == 4 ? std::optional(gate(input_gate)) : std::nullopt;
    const Value keep = gate(forget_gate);
    memory = cell.next_cell(memory, keep, admit, gate(cell_gate));
    output = cell.next_output(memory, gate(output_gate));
    outputs.push_back(output);
  }
  node.scope().write_state(node.op().inputs[kOutputState], reshape(output, first_output.shape));
  node.scope().write_state(node.op().inputs[kCellState], reshape(memory, first_memory.shape));
  const Value all = concat(outputs, 0);
  node.set_output(transpose(reshape(all, without_axis(all.shape, 1)), swap_first_axes));
}

void sequence_lstm(Node& node) {
  if (node.option<bool>(kDiagonal)) fail("its recurrent weights are diagonal");
  if (node.type() == Type::float32) return unroll(node, FloatCell(node));
  // Only TFLite Micro runs the int16 form.
  const bool as_micro =
      node.type() == Type::int16 || node.scope().translation().release == Release::micro_lstm;
  as_micro ? unroll(node, MicroCell(node)) : unroll(node, IntegerCell(node));
}

constexpr OperatorRule kRules[] = {{"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm, kFloat | kInt8 | kInt16}};

}  // namespace

OperatorRules lstm_rules() { return kRules; }

}  // namespace tosakit::tflite
