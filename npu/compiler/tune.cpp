#include "npu/compiler/tune.h"

#include <algorithm>

#include "npu/compiler/allocate.h"

namespace tosakit::npu {
namespace {

// The MACs take this many input channels at a time.
constexpr int64_t kLanes = 8;

using Layers = std::vector<Layer>;

// The output unit takes elements faster from the elementwise unit than from pooling.
std::optional<Layer> as_elementwise(Layer layer) {
  KernelOp& op = layer.op;
  const bool keeps_size = layer.ifm.type.size == layer.ofm.type.size;
  if (!layer.is_conversion() || !layer.records.empty() || layer.ifm.type.size == 4 ||
      (op.activation != Activation::clamp && (op.activation != Activation::table || !keeps_size)) ||
      (layer.ofm.type.size == 4 && op.ofm_scale.multiplier != 1)) {
    return {};
  }
  op.uses_scalar = true;
  op.ifm2.type = layer.ifm.type;
  if (op.ofm_scale.is_unit() && layer.ifm.type == layer.ofm.type) {
    op.function = Function::max;
    op.global_scale = false;
    op.ofm_scale = {};
    op.ifm2.zero_point = layer.ifm.zero_point;
    op.scalar = static_cast<int32_t>(layer.ifm.type.range().min);
  } else {
    op.function = Function::mul;
    op.scalar = 1;
  }
  return layer;
}

// A pointwise layer with few channels can take each row as a few pixels with many.
std::optional<Layer> with_wide_pixels(Layer layer) {
  const Extent size = layer.op.size;
  if (!layer.is_pointwise() || !layer.records.empty() || size.depth >= kLanes || size.width == 1) return {};
  const int64_t row = size.width * size.depth;
  const int64_t depth = row % kBrickDepth == 0 ? kBrickDepth : row;
  if (depth > kLongestAxis) return {};
  const Shape shape{size.height, size.width, size.depth};
  for (View* view : {&layer.ifm, layer.ifm2 ? &*layer.ifm2 : nullptr, &layer.ofm}) {
    if (view == nullptr) continue;
    if (view->shape != shape || view->strides[1] != size.depth || !view->has_dense_channels()) return {};
    view->shape = {size.height, row / depth, depth};
    view->strides = {view->strides[0], depth, 1};
  }
  layer.op.size = {size.height, row / depth, depth};
  return layer;
}

void regroup(View& view, int64_t width, int64_t depth, int64_t step) {
  view.shape = {view.shape[0], width, depth};
  view.strides = {view.strides[0], step, 1};
}

// Takes `outputs` neighbouring pixels of a convolution's output as one, and the inputs that it strides over
// for them as one too.
std::optional<Layer> with_joined_pixels(const Layer& layer, int64_t outputs) {
  const KernelOp& op = layer.op;
  const int64_t inputs = outputs * op.x.stride;
  const int64_t depth = op.ifm_depth;
  const int64_t channels = op.size.depth;
  if (inputs == 1 || inputs * depth > 2 * kLanes || layer.ifm.shape[1] % inputs != 0 ||
      op.size.width % outputs != 0 || (outputs > 1 && layer.ofm.strides[1] != channels))
    return {};
  Layer joined = layer;
  KernelAxis& x = joined.op.x;
  x = {.pad_before = divide_up(op.x.pad_before, inputs)};
  // Where the first output's first tap lies in the new kernel.
  const int64_t start = x.pad_before * inputs - op.x.pad_before;
  x.span = divide_up(start + (outputs - 1) * op.x.stride + op.x.span, inputs);
  x.pad_after = op.size.width / outputs - 1 + x.span - x.pad_before - layer.ifm.shape[1] / inputs;
  if (x.pad_after < 0) return {};
  joined.op.size = {op.size.height, op.size.width / outputs, outputs * channels};
  joined.op.ifm_depth = inputs * depth;
  regroup(joined.ifm, layer.ifm.shape[1] / inputs, inputs * depth, inputs * depth);
  regroup(joined.ofm, op.size.width / outputs, outputs * channels, outputs * layer.ofm.strides[1]);

  const int64_t rows = channels * op.y.taps();
  std::vector<int16_t> weights(outputs * rows * x.span * inputs * depth);
  for (int64_t output = 0; output < outputs; ++output) {
    if (output > 0) joined.records.insert(joined.records.end(), layer.records.begin(), layer.records.end());
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(&(*layer.weights)[row * op.x.span * depth], op.x.span * depth,
                  &weights[((output * rows + row) * x.span * inputs + start + output * op.x.stride) * depth]);
    }
  }
  joined.weights = std::make_shared<const std::vector<int16_t>>(std::move(weights));
  return joined;
}

// Copies some columns of `source` to a padded image. With `is_border`, each becomes the zero point.
Layer padding_copy(const Layer& reader, View source, View target, int64_t first, bool is_border) {
  const int64_t row = source.shape[1] * source.shape[2];
  target.offset += first * target.shape[2];
  regroup(source, 1, row, row);
  regroup(target, 1, row, row);
  const IntegerRange clip =
      is_border ? IntegerRange{source.zero_point, source.zero_point} : source.type.range();
  return *as_elementwise({.op = {.function = Function::average_pool,
                                 .size = {source.shape[0], 1, row},
                                 .global_scale = true,
                                 .rounding = Rounding::natural,
                                 .activation_min = static_cast<int32_t>(clip.min),
                                 .activation_max = static_cast<int32_t>(clip.max)},
                          .ifm = source,
                          .ofm = target,
                          .origin = reader.origin});
}

// The pixels under a row of a convolution's kernel lie side by side, so they can be read as one pixel's
// channels. Padding cannot be left to the hardware then, so it goes into a copy: the next new storage.
Layers with_width_in_channels(Layer layer, size_t storage) {
  const KernelAxis x = std::exchange(layer.op.x, {});
  const View image = layer.ifm;
  const int64_t depth = layer.op.ifm_depth;
  const int64_t width = x.pad_before + image.shape[1] + x.pad_after;
  if (x.span == 1 || x.span * depth > 4 * kLanes || std::max(x.pad_before, x.pad_after) > image.shape[1] ||
      width * depth > kLongestAxis)
    return {};
  Layers layers;
  if (width > image.shape[1]) {
    layer.ifm = {
        storage, image.type, image.zero_point, 0, {image.shape[0], width, depth}, {width * depth, depth, 1}};
    for (const Interval border : {Interval{0, x.pad_before}, Interval{width - x.pad_after, x.pad_after}}) {
      View some = image;
      some.slice(1, 0, border.count);
      if (border.count > 0) layers.push_back(padding_copy(layer, some, layer.ifm, border.first, true));
    }
    layers.push_back(padding_copy(layer, image, layer.ifm, x.pad_before, false));
  }
  layer.op.ifm_depth = x.span * depth;
  regroup(layer.ifm, layer.op.size.width, x.span * depth, x.stride * depth);
  layers.push_back(std::move(layer));
  return layers;
}

void lay_sideways(Layer& layer) {
  layer.is_sideways = true;
  transpose(layer.op);
  for (View* view : {&layer.ifm, layer.ifm2 ? &*layer.ifm2 : nullptr, &layer.ofm}) {
    if (view != nullptr) view->permute({1, 0, 2});
  }
}

class Tuner {
 public:
  Tuner(const Program& program, CostModel& costs)
      : source_(program), costs_(costs), uses_(find_uses(program, *costs.hardware().accelerator)) {}

  Program run(bool is_compact) {
    Program tuned{source_.storages, {}, source_.inputs, source_.outputs};
    for (const Layer& layer : source_.layers) {
      Layers best{layer};
      // A change has to be worth the layouts that it may rule out.
      double least = 0;
      for (Layers& other : alternatives(layer, is_compact, tuned.storages.size())) {
        if (least == 0) least = 0.9 * cost_of(best);
        if (const double cost = cost_of(other); cost < least) {
          least = cost;
          best = std::move(other);
        }
      }
      if (best.size() > 1) {
        const View& padded = best.back().ifm;
        tuned.add_storage(Storage::Role::temporary, layer.origin, padded.type,
                          {padded.shape[0], padded.strides[0]});
      }
      if (is_compact && best.size() == 1 && is_one_long_row(best[0])) lay_sideways(best[0]);
      std::ranges::move(best, std::back_inserter(tuned.layers));
    }
    return tuned;
  }

 private:
  double cost_of(const Layers& layers) {
    const auto home = [&](const View& view) {
      const Hardware& hardware = costs_.hardware();
      if (view.storage >= uses_.size()) return Home{Layout::nhwc, hardware.fastest_region()};
      const Storage::Role role = source_.storages[view.storage].role;
      const std::optional<Extent>& image = uses_[view.storage].image;
      const bool has_bricks = image && image->depth % kBrickDepth == 0 && view.shape[2] <= image->depth;
      return Home{has_bricks ? Layout::nhcwb16 : Layout::nhwc,
                  role == Storage::Role::temporary ? hardware.fastest_region() : kScratchRegion};
    };
    double total = 0;
    for (const Layer& layer : layers) {
      LayerCost& cost = costs_.of(layer);
      const BlockChoice& choice =
          cost.blocks(layer.op.size.height, {home(layer.ifm), Home(), home(layer.ofm)}, true)[0];
      const int64_t bytes = layer.weights ? cost.parameter_bytes(choice.part_kernel) : 0;
      total += choice.cycles + costs_.copy_cycles(bytes) + costs_.price_of(2 * (bytes + kSliceBytes));
    }
    return total;
  }

  // As in a convolution over time. A row of a taller image is not one.
  [[nodiscard]] bool is_one_long_row(const Layer& layer) const {
    constexpr int64_t kShortestRow = 16;
    const auto is_row = [&](const View* view) {
      const std::optional<Extent>& image = uses_[view->storage].image;
      return view->shape[0] == 1 && (!image || image->height == 1);
    };
    return layer.op.size.width >= kShortestRow && layer.op.y == KernelAxis() && is_row(&layer.ofm) &&
           std::ranges::all_of(layer.inputs(), is_row);
  }

  // What a pointwise layer writes can be whole at no cost, in the place of what it reads.
  [[nodiscard]] bool is_whole_anyway(const View& view) const {
    return std::ranges::all_of(uses_[view.storage].writers,
                               [&](size_t writer) { return source_.layers[writer].is_pointwise(); });
  }

  [[nodiscard]] std::vector<Layers> alternatives(const Layer& layer, bool is_compact,
                                                 size_t new_storage) const {
    std::vector<Layers> all;
    const auto add = [&](std::optional<Layer> other) {
      if (other) all.push_back({std::move(*other)});
    };
    if (layer.is_pointwise() && !source_.keeps_ports_apart(layer)) {
      add(as_elementwise(layer));
      if (const std::optional<Layer> wide = with_wide_pixels(layer)) {
        add(wide);
        add(as_elementwise(*wide));
      }
    }
    const KernelOp& op = layer.op;
    if (op.function != Function::conv || op.ifm_depth > kLanes / 2 || op.x.dilation > 1 ||
        layer.ifm.strides[1] != op.ifm_depth || (is_compact && !is_whole_anyway(layer.ifm)))
      return all;
    for (int64_t outputs = 1; outputs <= (is_compact ? 1 : kLanes); ++outputs)
      add(with_joined_pixels(layer, outputs));
    Layers folded = with_width_in_channels(layer, new_storage);
    if (!folded.empty() && (!is_compact || folded.size() == 1 || 4 * layer.ifm.size() <= layer.ofm.size()))
      all.push_back(std::move(folded));
    return all;
  }

  const Program& source_;
  CostModel& costs_;
  std::vector<StorageUse> uses_;
};

// An output that is a copy of a stretch of a temporary can be that stretch.
void embed_outputs(Program& program, const Ports& ports) {
  if (ports.are_separate) return;
  std::vector<int> users(program.storages.size());
  for (const Layer& layer : program.layers) {
    ++users[layer.ofm.storage];
    for (const View* input : layer.inputs()) ++users[input->storage];
  }

  Layers kept;
  for (Layer& layer : program.layers) {
    Storage& host = program.storages[layer.ifm.storage];
    Storage& output = program.storages[layer.ofm.storage];
    const int64_t offset = layer.ifm.offset * layer.ifm.type.size;
    if (layer.is_copy() && output.role == Storage::Role::output && users[layer.ofm.storage] == 1 &&
        host.role == Storage::Role::temporary && layer.ifm.is_dense() && layer.ofm.is_dense() &&
        layer.ofm.size() * layer.ofm.type.size == output.bytes() && offset % kAreaAlignment == 0 &&
        host.bytes() <= 2 * output.bytes()) {
      host.role = Storage::Role::output;
      output.host = {layer.ifm.storage, offset};
    } else {
      kept.push_back(std::move(layer));
    }
  }
  program.layers = std::move(kept);
}

}  // namespace

std::array<Program, 2> tune(const Program& program, CostModel& costs, const Ports& ports) {
  Program embedded = program;
  reorder(embedded, *costs.hardware().accelerator);
  embed_outputs(embedded, ports);
  Tuner tuner(embedded, costs);
  return {tuner.run(false), tuner.run(true)};
}

}  // namespace tosakit::npu
