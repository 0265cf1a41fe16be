#include <cstring>

#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

class ScatterGatherNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  // Scales that are a tensor of their own are gathered as their values are.
  void eval() override {
    for (size_t i = 0; i < operands().outputs.size(); ++i) move_rows(input(i), output(i));
  }

 private:
  void move_rows(const Tensor& values, Tensor& results) const {
    const Tensor& indices = input(operands().outputs.size());
    const int64_t rows = values.shape()[1];
    const int64_t width = indices.shape()[1];
    const size_t row_bytes = values.shape()[2] * element_size(values.type());
    const bool scatters = op() == Op::scatter;
    const int64_t run = scatters ? 1 : results.shape()[1] / width;  // The rows for each index.
    results.allocate();
    if (scatters) std::memcpy(results.mutable_data(), values.data(), values.byte_size());
    std::vector<bool> written(scatters ? values.shape()[0] * rows : 0);

    const bool is_wide = indices.type() == DType::int64;
    for (int64_t position = 0; position < indices.size(); ++position) {
      const int64_t index = is_wide ? indices.data<int64_t>()[position] : indices.data<int32_t>()[position];
      if (index < 0 || index > rows - run) {
        violate_at(
            Rule::index_out_of_range, indices, position,
            text("the index is {}{}, and K is {}", index, run > 1 ? text(" for {} rows", run) : "", rows));
      }
      const int64_t row = position / width * rows + index;
      if (!scatters) {
        std::memcpy(results.mutable_data() + position * run * row_bytes, values.data() + row * row_bytes,
                    run * row_bytes);
        continue;
      }
      if (written[row])
        violate_at(Rule::scatter_repeated_index, indices, position, text("the index is {} again", index));
      written[row] = true;
      std::memcpy(results.mutable_data() + row * row_bytes, input(2).data() + position * row_bytes,
                  row_bytes);
    }
  }
};

}  // namespace

NodePtr make_scatter_gather(NodeSetup setup) { return std::make_unique<ScatterGatherNode>(std::move(setup)); }

}  // namespace tosakit
