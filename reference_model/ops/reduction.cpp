#include <algorithm>

#include "reference_model/ops/accumulator.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

class ReductionNode : public AccumulatingNode {
 public:
  using AccumulatingNode::AccumulatingNode;

 private:
  std::optional<int64_t> accumulate(const Accumulator& accumulator, const Tensor& values,
                                    Tensor& results) override {
    constexpr int64_t kMaxWidth = 2048;  // Totals stay in the first-level cache.
    const AxisSplit split(values.shape(), attributes().axis);
    const size_t size = element_size(accumulator.type());
    const int64_t strips = divide_up(split.inner, kMaxWidth);
    const size_t grain = kThreadGrain / (split.length * std::min(split.inner, kMaxWidth));
    accumulator.start(results.mutable_data(), results.size());
    return first_overflow(
        split.outer * strips, grain, [&](int64_t begin, int64_t end) -> std::optional<int64_t> {
          for (int64_t strip = begin; strip < end; ++strip) {
            const int64_t left = strip % strips * kMaxWidth;
            const int64_t offset = strip / strips * split.inner + left;
            std::byte* totals = results.mutable_data() + offset * size;
            const std::byte* row =
                values.data() + (strip / strips * split.length * split.inner + left) * size;
            if (split.inner == 1) {
              if (!accumulator.add_all(totals, row, split.length)) return offset;
              continue;
            }
            for (int64_t i = 0; i < split.length; ++i, row += split.inner * size) {
              if (const auto at = accumulator.add_row(totals, row, std::min(kMaxWidth, split.inner - left)))
                return offset + *at;
            }
          }
          return std::nullopt;
        });
  }
};

}  // namespace

NodePtr make_reduction(NodeSetup setup) { return std::make_unique<ReductionNode>(std::move(setup)); }

}  // namespace tosakit
