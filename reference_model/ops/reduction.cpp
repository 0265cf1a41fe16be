#include <algorithm>

#include "core/strided_copy.h"
#include "reference_model/ops/accumulator.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

// Reduces a range of [outer][length][inner] values. Each method gives the offset of an output that overflows.
class Reducer {
 public:
  static constexpr int64_t kStrip = 2048;  // Totals that stay in the first-level cache.

  Reducer(const Accumulator& accumulator, const AxisSplit& split, const Tensor& values, Tensor& results)
      : accumulator_(accumulator),
        split_(split),
        size_(element_size(values.type())),
        values_(values.data()),
        totals_(results.mutable_data()) {}

  [[nodiscard]] int64_t strips() const { return divide_up(split_.inner, kStrip); }

  // The outputs of a strip lie side by side, and so do their inputs.
  [[nodiscard]] std::optional<int64_t> by_strips(int64_t begin, int64_t end) const {
    if (split_.inner == 1) {
      // Only a row at a time tells which one overflows, and only integers can.
      for (int64_t row = begin, rows = is_float(accumulator_.type()) ? end - begin : 1; row < end;
           row += rows) {
        if (!accumulator_.add_all(totals_ + row * size_, values_ + row * split_.length * size_, rows,
                                  split_.length))
          return row;
      }
      return std::nullopt;
    }
    for (int64_t strip = begin; strip < end; ++strip) {
      const int64_t left = strip % strips() * kStrip;
      const int64_t offset = strip / strips() * split_.inner + left;
      const std::byte* rows = values_ + (strip / strips() * split_.length * split_.inner + left) * size_;
      if (const auto at =
              add_rows(offset, rows, split_.length, split_.inner, std::min(kStrip, split_.inner - left)))
        return at;
    }
    return std::nullopt;
  }

  // Where few outputs lie side by side, the inputs of a group of outer positions are brought together first.
  [[nodiscard]] std::optional<int64_t> by_groups(int64_t begin, int64_t end) const {
    const int64_t inner = split_.inner;
    const int64_t most = std::min(512 / static_cast<int64_t>(inner * size_) / 16 * 16 + 16, end - begin);
    const int64_t piece = divide_up(split_.length, divide_up<int64_t>(split_.length, 40));
    const Buffer gathered = Buffer::allocate(most * piece * inner * size_);
    for (int64_t outer = begin; outer < end; outer += most) {
      const int64_t group = std::min(most, end - outer);
      for (int64_t first = 0; first < split_.length; first += piece) {
        const int64_t count = std::min(piece, split_.length - first);
        CopyAxis axes[] = {
            {count, inner, group * inner}, {group, split_.length * inner, inner}, {inner, 1, 1}};
        strided_copy(values_ + (outer * split_.length + first) * inner * size_, gathered.data(), size_, axes);
        if (const auto at = add_rows(outer * inner, gathered.data(), count, group * inner, group * inner))
          return at;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<int64_t> add_rows(int64_t offset, const std::byte* rows, int64_t count,
                                                int64_t step, int64_t width) const {
    for (int64_t row = 0; row < count; ++row) {
      if (const auto at = accumulator_.add_row(totals_ + offset * size_, rows + row * step * size_, width))
        return offset + *at;
    }
    return std::nullopt;
  }

  const Accumulator& accumulator_;
  AxisSplit split_;
  size_t size_;
  const std::byte* values_;
  std::byte* totals_;
};

class ReductionNode : public AccumulatingNode {
 public:
  using AccumulatingNode::AccumulatingNode;

 private:
  std::optional<int64_t> accumulate(const Accumulator& accumulator, const Tensor& values, Tensor& results,
                                    ThreadPool& threads) override {
    const AxisSplit split(values.shape(), attributes().axis);
    const Reducer reducer(accumulator, split, values, results);
    accumulator.start(results.mutable_data(), results.size());
    const bool folds_fast = split.inner == 1 && accumulator.folds_fast(split.length);
    const bool grouped = split.inner < 16 && split.outer >= 8 && !folds_fast;
    const size_t grain = kThreadGrain / (split.length * std::min(split.inner, Reducer::kStrip));
    return any_overflow(threads, split.outer * reducer.strips(), grain, [&](int64_t begin, int64_t end) {
      return grouped ? reducer.by_groups(begin, end) : reducer.by_strips(begin, end);
    });
  }
};

}  // namespace

NodePtr make_reduction(NodeSetup setup) { return std::make_unique<ReductionNode>(std::move(setup)); }

}  // namespace tosakit
