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
    const Tensor values = widened_input();
    Tensor indices = Tensor::uninitialized(DType::int32, output().shape());
    visit_storage(values.type(), [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        find_maxima(values.data<T>(), indices.mutable_data<int32_t>(), {values.shape(), attributes().axis},
                    attributes().nan_mode == NanMode::ignore, op() == Op::argmin);
      }
    });
    output().share(converted(indices, output().type(), target()));
  }
};

}  // namespace

NodePtr make_argmax(NodeSetup setup) { return std::make_unique<ArgmaxNode>(std::move(setup)); }

}  // namespace tosakit
