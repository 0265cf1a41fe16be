#include <algorithm>
#include <cstring>

#include "reference_model/ops/nodes.h"

namespace tosakit {
namespace {

// Where an output position falls between two input positions, and the weight of each.
struct Sample {
  int64_t before;
  int64_t after;
  double before_weight;
  double after_weight;
  bool nearer_after;
};

double rounded_to(DType type, double value) { return Tensor::of(type, {}, {value}).real_at(0); }

class ResizeNode : public GraphNode {
 public:
  explicit ResizeNode(NodeSetup setup)
      : GraphNode(std::move(setup)), rows_(samples_along(0)), columns_(samples_along(1)) {}

  void eval() override {
    if (attributes().mode == ResizeMode::nearest) return copy_nearest();
    const Tensor values = widened_input();
    Tensor results = Tensor::uninitialized(computed_type(output().type()), output().shape());
    switch (input().type()) {
      case DType::int8: interpolate<int8_t, int32_t>(values, results); break;
      case DType::int16: interpolate<int16_t, int64_t>(values, results); break;
      case DType::fp16: interpolate<float, float, Half>(values, results); break;
      case DType::bf16: interpolate<float, float, BFloat16>(values, results); break;
      case DType::fp8e4m3:
      case DType::fp8e5m2:
      case DType::fp32: interpolate<float, float>(values, results); break;
      default: interpolate<double, double>(values, results);
    }
    output().share(converted(results, output().type(), target()));
  }

 private:
  [[nodiscard]] std::vector<Sample> samples_along(int64_t axis) const {
    const int64_t numerator = input(1).integer_at(2 * axis);
    const int64_t denominator = input(1).integer_at(2 * axis + 1);
    const DType type = setup().context.stored_type(setup().row.types[2]);  // resize_t
    std::vector<Sample> samples;
    for (int64_t position = 0; position < output().shape()[axis + 1]; ++position) {
      const int64_t scaled = position * denominator + input(2).integer_at(axis);
      const int64_t before = divide_floor(scaled, numerator);
      auto unit = static_cast<double>(numerator);
      auto fraction = static_cast<double>(scaled - before * numerator);
      if (is_float(type)) {
        fraction = rounded_to(type, rounded_to(type, fraction) / rounded_to(type, unit));
        unit = 1;
      }
      samples.push_back({std::max<int64_t>(before, 0), std::min(before + 1, input().shape()[axis + 1] - 1),
                         unit - fraction, fraction, 2 * fraction >= unit});
    }
    return samples;
  }

  // Calls `task(row, column, source, offset)` for each output pixel. `source(y, x)` is an input pixel's
  // offset.
  template <class Task>
  void for_each_pixel(const Task& task) const {
    const Shape& in = input().shape();
    const size_t grain = kThreadGrain / (columns_.size() * in[3]);
    pool().for_ranges(in[0] * rows_.size(), grain, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        const auto batch = static_cast<int64_t>(row / rows_.size());
        const auto source = [&](int64_t y, int64_t x) { return ((batch * in[1] + y) * in[2] + x) * in[3]; };
        auto offset = static_cast<int64_t>(row * columns_.size()) * in[3];
        for (const Sample& column : columns_) {
          task(rows_[row % rows_.size()], column, source, offset);
          offset += in[3];
        }
      }
    });
  }

  void copy_nearest() const {
    const size_t size = element_size(input().type());
    const size_t pixel_bytes = size * input().shape()[3];
    const auto nearest = [](const Sample& sample) {
      return sample.nearer_after ? sample.after : sample.before;
    };
    output().allocate();
    for_each_pixel([&](const Sample& y, const Sample& x, const auto& source, int64_t offset) {
      std::memcpy(output().mutable_data() + offset * size,
                  input().data() + source(nearest(y), nearest(x)) * size, pixel_bytes);
    });
  }

  // Computes in `Out`. As in Arm's model, each whole term and each sum is rounded to `Step`.
  template <class In, class Out, class Step = Out>
  void interpolate(const Tensor& values, Tensor& results) const {
    const int64_t channels = values.shape()[3];
    const auto step = [](Out value) { return static_cast<Out>(round_to<Step>(value)); };
    for_each_pixel([&](const Sample& y, const Sample& x, const auto& source, int64_t offset) {
      const In* corners[] = {
          values.data<In>() + source(y.before, x.before), values.data<In>() + source(y.before, x.after),
          values.data<In>() + source(y.after, x.before), values.data<In>() + source(y.after, x.after)};
      const Out y_weights[] = {static_cast<Out>(y.before_weight), static_cast<Out>(y.after_weight)};
      const Out x_weights[] = {static_cast<Out>(x.before_weight), static_cast<Out>(x.after_weight)};
      Out* pixel = results.mutable_data<Out>() + offset;
      for (int64_t c = 0; c < channels; ++c) {
        const auto term = [&](int i) { return step(corners[i][c] * y_weights[i / 2] * x_weights[i % 2]); };
        pixel[c] = canonical(step(step(step(term(0) + term(1)) + term(2)) + term(3)));
      }
    });
  }

  std::vector<Sample> rows_;
  std::vector<Sample> columns_;
};

}  // namespace

NodePtr make_resize(NodeSetup setup) { return std::make_unique<ResizeNode>(std::move(setup)); }

}  // namespace tosakit
