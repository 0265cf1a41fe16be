#include <algorithm>
#include <numeric>

#include "npu/simulator/output_stage.h"
#include "npu/simulator/units.h"

namespace tosakit::npu {
namespace {

struct Span {
  int64_t begin;
  int64_t end;
};

// The inputs that one output reads along an axis.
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
        stored_(op_.ifm_size()),
        input_{op_.y.inputs(op_.size.height), op_.x.inputs(op_.size.width), stored_.depth},
        maximum_(op_.function == Function::max_pool),
        bound_(reach_of(op_.ifm) * (maximum_ ? 1 : op_.macs() / op_.size.volume())),
        ifm_(machine.gather(op_.ifm, stored_)),
        stage_(machine, step, op_.ofm_scale, bound_) {}

  void run() const {
    const int64_t row_work = op_.macs() / op_.size.height;
    const bool in_words = machine_.target != Target::literal && bound_ <= INT32_MAX;
    const bool copies = op_.y.span == 1 && op_.x == KernelAxis() && !op_.sums_depth();
    machine_.pool.for_ranges(op_.size.height, kThreadGrain / row_work + 1, [&](size_t begin, size_t end) {
      const Span rows{static_cast<int64_t>(begin), static_cast<int64_t>(end)};
      if (copies) return copy_rows(rows);
      if (in_words && op_.y == KernelAxis() && op_.upscale == Upscale::none) return pool_within_rows(rows);
      in_words ? pool_rows<int32_t>(rows) : pool_rows<int64_t>(rows);
    });
  }

 private:
  // One row of the upscaled IFM, less the zero point.
  void read_row(int64_t y, int32_t* row) const {
    const int64_t depth = input_.depth;
    const int64_t count = stored_.width * depth;
    const bool upscales = op_.upscale != Upscale::none;
    machine_.loops.widen(op_.ifm.type, op_.ifm.zero_point,
                         ifm_.data() + (upscales ? y / 2 : y) * count * op_.ifm.type.size, row, count);
    for (int64_t x = input_.width - 1; upscales && x >= 0; --x) {
      if (op_.upscale == Upscale::zeros && (x | y) % 2 != 0) {
        std::fill_n(row + x * depth, depth, 0);
      } else if (x > 0) {
        std::copy_n(row + x / 2 * depth, depth, row + x * depth);
      }
    }
  }

  // `compute(y, values)` fills one row of the OFM. Short rows go to the output stage together.
  template <class Value, class Compute>
  void write_rows(const Span& rows, const Compute& compute) const {
    const int64_t row_size = op_.size.width * op_.size.depth;
    const int64_t batch = std::clamp<int64_t>(kBatch / row_size, 1, rows.end - rows.begin);
    std::vector<Value> values(batch * row_size);
    for (int64_t y = rows.begin; y < rows.end; y += batch) {
      const int64_t count = std::min(batch, rows.end - y);
      for (int64_t i = 0; i < count; ++i) compute(y + i, values.data() + i * row_size);
      stage_.write(values.data(), y * op_.size.width, count * op_.size.width);
    }
  }

  void copy_rows(const Span& rows) const {
    write_rows<int32_t>(rows, [&](int64_t y, int32_t* values) { read_row(y * op_.y.stride, values); });
  }

  // Each window lies in one row, and the rows may be short, so several are read at once.
  void pool_within_rows(const Span& rows) const {
    const int64_t length = input_.width * input_.depth;
    const int64_t batch = std::clamp<int64_t>(kBatch / length, 1, rows.end - rows.begin);
    std::vector<int32_t> values(batch * length);
    Span held{rows.begin, rows.begin};
    write_rows<int32_t>(rows, [&](int64_t y, int32_t* results) {
      if (y == held.end) {
        held = {y, std::min(y + batch, rows.end)};
        machine_.loops.widen(op_.ifm.type, op_.ifm.zero_point, ifm_.data() + y * length * op_.ifm.type.size,
                             values.data(), (held.end - y) * length);
      }
      for (int64_t x = 0; x < op_.size.width; ++x)
        pool_columns(values.data() + (y - held.begin) * length, window(op_.x, x, input_.width), 1,
                     results + x * op_.size.depth);
    });
  }

  template <class Total>
  void pool_rows(const Span& rows) const {
    constexpr bool kInWords = sizeof(Total) == sizeof(int32_t);
    std::vector<int32_t> row(input_.width * input_.depth);
    std::vector<Total> columns(row.size());  // What the window's rows come to, for each column and channel.
    write_rows<Total>(rows, [&](int64_t y, Total* results) {
      const Span span = window(op_.y, y, input_.height);
      if constexpr (kInWords) {
        read_row(span.begin, columns.data());
      } else {
        std::ranges::fill(columns, maximum_ ? INT64_MIN : 0);
      }
      for (int64_t source = span.begin + (kInWords ? 1 : 0); source < span.end; ++source) {
        read_row(source, row.data());
        if constexpr (kInWords) {
          machine_.loops.pool_words(maximum_, row.data(), columns.data(), row.size());
        } else {
          machine_.loops.pool(maximum_, row.data(), columns.data(), row.size());
        }
      }
      for (int64_t x = 0; x < op_.size.width; ++x)
        pool_columns(columns.data(), window(op_.x, x, input_.width), span.end - span.begin,
                     results + x * op_.size.depth);
      if constexpr (!kInWords) {
        if (!accumulators_hold(op_, bound_))
          check_accumulators(op_, {results, results + op_.size.width * op_.size.depth});
      }
    });
  }

  template <class Total>
  void pool_columns(const Total* columns, const Span& span, int64_t rows, Total* results) const {
    const int64_t depth = input_.depth;
    const Total* first = columns + span.begin * depth;
    const Total* last = columns + span.end * depth;
    if (op_.size.depth == 1) {
      if constexpr (sizeof(Total) == sizeof(int32_t)) {
        *results = machine_.loops.fold_words(maximum_, first, last - first);
      } else {
        *results = maximum_ ? *std::max_element(first, last) : std::accumulate(first, last, Total{0});
      }
    } else {
      std::copy_n(first, depth, results);
      for (const Total* next = first + depth; next < last; next += depth) {
        for (int64_t c = 0; c < depth; ++c)
          results[c] = maximum_ ? std::max(results[c], next[c]) : results[c] + next[c];
      }
    }
    if (!op_.divides()) return;
    for (int64_t c = 0; c < depth; ++c)
      results[c] = static_cast<Total>(divide_rounding(results[c], rows * (span.end - span.begin)));
  }

  const Machine& machine_;
  const KernelOp& op_;
  Extent stored_;
  Extent input_;  // After upscaling.
  bool maximum_;
  int64_t bound_;
  Buffer ifm_;
  OutputStage stage_;
};

}  // namespace

void run_pooling(const Machine& machine, const Step& step) { Pooling(machine, step).run(); }

}  // namespace tosakit::npu
