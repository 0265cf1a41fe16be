#include "graph/window_axes.h"

namespace tosakit {

std::vector<WindowAxis> window_axes(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                                    const Operand& output) {
  const bool is_pool = op == Op::avg_pool2d || op == Op::max_pool2d;
  const bool transposed = op == Op::transpose_conv2d;
  const size_t first_kernel_axis = op == Op::depthwise_conv2d ? 0 : 1;
  std::vector<WindowAxis> axes(attributes.stride.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {.input = inputs[0].shape()[i + 1],
               .output = output.shape()[i + 1],
               .kernel = is_pool ? attributes.kernel[i] : inputs[1].shape()[first_kernel_axis + i],
               .stride = attributes.stride[i],
               .dilation = is_pool || transposed ? 1 : attributes.dilation[i],
               .pad_before = attributes.pad[2 * i],
               .pad_after = attributes.pad[2 * i + 1],
               .transposed = transposed};
  }
  return axes;
}

}  // namespace tosakit
