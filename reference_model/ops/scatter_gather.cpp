#include <algorithm>
#include <cstring>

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
  static constexpr int64_t kPiece = 512;

  void move_rows(const Tensor& values, Tensor& results) const {
    const Tensor& indices = input(operands().outputs.size());
    const int64_t rows = values.shape()[1];
    const int64_t width = indices.shape()[1];
    const size_t row_bytes = values.shape()[2] * element_size(values.type());
    const bool scatters = op() == Op::scatter;
    const int64_t run = scatters ? 1 : results.shape()[1] / width;  // The rows for each index.
    results.allocate();
    if (scatters) std::memcpy(results.mutable_data(), values.data(), values.byte_size());
    std::vector<bool> written(scatters ? rows : 0);

    Shape piece(std::min(kPiece, width));
    for (int64_t position = 0; position < indices.size();) {
      const std::span chosen = std::span(piece).first(std::min(kPiece, width - position % width));
      const size_t batch_start = position / width * rows * row_bytes;
      if (position % width == 0) written.assign(written.size(), false);
      const std::span sound = chosen.first(read_indices(indices, position, rows - run, chosen));
      if (!scatters && run == 1) {
        gather_lines(values.data() + batch_start, sound, row_bytes,
                     results.mutable_data() + position * row_bytes);
        position += std::ssize(sound);
      }
      for (size_t i = 0; (scatters || run > 1) && i < sound.size(); ++i, ++position) {
        const size_t row = batch_start + sound[i] * row_bytes;
        if (!scatters) {
          std::memcpy(results.mutable_data() + position * run * row_bytes, values.data() + row,
                      run * row_bytes);
          continue;
        }
        if (written[sound[i]])
          violate_at(Rule::scatter_repeated_index, indices, position,
                     text("the index is {} again", sound[i]));
        written[sound[i]] = true;
        std::memcpy(results.mutable_data() + row, input(2).data() + position * row_bytes, row_bytes);
      }
      if (sound.size() == chosen.size()) continue;
      violate_at(Rule::index_out_of_range, indices, position,
                 text("the index is {}{}, and K is {}", chosen[sound.size()],
                      run > 1 ? text(" for {} rows", run) : "", rows));
    }
  }

  // Gives how many come before the first that is outside 0 to `last`.
  static size_t read_indices(const Tensor& indices, int64_t first, int64_t last, std::span<int64_t> piece) {
    const auto read = [&](const auto* given) {
      size_t count = 0;
      for (; count < piece.size(); ++count) {
        const int64_t index = piece[count] = given[count];
        if (index < 0 || index > last) break;
      }
      return count;
    };
    return indices.type() == DType::int64 ? read(indices.data<int64_t>() + first)
                                          : read(indices.data<int32_t>() + first);
  }
};

}  // namespace

NodePtr make_scatter_gather(NodeSetup setup) { return std::make_unique<ScatterGatherNode>(std::move(setup)); }

}  // namespace tosakit
