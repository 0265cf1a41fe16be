#include "npu/isa/operation.h"

#include <algorithm>

#include "core/shape.h"

namespace tosakit::npu {
namespace {

// Narrows `first` and `count` from outputs to the stored inputs that they read.
void to_inputs(const KernelAxis& axis, int64_t outputs, Upscale upscale, int64_t& first, int64_t& count) {
  const int64_t factor = upscale == Upscale::none ? 1 : 2;
  const int64_t limit = std::max<int64_t>(axis.inputs(outputs), 0);
  const int64_t begin = std::clamp<int64_t>(first * axis.stride - axis.pad_before, 0, limit);
  const int64_t end =
      std::clamp((first + count - 1) * axis.stride - axis.pad_before + axis.span, begin, limit);
  first = begin / factor;
  count = end == begin ? 0 : divide_up(end, factor) - first;
}

}  // namespace

IntegerRange ElementType::range() const {
  return range_of(size == 1 ? DType::int8 : size == 2 ? DType::int16 : DType::int32, !is_signed);
}

FeatureMap FeatureMap::dense(int region, int64_t base, ElementType type, Layout layout, const Extent& size) {
  const bool bricks = layout == Layout::nhcwb16;
  return {.region = region,
          .type = type,
          .layout = layout,
          .base = {base},
          .width0 = size.width,
          .height0 = size.height,
          .height1 = size.height,
          .stride_x = (bricks ? kBrickDepth : size.depth) * type.size,
          .stride_y = size.width * round_up(size.depth, bricks ? kBrickDepth : 1) * type.size,
          .stride_c = (bricks ? kBrickDepth * size.width : 1) * type.size};
}

ElementType KernelOp::clip_type() const {
  switch (clip_range) {
    case ClipRange::uint8: return {1, false};
    case ClipRange::int8: return {1, true};
    case ClipRange::int16: return {2, true};
    default: return activation == Activation::table && ofm.type.size == 4 ? ElementType{2, true} : ofm.type;
  }
}

int64_t KernelOp::macs() const {
  return is_elementwise() ? 0 : size.volume() * y.taps() * x.taps() * (sums_depth() ? ifm_depth : 1);
}

Box KernelOp::ifm_box(const Box& output) const {
  Box box = output;
  to_inputs(y, size.height, upscale, box.first.height, box.size.height);
  to_inputs(x, size.width, upscale, box.first.width, box.size.width);
  if (sums_depth()) {
    box.first.depth = 0;
    box.size.depth = ifm_depth;
  }
  return box;
}

Box KernelOp::ifm2_box(Box output) const {
  constexpr std::array kAxes{&Extent::height, &Extent::width, &Extent::depth};
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (!broadcast[axis]) continue;
    output.first.*kAxes[axis] = 0;
    output.size.*kAxes[axis] = 1;
  }
  return output;
}

Extent KernelOp::block_counts() const {
  return {divide_up(size.height, block.height), divide_up(size.width, block.width),
          divide_up(size.depth, block.depth)};
}

Box KernelOp::block_box(int64_t index) const {
  const Extent counts = block_counts();
  const Extent first{index / counts.depth / counts.width * block.height,
                     index / counts.depth % counts.width * block.width, index % counts.depth * block.depth};
  return {first,
          {std::min(block.height, size.height - first.height),
           std::min(block.width, size.width - first.width), std::min(block.depth, size.depth - first.depth)}};
}

ByteRange DmaOp::run(const Side& side, int64_t index) const {
  const int64_t plane = side.axes > 2 ? index / rows : 0;
  const int64_t gaps = side.axes > 1 ? index * row_gap + plane * plane_gap : 0;
  return {side.address + index * length + gaps, length};
}

}  // namespace tosakit::npu
