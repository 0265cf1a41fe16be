#include <algorithm>
#include <numeric>

#include "npu/simulator/output_stage.h"
#include "npu/simulator/units.h"

namespace tosakit::npu {
namespace {

// The inputs that one output reads along an axis.
struct Span {
  int64_t begin;
  int64_t end;
};

Span window(const KernelAxis& axis, int64_t output, int64_t inputs) {
  const int64_t begin = output * axis.stride - axis.pad_before;
  return {std::max<int64_t>(begin, 0), std::min(begin + axis.span, inputs)};
}

// Ties go away from zero.
int64_t divide_rounding(int64_t sum, int64_t count) { return (sum + (sum < 0 ? -count : count) / 2) / count; }

class Pooling {
 public:
  Pooling(const Machine& machine, const Step& step)
      : machine_(machine),
        op_(std::get<KernelOp>(step.operation)),
        input_{op_.y.inputs(op_.size.height), op_.x.inputs(op_.size.width), op_.ifm_size().depth},
        maximum_(op_.function == Function::max_pool),
        bound_(reach_of(op_.ifm) * (maximum_ ? 1 : op_.macs() / op_.size.volume())),
        ifm_(machine.gather(op_.ifm, op_.ifm_size())),
        stage_(machine, step, op_.ofm_scale, bound_) {}

  void run() const {
    const int64_t row_work = op_.macs() / op_.size.height;
    machine_.pool.for_ranges(op_.size.height, kThreadGrain / row_work + 1, [&](size_t begin, size_t end) {
      Scratch scratch{std::vector<int32_t>(input_.width * input_.depth),
                      std::vector<int64_t>(input_.width * input_.depth),
                      std::vector<int64_t>(op_.size.width * op_.size.depth)};
      for (auto y = static_cast<int64_t>(begin); y < static_cast<int64_t>(end); ++y) pool_row(y, scratch);
    });
  }

 private:
  struct Scratch {
    std::vector<int32_t> row;
    std::vector<int64_t> columns;  // What the window's rows come to, for each input column and channel.
    std::vector<int64_t> results;
  };

  // One row of the upscaled IFM, less the zero point.
  void read_row(int64_t y, std::vector<int32_t>& row) const {
    const Extent stored = op_.ifm_size();
    const int64_t depth = input_.depth;
    const int64_t count = stored.width * depth;
    const bool upscales = op_.upscale != Upscale::none;
    machine_.loops.widen(op_.ifm.type, op_.ifm.zero_point,
                         ifm_.data() + (upscales ? y / 2 : y) * count * op_.ifm.type.size, row.data(), count);
    for (int64_t x = input_.width - 1; upscales && x >= 0; --x) {
      if (op_.upscale == Upscale::zeros && (x | y) % 2 != 0) {
        std::fill_n(&row[x * depth], depth, 0);
      } else if (x > 0) {
        std::copy_n(&row[x / 2 * depth], depth, &row[x * depth]);
      }
    }
  }

  void pool_row(int64_t y, Scratch& scratch) const {
    const Span rows = window(op_.y, y, input_.height);
    if (op_.y.span == 1 && op_.x == KernelAxis() && !op_.sums_depth()) {
      read_row(rows.begin, scratch.row);
      return stage_.write(scratch.row.data(), y * op_.size.width, op_.size.width);
    }
    std::ranges::fill(scratch.columns, maximum_ ? INT64_MIN : 0);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      read_row(row, scratch.row);
      machine_.loops.pool(maximum_, scratch.row.data(), scratch.columns.data(), scratch.row.size());
    }
    const int64_t depth = input_.depth;
    for (int64_t x = 0; x < op_.size.width; ++x) {
      const Span span = window(op_.x, x, input_.width);
      const int64_t* first = scratch.columns.data() + span.begin * depth;
      const int64_t* last = scratch.columns.data() + span.end * depth;
      int64_t* results = scratch.results.data() + x * op_.size.depth;
      if (op_.sums_depth()) {
        *results = std::accumulate(first, last, int64_t{0});
        continue;
      }
      std::copy_n(first, depth, results);
      for (const int64_t* next = first + depth; next < last; next += depth) {
        for (int64_t c = 0; c < depth; ++c)
          results[c] = maximum_ ? std::max(results[c], next[c]) : results[c] + next[c];
      }
      const int64_t taps = (rows.end - rows.begin) * (span.end - span.begin);
      for (int64_t c = 0; op_.divides() && c < depth; ++c) results[c] = divide_rounding(results[c], taps);
    }
    if (!accumulators_hold(op_, bound_)) check_accumulators(op_, scratch.results);
    stage_.write(scratch.results.data(), y * op_.size.width, op_.size.width);
  }

  const Machine& machine_;
  const KernelOp& op_;
  Extent input_;  // After upscaling.
  bool maximum_;
  int64_t bound_;
  Buffer ifm_;
  OutputStage stage_;
};

}  // namespace

void run_pooling(const Machine& machine, const Step& step) { Pooling(machine, step).run(); }

}  // namespace tosakit::npu
