#include <algorithm>

#include "npu/simulator/output_stage.h"
#include "npu/simulator/units.h"

namespace tosakit::npu {
namespace {

Combination combination_of(const KernelOp& op) {
  Combination how{.function = op.function, .rounding = op.rounding};
  if (op.function == Function::lrelu) how.a = Scaler(op.ofm_scale, op.rounding);
  if (!op.is_add_or_sub() || op.ifm.type.size == 4) return how;
  if (op.scaled_operand == ScaledOperand::both) {
    how.a.multiplier = op.opa_scale.multiplier & 0xffff;
    how.b.multiplier = op.opb_multiplier;
    return how;
  }
  const int left_shift = op.ifm.type.size == 1 ? 20 : 15;
  how.a = Scaler(op.opa_scale, op.operand_rounding, left_shift);
  how.b.multiplier = int64_t{1} << (left_shift - 1);
  if (op.scaled_operand == ScaledOperand::b) std::swap(how.a, how.b);
  return how;
}

Scale output_scale(const KernelOp& op) {
  if (op.function == Function::lrelu) return {};
  const bool shifts_only = op.ifm.type.size == 4 && (op.function == Function::mul || op.is_add_or_sub());
  return shifts_only ? Scale{1, op.ofm_scale.shift} : op.ofm_scale;
}

// No value that the combination gives has a greater magnitude.
int64_t bound_of(const KernelOp& op, const Combination& how) {
  const int64_t scalar = std::abs(op.scalar - op.ifm2.zero_point);
  const int64_t reach = std::max({reach_of(op.ifm), reach_of(op.ifm2), scalar});
  if (op.function == Function::mul) return op.ifm.type.size == 4 ? int64_t{1} << 62 : reach * reach;
  if (op.is_add_or_sub()) return how.a.apply(reach) + how.b.apply(reach) + 2;
  return std::max(reach, how.a.apply(reach) + 1);
}

class Elementwise {
 public:
  Elementwise(const Machine& machine, const Step& step)
      : machine_(machine),
        op_(std::get<KernelOp>(step.operation)),
        how_(combination_of(op_)),
        ifm_(machine.gather(op_.ifm, op_.size)),
        ifm2_(op_.reads_ifm2() ? machine.gather(op_.ifm2, op_.ifm2_size()) : Buffer()),
        stage_(machine, step, output_scale(op_), bound_of(op_, how_)) {}

  // False if a shift amount was out of range.
  [[nodiscard]] bool run() const {
    const bool in_words =
        machine_.target != Target::literal && how_.is_plain() && bound_of(op_, how_) <= INT32_MAX;
    return in_words ? run_as<int32_t>() : run_as<int64_t>();
  }

 private:
  template <class Value>
  [[nodiscard]] bool run_as() const {
    const int64_t depth = op_.size.depth;
    const int64_t batch = std::clamp<int64_t>(kBatch / depth, 1, op_.size.area());
    std::atomic<bool> in_range = true;
    machine_.pool.for_ranges(op_.size.area(), kThreadGrain / depth + 1, [&](size_t begin, size_t end) {
      std::vector<int32_t> a(batch * depth);
      std::vector<int32_t> b(batch * depth, op_.scalar - op_.ifm2.zero_point);
      std::vector<Value> values(batch * depth);
      for (auto pixel = static_cast<int64_t>(begin); pixel < static_cast<int64_t>(end); pixel += batch) {
        const int64_t pixels = std::min(batch, static_cast<int64_t>(end) - pixel);
        widen(op_.ifm, ifm_, pixel * depth, pixels * depth, a.data());
        if (op_.reads_ifm2()) read_ifm2(pixel, pixels, b.data());
        const int32_t* first = (op_.swap_operands ? b : a).data();
        const int32_t* second = (op_.swap_operands ? a : b).data();
        if constexpr (sizeof(Value) == sizeof(int32_t)) {
          machine_.loops.combine_words(how_, first, second, values.data(), pixels * depth);
        } else if (!machine_.loops.combine(how_, first, second, values.data(), pixels * depth)) {
          in_range = false;
        }
        stage_.write(values.data(), pixel, pixels);
      }
    });
    return in_range;
  }

  void widen(const FeatureMap& map, const Buffer& dense, int64_t first, int64_t count,
             int32_t* values) const {
    machine_.loops.widen(map.type, map.zero_point, dense.data() + first * map.type.size, values, count);
  }

  void read_ifm2(int64_t first_pixel, int64_t pixels, int32_t* values) const {
    const Extent stored = op_.ifm2_size();
    const int64_t depth = op_.size.depth;
    if (stored == op_.size) return widen(op_.ifm2, ifm2_, first_pixel * depth, pixels * depth, values);
    if (stored.depth == 1 && stored.area() == op_.size.area()) {  // Spread from the end, so in place.
      widen(op_.ifm2, ifm2_, first_pixel, pixels, values);
      for (int64_t pixel = pixels - 1; pixel >= 0; --pixel)
        std::fill_n(values + pixel * depth, depth, int32_t{values[pixel]});
      return;
    }
    int64_t y = first_pixel / op_.size.width;
    int64_t x = first_pixel % op_.size.width;
    for (; pixels > 0; --pixels, values += depth) {
      const int64_t source = (op_.broadcast[0] ? 0 : y) * stored.width + (op_.broadcast[1] ? 0 : x);
      widen(op_.ifm2, ifm2_, source * stored.depth, stored.depth, values);
      std::fill(values + stored.depth, values + depth, *values);
      if (++x == op_.size.width) x = 0, ++y;
    }
  }

  const Machine& machine_;
  const KernelOp& op_;
  Combination how_;
  Buffer ifm_;
  Buffer ifm2_;
  OutputStage stage_;
};

}  // namespace

void run_elementwise(const Machine& machine, const Step& step) {
  if (!Elementwise(machine, step).run()) machine.notes.add(Unsettled::shift_amount, step);
}

}  // namespace tosakit::npu
