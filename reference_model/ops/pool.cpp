// MAX_POOL2D and AVG_POOL2D. Neighbouring outputs whose windows are cut alike by the padding are
// accumulated together, one tap at a time.
#include <algorithm>
#include <cstring>
#include <map>

#include "core/strided_copy.h"
#include "graph/window_axes.h"
#include "reference_model/ops/accumulator.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

// Consecutive outputs along an axis, and the kernel positions that fall inside the input for all of them.
struct Run {
  int64_t first_output;
  int64_t outputs;
  int64_t first_tap;
  int64_t taps;
};

Run run_at(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_before;
  const int64_t first_tap = std::max<int64_t>(-start, 0);
  return {output, 1, first_tap, std::min(axis.kernel, axis.input - start) - first_tap};
}

std::vector<Run> runs_along(const WindowAxis& axis, int64_t max_outputs) {
  std::vector<Run> runs;
  for (int64_t output = 0; output < axis.output; ++output) {
    const Run run = run_at(axis, output);
    if (!runs.empty() && runs.back().first_tap == run.first_tap && runs.back().taps == run.taps &&
        runs.back().outputs < max_outputs) {
      ++runs.back().outputs;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

class PoolNode : public AccumulatingNode {
 public:
  explicit PoolNode(NodeSetup setup)
      : AccumulatingNode(std::move(setup)),
        axes_(window_axes(op(), attributes(), operands().inputs, operands().outputs[0])),
        channels_(input().shape()[3]),
        max_run_(std::min(divide_up<int64_t>(2048, channels_), axes_[1].output)) {}

 private:
  // One thread's working memory.
  struct Scratch {
    Buffer totals;
    Buffer gathered;
    std::map<int64_t, RescaleKernel> dividers;
  };

  std::optional<int64_t> accumulate(const Accumulator& accumulator, const Tensor& values, Tensor& results,
                                    ThreadPool& threads) override {
    const WindowAxis& height = axes_[0];
    const WindowAxis& width = axes_[1];
    const std::vector<Run> runs = runs_along(width, max_run_);
    const size_t size = element_size(accumulator.type());
    const int64_t rows = values.shape()[0] * height.output;
    const size_t grain = kThreadGrain / ((values.size() + results.size()) / rows);
    return any_overflow(threads, rows, grain, [&](int64_t begin, int64_t end) -> std::optional<int64_t> {
      Scratch scratch{Buffer::allocate(max_run_ * channels_ * size),
                      Buffer::allocate(max_run_ * channels_ * size)};
      for (int64_t row = begin; row < end; ++row) {
        const Run vertical = run_at(height, row % height.output);
        const int64_t top =
            row / height.output * height.input + height.source(vertical.first_output, vertical.first_tap);
        for (const Run& run : runs) {
          const int64_t offset = (row * width.output + run.first_output) * channels_;
          const std::byte* corner =
              values.data() +
              (top * width.input + width.source(run.first_output, run.first_tap)) * channels_ * size;
          if (const auto at = add_window(accumulator, corner, vertical.taps, run, scratch))
            return offset + *at;
          finish(scratch, results.mutable_data() + offset * element_size(results.type()),
                 run.outputs * channels_, vertical.taps * run.taps);
        }
      }
      return std::nullopt;
    });
  }

  std::optional<int64_t> add_window(const Accumulator& accumulator, const std::byte* corner, int64_t rows,
                                    const Run& run, const Scratch& scratch) const {
    const WindowAxis& width = axes_[1];
    const size_t size = element_size(accumulator.type());
    accumulator.start(scratch.totals.data(), run.outputs * channels_);
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < run.taps; ++x) {
        const std::byte* tap = corner + (y * width.input + x) * channels_ * size;
        if (run.outputs > 1 && width.stride > 1) {
          CopyAxis axes[] = {{run.outputs, width.stride * channels_, channels_}, {channels_, 1, 1}};
          strided_copy(tap, scratch.gathered.data(), size, axes);
          tap = scratch.gathered.data();
        }
        if (const auto at = accumulator.add_row(scratch.totals.data(), tap, run.outputs * channels_))
          return at;
      }
    }
    return std::nullopt;
  }

  // An average divides in the accumulator's type, and padding does not count.
  void finish(Scratch& scratch, std::byte* results, int64_t size, int64_t count) const {
    const DType type = output().type();
    const std::byte* totals = scratch.totals.data();
    if (op() == Op::max_pool2d) {
      std::memcpy(results, totals, size * element_size(computed_type(type)));
    } else if (is_float(type)) {
      const bool in_fp16 = type != DType::fp64 && attributes().acc_type == DType::fp16;
      ElementKernel(in_fp16 ? ElementOp::average_fp16 : ElementOp::average, computed_type(type),
                    computed_type(type), target(), {.count = static_cast<double>(count)})
          .run({totals}, results, size);
    } else {
      auto divider = scratch.dividers.find(count);
      if (divider == scratch.dividers.end()) {
        RescaleParams params{.output = type,
                             .output_zp = zero_point(2),
                             .clip = range_of(type),
                             .scales = {reciprocal_scale(static_cast<uint32_t>(count))}};
        divider = scratch.dividers.try_emplace(count, std::move(params), target()).first;
      }
      // No sum of `count` inputs is too large for this scale.
      static_cast<void>(divider->second.run(totals, results, 0, size));
    }
  }

  std::vector<WindowAxis> axes_;
  int64_t channels_;
  int64_t max_run_;
};

}  // namespace

NodePtr make_pool(NodeSetup setup) { return std::make_unique<PoolNode>(std::move(setup)); }

}  // namespace tosakit
