#include <algorithm>
#include <cstring>

#include "core/verdict.h"
#include "npu/compiler/program.h"

namespace tosakit::npu {
namespace {

std::vector<View*> views_of(Layer& layer) {
  std::vector<View*> views{&layer.ofm, &layer.ifm};
  if (layer.ifm2) views.push_back(&*layer.ifm2);
  return views;
}

int64_t distinct_elements(const View& view) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < view.rank(); ++axis) count *= view.strides[axis] == 0 ? 1 : view.shape[axis];
  return count;
}

// The IFM can repeat along rows and columns by its strides, but only IFM2 along channels.
bool suits_channels(const Layer& layer, int64_t axis) {
  if (layer.ofm.strides[axis] != 1) return false;
  const int64_t first = layer.ifm.strides[axis];
  const int64_t second = layer.ifm2 ? layer.ifm2->strides[axis] : 1;
  return (first == 1 && (second == 0 || second == 1)) || (first == 0 && layer.ifm2 && second == 1);
}

// Orders the axes of a pointwise layer: those to loop over, then height, width and depth.
void arrange_axes(Layer& layer) {
  const std::vector<View*> views = views_of(layer);
  const Shape& shape = layer.ofm.shape;
  const auto insert_axis = [&](int64_t axis) {
    for (View* view : views) {
      view->shape.insert(view->shape.begin() + axis, 1);
      view->strides.insert(view->strides.begin() + axis, 1);
    }
  };
  const auto has_channels = [&] { return !shape.empty() && suits_channels(layer, std::ssize(shape) - 1); };
  // An image keeps its shape, so that its neighbours can share its layout and stripes.
  const bool is_image =
      shape.size() == 4 && shape[0] == 1 && (shape[3] > 1 || !layer.ifm.is_dense()) && has_channels();
  if (is_image) return;
  merge_axes(views, layer.records.empty() ? 0 : 1);
  if (!has_channels() && layer.records.empty()) insert_axis(std::ssize(shape));
  while (shape.size() < 3) insert_axis(0);
  Shape order(shape.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) order[axis] = axis;
  if (order.size() > 3)
    std::ranges::stable_sort(order.begin(), order.end() - 1, {}, [&](int64_t axis) { return shape[axis]; });
  for (View* view : views) view->permute(order);
}

class Flattener {
 public:
  explicit Flattener(Program& program) : program_(program) {}

  void add(Layer layer) {
    if (layer.ofm.type == kWideSum)
      fail("its sums can need over 32 bits, which the NPU cannot store unscaled");
    if (layer.ifm.type == kWideSum) fail("the NPU cannot read int48");
    if (layer.is_conversion() && layer.ifm.type.size == 4) return add_as_products(layer);
    if (layer.is_pointwise()) arrange_axes(layer);
    const Shape loops(layer.ofm.shape.begin(), layer.ofm.shape.end() - 3);
    expect_few_pieces(element_count(loops));
    for (int64_t turn = 0; turn < element_count(loops); ++turn) {
      const Shape index = index_at(loops, turn);
      Layer part = layer;
      for (View* view : views_of(part)) {
        for (int64_t axis = 0; axis < std::ssize(loops); ++axis) view->slice(axis, index[axis], 1);
        view->shape.erase(view->shape.begin(), view->shape.end() - 3);
        view->strides.erase(view->strides.begin(), view->strides.end() - 3);
      }
      add_in_tiles(std::move(part));
    }
  }

 private:
  // Pooling takes no 32-bit input. MUL takes a multiplier for each channel, but one shift for all.
  void add_as_products(const Layer& layer) {
    const int64_t channels = std::max<int64_t>(std::ssize(layer.records), 1);
    const auto scale_of = [&](int64_t channel) {
      return layer.records.empty() ? layer.op.ofm_scale : layer.records[channel].scale;
    };
    for (int64_t first = 0; first < channels;) {
      const int shift = scale_of(first).shift;
      Shape multipliers;
      for (int64_t c = first; c < channels && scale_of(c).shift == shift; ++c)
        multipliers.push_back(scale_of(c).multiplier);
      Layer part = layer;
      part.records = {};
      if (channels > 1) {
        for (View* view : views_of(part)) view->slice(view->rank() - 1, first, std::ssize(multipliers));
      }
      part.ifm2 =
          program_.add_constant(multipliers, kInt32, channels > 1 ? Shape{std::ssize(multipliers)} : Shape{});
      part.ifm2->broadcast(part.ofm.shape);
      part.op.function = Function::mul;
      part.op.global_scale = true;
      part.op.ofm_scale = {1, shift};
      add(std::move(part));
      first += std::ssize(multipliers);
    }
  }

  void add_in_tiles(Layer layer) {
    const Shape shape = layer.ofm.shape;
    const Shape reach{layer.ifm.shape[0], layer.ifm.shape[1],
                      layer.op.sums_depth() ? shape[2] : layer.ifm.shape[2]};
    for (int64_t axis = 0; axis < 3; ++axis) {
      if (std::max(shape[axis], reach[axis]) <= kLongestAxis) continue;
      if (shape[axis] == 1 || (axis == 2 && !layer.records.empty()))
        fail("an axis is longer than {}", kLongestAxis);
      const int64_t half = shape[axis] / 2;
      for (const Interval outputs : {Interval{0, half}, Interval{half, shape[axis] - half}}) {
        Layer part = layer;
        KernelAxis channels;
        const Interval inputs = crop(axis == 0   ? part.op.y
                                     : axis == 1 ? part.op.x
                                                 : channels,
                                     reach[axis], outputs);
        for (View* view : views_of(part)) {
          const Interval taken = view == &part.ofm ? outputs : inputs;
          view->slice(axis, taken.first, taken.count);
        }
        add_in_tiles(std::move(part));
      }
      return;
    }
    if (layer.ifm.shape[2] > kLongestAxis) fail("it sums over more than {} channels", kLongestAxis);
    if (layer.ifm2) place_second_operand(layer);
    layer.op.size = {shape[0], shape[1], shape[2]};
    if (layer.op.sums_depth()) layer.op.ifm_depth = layer.ifm.shape[2];
    program_.layers.push_back(std::move(layer));
  }

  void place_second_operand(Layer& layer) const {
    KernelOp& op = layer.op;
    View& second = *layer.ifm2;
    op.swap_operands =
        !layer.ifm.has_dense_channels() ||
        (second.has_dense_channels() && distinct_elements(layer.ifm) < distinct_elements(second));
    if (op.swap_operands) std::swap(layer.ifm, second);
    for (int64_t axis = 0; axis < 3; ++axis) {
      op.broadcast[axis] = second.shape[axis] > 1 && second.strides[axis] == 0;
      if (op.broadcast[axis]) second.shape[axis] = 1;
    }
    op.ifm2.type = second.type;
    op.ifm2.zero_point = second.zero_point;
    const Buffer& data = program_.storages[second.storage].data;
    if (!data || second.size() > 1 || second.type.size == 4) return;
    std::memcpy(&op.scalar, data.data() + second.offset * second.type.size, second.type.size);
    if (op.scalar > second.type.range().max) op.scalar -= 1 << 8 * second.type.size;
    op.uses_scalar = true;
    op.broadcast = {};
    layer.ifm2.reset();
  }

  Program& program_;
};

}  // namespace

void flatten(Program& program) {
  Flattener flattener(program);
  for (Layer& layer : std::exchange(program.layers, {})) flattener.add(std::move(layer));
}

}  // namespace tosakit::npu
