#pragma once

#include "kernels/rescale.h"
#include "reference_model/graph_node.h"

// What OpFactory chooses from: one function for each file in this folder.
namespace tosakit {

NodePtr make_argmax(NodeSetup setup);
NodePtr make_control_flow(NodeSetup setup);
NodePtr make_custom(NodeSetup setup);
NodePtr make_data_layout(NodeSetup setup);
NodePtr make_dot_product(NodeSetup setup);
NodePtr make_elementwise(NodeSetup setup);
NodePtr make_error_bound(NodeSetup setup);
NodePtr make_fft(NodeSetup setup);
NodePtr make_pool(NodeSetup setup);
NodePtr make_reduction(NodeSetup setup);
NodePtr make_rescale(NodeSetup setup);
NodePtr make_resize(NodeSetup setup);
NodePtr make_scatter_gather(NodeSetup setup);

// Whether make_error_bound() serves the operator.
bool has_error_bound(Op op);

RescaleParams rescale_params(const GraphNode& rescale);
ElementParams clamp_params(const GraphNode& clamp);

// A tensor seen as [outer][length][inner], about one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int32_t axis)
      : outer(element_count(std::span(shape).first(axis))),
        length(shape[axis]),
        inner(element_count(std::span(shape).subspan(axis + 1))) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// One of the equal parts of a tensor, flattened.
inline Tensor part_of(const Tensor& tensor, int64_t part, int64_t parts) {
  const size_t size = tensor.byte_size() / parts;
  return {tensor.type(), {tensor.size() / parts}, tensor.buffer().slice(part * size, size)};
}

// The strides with which an input is read along the axes of a broadcast output.
inline Shape broadcast_strides(const Shape& shape) {
  Shape strides = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
  return strides;
}

// The offset of the input element that a broadcast output's element reads.
inline int64_t broadcast_source(const Shape& input, const Shape& output, int64_t offset) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t axis = output.size(); axis-- > 0; offset /= output[axis], stride *= input[axis]) {
    source += offset % output[axis] % input[axis] * stride;
  }
  return source;
}

}  // namespace tosakit
