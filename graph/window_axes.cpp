#include "graph/window_axes.h"

#include <algorithm>

namespace tosakit {

Attributes window_from_operands(Op op, Attributes attributes, std::span<const Operand> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].type != DType::shape) continue;
    const std::string_view name = declaration(op).input(i)->name;
    Ints& list = name == "kernel"   ? attributes.kernel
                 : name == "stride" ? attributes.stride
                 : name == "pad"    ? attributes.pad
                                    : attributes.dilation;
    list.clear();
    for (const int64_t value : inputs[i].tensor->integers()) {
      if (value > INT32_MAX)
        violate(name == "stride" ? Rule::max_stride : Rule::max_kernel, "{} has {}", name, value);
      list.push_back(static_cast<int32_t>(std::max<int64_t>(value, INT32_MIN)));
    }
  }
  return attributes;
}

std::vector<WindowAxis> window_axes(Op op, const Attributes& attributes, std::span<const Operand> inputs,
                                    const Operand& output) {
  if (inputs.back().type == DType::shape && edition_of(op) == Edition::v1_1) {
    const bool is_pool = op != Op::conv2d_block_scaled;
    const Operand operands[] = {inputs[0], inputs[is_pool ? 0 : 2]};
    return window_axes(is_pool ? Op::max_pool2d : Op::conv2d, window_from_operands(op, {}, inputs), operands,
                       output);
  }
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
