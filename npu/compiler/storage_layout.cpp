#include "npu/compiler/storage_layout.h"

namespace tosakit::npu {
namespace {

Extent position_in(const Extent& size, int64_t offset) {
  return {offset / size.depth / size.width, offset / size.depth % size.width, offset % size.depth};
}

bool is_box_of_bricks(const View& view, const Extent& size) {
  const Extent first = position_in(size, view.offset);
  return first.depth % kBrickDepth == 0 && first.depth + view.shape[2] <= size.depth &&
         first.width + view.shape[1] <= size.width && view.has_dense_channels() &&
         (view.shape[1] == 1 || view.strides[1] == size.depth) &&
         (view.shape[0] == 1 || view.strides[0] == size.width * size.depth);
}

}  // namespace

int64_t StorageLayout::row_bytes(const Storage& storage) const {
  return size.width * round_up(size.depth, layout == Layout::nhwc ? 1 : kBrickDepth) * storage.element_size;
}

int64_t StorageLayout::bytes(const Storage& storage) const {
  if (layout == Layout::nhwc && rows == 0) return storage.bytes();
  return (rows > 0 ? rows : size.height) * row_bytes(storage);
}

FeatureMap StorageLayout::map(const View& view, int region, int64_t address) const {
  const Extent seen{view.shape[0], view.shape[1], view.shape[2]};
  const int64_t unit = view.type.size;
  FeatureMap map =
      FeatureMap::dense(region, address, view.type, layout, layout == Layout::nhwc ? seen : size);
  map.zero_point = view.zero_point;
  if (layout == Layout::nhwc) {
    const int64_t pitch = size.width * size.depth;
    map.base[0] += (rows > 0 ? (view.offset + phase * pitch) % (rows * pitch) : view.offset) * unit;
    if (seen.width > 1) map.stride_x = view.strides[1] * unit;
    if (seen.height > 1) map.stride_y = view.strides[0] * unit;
    return map;
  }
  const Extent first = position_in(size, view.offset);
  const int64_t top = address + first.depth / kBrickDepth * map.stride_c + first.width * map.stride_x;
  const int64_t row = rows > 0 ? (first.height + phase) % rows : first.height;
  map.base[0] = top + row * map.stride_y;
  if (rows > 0 && row + seen.height > rows) {
    map.height0 = map.height1 = rows - row;
    map.base[2] = top;
  }
  return map;
}

std::vector<StorageUse> find_uses(const Program& program, const Accelerator& accelerator) {
  std::vector<StorageUse> uses(program.storages.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    const Storage& storage = program.storages[i];
    if (storage.role != Storage::Role::temporary || storage.shape.size() < 3) continue;
    const auto last = std::span(storage.shape).last(2);
    const int64_t height = element_count(storage.shape) / element_count(last);
    if (std::max(height, last[0]) <= kLongestAxis) uses[i].image = {height, last[0], last[1]};
  }
  const auto visit = [&](const View& view, bool needs_nhwc) -> StorageUse& {
    StorageUse& use = uses[view.storage];
    if (use.image && (needs_nhwc || !is_box_of_bricks(view, *use.image))) use.image.reset();
    return use;
  };
  for (size_t i = 0; i < program.layers.size(); ++i) {
    const Layer& layer = program.layers[i];
    const bool needs_nhwc =
        layer.op.function == Function::reduce_sum && (layer.ifm.type.size == 4 || accelerator.cores > 1);
    for (const View* input : layer.inputs()) visit(*input, needs_nhwc).readers.push_back(i);
    visit(layer.ofm, false).writers.push_back(i);
  }
  return uses;
}

}  // namespace tosakit::npu
