#include <algorithm>

#include "core/strided_copy.h"
#include "kernels/argmax.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

// The first of equal values wins, and so does the first NaN unless NaNs are ignored.
template <class T>
bool replaces(T value, T best, bool ignore_nan, bool least) {
  return (least ? value < best : value > best) ||
         (ignore_nan ? best != best && value == value : value != value && best == best);
}

template <class T>
void find_maxima(const T* values, int32_t* indices, const AxisSplit& split, bool ignore_nan, bool least) {
  std::vector<T> best;
  for (int64_t outer = 0; outer < split.outer; ++outer, indices += split.inner) {
    best.assign(values, values + split.inner);
    std::fill_n(indices, split.inner, 0);
    for (int32_t index = 0; index < split.length; ++index, values += split.inner) {
      for (int64_t i = 0; i < split.inner; ++i) {
        if (!replaces(values[i], best[i], ignore_nan, least)) continue;
        best[i] = values[i];
        indices[i] = index;
      }
    }
  }
}

class ArgmaxNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    const AxisSplit split(input().shape(), attributes().axis);
    Tensor indices = Tensor::uninitialized(DType::int32, output().shape());
    // With few outputs, there is nothing to fill a vector with.
    if (target() != Target::literal && indices.size() >= kFewColumns) {
      pool().for_ranges(split.outer, kThreadGrain / (split.length * split.inner),
                        [&](size_t begin, size_t end) {
                          find_by_columns(split, static_cast<int64_t>(begin), static_cast<int64_t>(end),
                                          indices.mutable_data<int32_t>());
                        });
    } else {
      const Tensor values = widened_input();
      visit_storage(values.type(), [&]<class T>(T) {
        if constexpr (std::is_arithmetic_v<T>)
          find_maxima(values.data<T>(), indices.mutable_data<int32_t>(), split, ignores_nan(),
                      op() == Op::argmin);
      });
    }
    output().share(converted(indices, output().type(), target()));
  }

 private:
  static constexpr int64_t kFewColumns = 16;

  [[nodiscard]] bool ignores_nan() const { return attributes().nan_mode == NanMode::ignore; }

  // Where few outputs lie side by side, the inputs of a group of outer positions are brought together first.
  void find_by_columns(const AxisSplit& split, int64_t begin, int64_t end, int32_t* indices) const {
    const auto [unused, length, inner] = split;
    const auto size = static_cast<int64_t>(element_size(input().type()));
    const int64_t fitting = std::max<int64_t>((16 << 10) / (length * inner * size) / 32, 1) * 32;
    const int64_t most = inner < kFewColumns ? std::min(fitting, end - begin) : 1;
    const Buffer gathered = most > 1 ? Buffer::allocate(most * length * inner * size) : Buffer();
    for (int64_t outer = begin; outer < end; outer += most) {
      const int64_t group = std::min(most, end - outer);
      const std::byte* values = input().data() + outer * length * inner * size;
      if (gathered) {
        CopyAxis axes[] = {{length, inner, group * inner}, {group, length * inner, inner}, {inner, 1, 1}};
        strided_copy(values, gathered.data(), size, axes);
        values = gathered.data();
      }
      const auto columns = static_cast<size_t>(group * inner);
      find_column_maxima(target(), {input().type(), ignores_nan(), op() == Op::argmin, values, columns,
                                    static_cast<int32_t>(length), columns, indices + outer * inner});
    }
  }
};

}  // namespace

NodePtr make_argmax(NodeSetup setup) { return std::make_unique<ArgmaxNode>(std::move(setup)); }

}  // namespace tosakit
