#include <array>
#include <cstring>
#include <utility>

#include "core/strided_copy.h"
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
    std::array<int64_t, 256> gathered;  // NOLINT(*-member-init)
    size_t waiting = 0;
    std::byte* target = results.mutable_data();
    const auto flush = [&] {
      gather_lines(values.data(), std::span(gathered).first(waiting), row_bytes, target);
      target += std::exchange(waiting, 0) * row_bytes;
    };
    for (int64_t position = 0, first_row = 0, batch_end = width; position < indices.size(); ++position) {
      if (position == batch_end) first_row += rows, batch_end += width;
      const int64_t index = is_wide ? indices.data<int64_t>()[position] : indices.data<int32_t>()[position];
      if (index < 0 || index > rows - run) {
        violate_at(
            Rule::index_out_of_range, indices, position,
            text("the index is {}{}, and K is {}", index, run > 1 ? text(" for {} rows", run) : "", rows));
      }
      const int64_t row = first_row + index;
      for (int64_t next = row; !scatters && next < row + run; ++next) {
        gathered[waiting++] = next;
        if (waiting == gathered.size()) flush();
      }
      if (!scatters) continue;
      if (written[row])
        violate_at(Rule::scatter_repeated_index, indices, position, text("the index is {} again", index));
      written[row] = true;
      std::memcpy(results.mutable_data() + row * row_bytes, input(2).data() + position * row_bytes,
                  row_bytes);
    }
    flush();
  }
};

}  // namespace

NodePtr make_scatter_gather(NodeSetup setup) { return std::make_unique<ScatterGatherNode>(std::move(setup)); }

}  // namespace tosakit
