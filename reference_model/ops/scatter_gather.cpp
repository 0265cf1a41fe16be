#include <cstring>

#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

class ScatterGatherNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    const Tensor& indices = input(1);
    const int64_t rows = input().shape()[1];
    const int64_t width = indices.shape()[1];
    const size_t row_bytes = input().shape()[2] * element_size(input().type());
    const bool scatters = op() == Op::scatter;
    output().allocate();
    if (scatters) std::memcpy(output().mutable_data(), input().data(), input().byte_size());
    std::vector<bool> written(scatters ? input().shape()[0] * rows : 0);

    for (int64_t position = 0; position < indices.size(); ++position) {
      const int32_t index = indices.data<int32_t>()[position];
      if (index < 0 || index >= rows)
        violate_at(Rule::index_out_of_range, indices, position,
                   text("the index is {}, and K is {}", index, rows));
      const int64_t row = position / width * rows + index;
      if (!scatters) {
        std::memcpy(output().mutable_data() + position * row_bytes, input().data() + row * row_bytes,
                    row_bytes);
        continue;
      }
      if (written[row])
        violate_at(Rule::scatter_repeated_index, indices, position, text("the index is {} again", index));
      written[row] = true;
      std::memcpy(output().mutable_data() + row * row_bytes, input(2).data() + position * row_bytes,
                  row_bytes);
    }
  }
};

}  // namespace

NodePtr make_scatter_gather(NodeSetup setup) { return std::make_unique<ScatterGatherNode>(std::move(setup)); }

}  // namespace tosakit
