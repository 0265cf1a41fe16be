#include "npu/compiler/lower/sampling.h"

#include <algorithm>
#include <numeric>

#include "npu/compiler/lower/arithmetic.h"
#include "npu/compiler/lower/pieces.h"

namespace tosakit::npu {
namespace {

// Outputs that take their inputs from two evenly spaced sets of positions.
struct Run {
  Progression outputs;
  std::array<Progression, 2> inputs;
};

// Only outputs that are `period` apart share a run.
std::vector<Run> find_runs(std::span<const int64_t> lower, std::span<const int64_t> upper, int64_t period) {
  std::vector<Run> runs;
  const int64_t count = std::ssize(lower);
  for (int64_t phase = 0; phase < std::min(period, count); ++phase) {
    for (int64_t at = phase; at < count;) {
      const int64_t next = std::min(at + period, count - 1);
      Run run{{at, 0, period},
              {{{lower[at], 0, lower[next] - lower[at]}, {upper[at], 0, upper[next] - upper[at]}}}};
      int64_t& length = run.outputs.count;
      for (; at < count && lower[at] == run.inputs[0].at(length) && upper[at] == run.inputs[1].at(length);
           at += period)
        ++length;
      run.inputs[0].count = run.inputs[1].count = length;
      runs.push_back(run);
    }
  }
  expect_few_pieces(std::ssize(runs));
  return runs;
}

Value part(const Value& x, int64_t axis, const Progression& positions) {
  return sliced(x, axis, positions.first, positions.count, positions.step);
}

Value take_in_runs(const Value& x, int64_t axis, std::span<const int64_t> positions, int64_t period) {
  const std::vector<Run> runs = find_runs(positions, positions, period);
  if (runs.size() == 1) return part(x, axis, runs[0].inputs[0]);
  Shape shape = x.shape;
  shape[axis] = std::ssize(positions);
  Value result = temporary(*x.builder, x.type, shape, x.range);
  result.zero_point = x.zero_point;
  for (const Run& run : runs) copy(part(x, axis, run.inputs[0]), part(result, axis, run.outputs));
  return result;
}

// The input at or before each output's position, once that has been moved by `bias` units.
Shape positions_of(const Sampling& sampling, int64_t bias, int64_t inputs) {
  Shape positions(sampling.outputs);
  for (int64_t i = 0; i < sampling.outputs; ++i)
    positions[i] = std::clamp<int64_t>(
        divide_floor(i * sampling.step + sampling.offset + bias, sampling.unit), 0, inputs - 1);
  return positions;
}

int64_t period_of(const Sampling& sampling) { return sampling.unit / std::gcd(sampling.unit, sampling.step); }

}  // namespace

Value take(const Value& x, int64_t axis, std::span<const int64_t> positions) {
  return take_in_runs(x, axis, positions, 1);
}

Value resize_nearest(const Value& x, int64_t axis, const Sampling& sampling) {
  const int64_t inputs = x.shape[axis];
  return take_in_runs(x, axis, positions_of(sampling, sampling.unit / 2, inputs),
                      inputs == 1 ? 1 : period_of(sampling));
}

Value resize_linear(const Value& x, int64_t axis, const Sampling& sampling) {
  const int64_t unit = sampling.unit;
  const int64_t inputs = x.shape[axis];
  if (inputs == 1 || unit == 1) return resize_nearest(x * unit, axis, sampling);
  Shape shape = x.shape;
  shape[axis] = sampling.outputs;
  Value result =
      temporary(*x.builder, kInt32, shape, clamped({x.range.min * unit, x.range.max * unit}, kInt32Range));
  const Value input = narrowed(x);
  for (const Run& run : find_runs(positions_of(sampling, 0, inputs), positions_of(sampling, unit, inputs),
                                  period_of(sampling))) {
    const int64_t position = run.outputs.first * sampling.step + sampling.offset;
    const int64_t beyond = position - divide_floor(position, unit) * unit;
    copy(weighted_sum(part(input, axis, run.inputs[0]), unit - beyond, part(input, axis, run.inputs[1]),
                      beyond),
         part(result, axis, run.outputs));
  }
  return result;
}

}  // namespace tosakit::npu
