#include "npu/compiler/program.h"

#include <algorithm>
#include <cstring>

#include "core/verdict.h"

namespace tosakit::npu {

bool Program::keeps_ports_apart(const Layer& layer) const {
  const Storage& source = storages[layer.ifm.storage];
  const Storage& target = storages[layer.ofm.storage];
  return source.role == Storage::Role::input && target.role == Storage::Role::output &&
         source.bytes() == target.bytes() && layer.is_copy() && layer.ifm.is_dense();
}

View Program::add_storage(Storage::Role role, std::string name, ElementType type, Shape shape) {
  constexpr int64_t kLargestTensor = int64_t{1} << 30;
  if (element_count(shape) > kLargestTensor / type.size)
    fail("a tensor of shape {} is over 1 GiB", to_string(shape));
  storages.push_back({role, std::move(name), shape, type.size});
  Shape strides = dense_strides(shape);
  return {
      .storage = storages.size() - 1, .type = type, .shape = std::move(shape), .strides = std::move(strides)};
}

View Program::add_constant(std::span<const int64_t> values, ElementType type, Shape shape) {
  View view = add_storage(Storage::Role::constant, "constant", type, std::move(shape));
  const Buffer& data = storages.back().data = Buffer::allocate(values.size() * type.size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(data.data() + i * type.size, &values[i], type.size);
  return view;
}

void expect_few_pieces(int64_t count) {
  if (count > kMostPieces) fail("it would take over {} operations of the NPU", kMostPieces);
}

void transpose(KernelOp& op) {
  std::swap(op.size.height, op.size.width);
  std::swap(op.y, op.x);
  std::swap(op.broadcast[0], op.broadcast[1]);
  for (FeatureMap* map : {&op.ifm, &op.ifm2, &op.ofm}) {
    if (map->layout != Layout::nhwc) continue;
    std::swap(map->stride_y, map->stride_x);
    std::swap(map->height0, map->width0);
    map->height1 = map->height0;
  }
}

Interval crop(KernelAxis& axis, int64_t length, Interval outputs) {
  const int64_t begin = outputs.first * axis.stride - axis.pad_before;
  const int64_t end = begin + (outputs.count - 1) * axis.stride + axis.span;
  axis.pad_before = std::max<int64_t>(-begin, 0);
  axis.pad_after = std::max<int64_t>(end - length, 0);
  return {begin + axis.pad_before, axis.inputs(outputs.count)};
}

}  // namespace tosakit::npu
