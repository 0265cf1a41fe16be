// The operators that only move elements. Each is a list of strided copies, or shares its input's elements.
#include "core/strided_copy.h"
#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

struct Copy {
  size_t input;
  std::vector<CopyAxis> axes;
  int64_t source_offset = 0;
  int64_t target_offset = 0;
};

class SharingNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  void eval() override {
    for (size_t i = 0; i < operands().outputs.size(); ++i) output(i).share(input(i));
  }
};

class CopyingNode : public GraphNode {
 public:
  using GraphNode::GraphNode;

  // The copies are worked out only once the output is known to fit in memory, and its offsets in 64 bits.
  void eval() override {
    output().allocate();
    const auto size = static_cast<int64_t>(element_size(output().type()));
    for (Copy& copy : copies()) {
      strided_copy(input(copy.input).data() + copy.source_offset * size,
                   output().mutable_data() + copy.target_offset * size, size, copy.axes);
    }
  }

 private:
  // A box of the given size, from the corner of an input to the corner of the output.
  [[nodiscard]] Copy box(size_t index, const Shape& size) const {
    const Shape source = dense_strides(input(index).shape());
    const Shape target = dense_strides(output().shape());
    Copy copy{index};
    for (size_t axis = 0; axis < size.size(); ++axis)
      copy.axes.push_back({size[axis], source[axis], target[axis]});
    return copy;
  }

  [[nodiscard]] std::vector<Copy> copies() const {
    switch (op()) {
      case Op::concat: return concat();
      case Op::pad: return pad();
      case Op::reverse: return {reverse()};
      case Op::slice: return {slice()};
      case Op::tile: return {tile()};
      default: return {transpose()};
    }
  }

  [[nodiscard]] std::vector<Copy> concat() const {
    std::vector<Copy> parts;
    int64_t offset = 0;
    for (size_t i = 0; i < operands().inputs.size(); ++i) {
      Copy& part = parts.emplace_back(box(i, input(i).shape()));
      part.target_offset = offset;
      offset += part.axes[attributes().axis].count * part.axes[attributes().axis].target_step;
    }
    return parts;
  }

  // Each axis fills its two borders, within what the axes before it have left.
  [[nodiscard]] std::vector<Copy> pad() const {
    Copy inside = box(0, input().shape());
    Copy rest{2, inside.axes};
    for (size_t axis = 0; axis < rest.axes.size(); ++axis)
      rest.axes[axis] = {output().shape()[axis], 0, rest.axes[axis].target_step};
    std::vector<Copy> parts;
    for (int64_t axis = 0; axis < input().rank(); ++axis) {
      const auto [length, unused, step] = inside.axes[axis];
      const int64_t before = input(1).integer_at(2 * axis);
      for (const auto& [first, count] :
           {std::pair(int64_t{0}, before), std::pair(before + length, input(1).integer_at(2 * axis + 1))}) {
        if (count == 0) continue;
        Copy& border = parts.emplace_back(rest);
        border.axes[axis].count = count;
        border.target_offset += first * step;
      }
      rest.axes[axis].count = length;
      rest.target_offset += before * step;
    }
    inside.target_offset = rest.target_offset;
    parts.push_back(std::move(inside));
    return parts;
  }

  [[nodiscard]] Copy reverse() const {
    Copy copy = box(0, input().shape());
    CopyAxis& axis = copy.axes[attributes().axis];
    copy.source_offset = (axis.count - 1) * axis.source_step;
    axis.source_step = -axis.source_step;
    return copy;
  }

  [[nodiscard]] Copy slice() const {
    Copy copy = box(0, output().shape());
    for (int64_t axis = 0; axis < input().rank(); ++axis)
      copy.source_offset += input(1).integer_at(axis) * copy.axes[axis].source_step;
    return copy;
  }

  [[nodiscard]] Copy tile() const {
    Copy copy{0};
    int64_t position = 0;
    for (const CopyAxis& axis : box(0, input().shape()).axes) {
      copy.axes.push_back({input(1).integer_at(position++), 0, axis.count * axis.target_step});
      copy.axes.push_back(axis);
    }
    return copy;
  }

  [[nodiscard]] Copy transpose() const {
    const Shape source = dense_strides(input().shape());
    Copy copy = box(0, output().shape());
    for (size_t axis = 0; axis < source.size(); ++axis)
      copy.axes[axis].source_step = source[attributes().perms[axis]];
    return copy;
  }
};

}  // namespace

NodePtr make_data_layout(NodeSetup setup) {
  const bool moves = declaration(setup.op.op).family == Family::data_layout && setup.op.op != Op::reshape &&
                     setup.op.op != Op::reshape_block_scaled;
  if (moves) return std::make_unique<CopyingNode>(std::move(setup));
  return std::make_unique<SharingNode>(std::move(setup));
}

}  // namespace tosakit
