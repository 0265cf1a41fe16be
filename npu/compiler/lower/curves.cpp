#include "npu/compiler/lower/curves.h"

#include <algorithm>

#include "npu/isa/curves.h"

namespace tosakit::npu {
namespace {

// The gains that TFLite gives the input of its 16-bit LOGISTIC and TANH, in rising order.
constexpr int64_t kGainsPerShift = 16384;
constexpr int kLargestGainShift = 31;
constexpr int64_t kGains = kGainsPerShift * (kLargestGainShift + 1);

Scale gain_at(int64_t index) {
  return {static_cast<uint32_t>(kGainsPerShift + index % kGainsPerShift),
          kLargestGainShift - static_cast<int>(index / kGainsPerShift)};
}

std::optional<Curve> find_curve(std::span<const int64_t> entries) {
  const bool is_tanh = entries[-INT16_MIN] == 0;
  // How far the curve is above the entries, in all, and whether it differs anywhere.
  const auto excess = [&](int64_t index, int64_t first, int64_t last) {
    const Scale gain = gain_at(index);
    int64_t total = 0;
    bool differs = false;
    for (int64_t value = first; value <= last; ++value) {
      const int64_t steps = (value * gain.multiplier + (int64_t{1} << gain.shift) / 2) >> gain.shift;
      const int64_t difference = (is_tanh ? tanh16(steps) : sigmoid16(steps)) - entries[value - INT16_MIN];
      total += difference;
      differs = differs || difference != 0;
    }
    return std::pair(total, differs);
  };
  int64_t low = 0;
  for (int64_t high = kGains - 1; low < high;) {
    const int64_t middle = (low + high) / 2;
    excess(middle, 0, INT16_MAX).first < 0 ? low = middle + 1 : high = middle;
  }
  // A neighbour may differ only in how it rounds ties of negative inputs.
  for (int64_t index = low; index < std::min(low + 4, kGains); ++index) {
    if (!excess(index, INT16_MIN, INT16_MAX).second)
      return Curve{is_tanh ? Activation::tanh : Activation::sigmoid, gain_at(index)};
  }
  return {};
}

}  // namespace

std::optional<Value> match_curve(const Value& x, const Value& table) {
  // An unrolled loop uses one table many times. Only the whole of a storage is known by its number.
  const bool is_whole = table.is_dense() && table.zero_point == 0 &&
                        table.size() * table.type.size == x.builder->program.storages[table.storage].bytes();
  std::map<size_t, std::optional<Curve>>& known = x.builder->curves;
  if (is_whole && !known.contains(table.storage)) known[table.storage] = find_curve(table.elements());
  const std::optional<Curve> curve = is_whole ? known[table.storage] : find_curve(table.elements());
  if (!curve) return {};
  Value result = convert(stored_as(x, kInt16), {.scales = {curve->gain}, .type = kInt16});
  x.builder->program.layers.back().op.activation = curve->function;
  result.range = {curve->function == Activation::tanh ? INT16_MIN : 0, INT16_MAX};
  return result;
}

}  // namespace tosakit::npu
