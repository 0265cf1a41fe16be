#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/strided_copy.h"
#include "kernels/resize.h"
#include "reference_model/ops/followers.h"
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

// An input row, spread out to the length of an output row: what lies to the left and right of each output.
struct SpreadRow {
  int64_t row = -1;
  Buffer left;
  Buffer right;
  Buffer weighed;  // For integers.
};

class ResizeNode : public GraphNode {
 public:
  explicit ResizeNode(NodeSetup setup)
      : GraphNode(std::move(setup)), rows_(samples_along(0)), columns_(samples_along(1)) {}

  void eval() override {
    if (attributes().mode == ResizeMode::nearest) return copy_nearest();
    const Tensor values = widened_input();
    Tensor results = Tensor::uninitialized(computed_type(output().type()), output().shape());
    if (target() == Target::literal) {
      interpolate_literally(values, results);
    } else {
      interpolate_rows(values, results, nullptr);
    }
    output().share(converted(results, output().type(), target()));
  }

  bool absorb(GraphNode& follower) override {
    return !is_float(output().type()) && followers_.absorb(*this, follower);
  }

  bool eval_fused() override {
    const RescaleKernel rescale = followers_.rescale_kernel();
    followers_.output().allocate();
    return interpolate_rows(input(), followers_.output(), &rescale);
  }

 private:
  void interpolate_literally(const Tensor& values, Tensor& results) const {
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
  }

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

  [[nodiscard]] size_t row_length() const { return columns_.size() * input().shape()[3]; }

  // Output rows and input rows are numbered through all the batches.
  void for_rows(FunctionRef<void(size_t, size_t)> task) const {
    pool().for_ranges(input().shape()[0] * rows_.size(), kThreadGrain / row_length(), task);
  }
  [[nodiscard]] int64_t input_row(size_t row, int64_t y) const {
    return static_cast<int64_t>(row / rows_.size()) * input().shape()[1] + y;
  }

  template <class Part>
  [[nodiscard]] auto of_columns(const Part& part) const {
    std::vector<std::decay_t<std::invoke_result_t<Part, Sample>>> parts(columns_.size());
    std::ranges::transform(columns_, parts.begin(), part);
    return parts;
  }

  static void spread(const Tensor& values, int64_t row, std::span<const int64_t> columns, std::byte* target) {
    const size_t pixel_size = values.shape()[3] * element_size(values.type());
    gather_lines(values.data() + row * values.shape()[2] * pixel_size, columns, pixel_size, target);
  }

  void copy_nearest() const {
    const auto nearest = [](const Sample& sample) {
      return sample.nearer_after ? sample.after : sample.before;
    };
    const Shape columns = of_columns(nearest);
    const size_t row_size = row_length() * element_size(input().type());
    output().allocate();
    for_rows([&](size_t begin, size_t end) {
      int64_t last = -1;
      for (size_t row = begin; row < end; ++row) {
        std::byte* target = output().mutable_data() + row * row_size;
        const int64_t source = input_row(row, nearest(rows_[row % rows_.size()]));
        if (std::exchange(last, source) == source) {
          std::memcpy(target, target - row_size, row_size);
        } else {
          spread(input(), source, columns, target);
        }
      }
    });
  }

  // One for each element of an output row.
  [[nodiscard]] Buffer column_weights(double Sample::*side, DType type) const {
    const Tensor weights = Tensor::of(type, {std::ssize(columns_)}, of_columns(side));
    Buffer repeated = Buffer::allocate(row_length() * element_size(type));
    CopyAxis axes[] = {{weights.size(), 1, input().shape()[3]}, {input().shape()[3], 0, 1}};
    strided_copy(weights.data(), repeated.data(), element_size(type), axes);
    return repeated;
  }

  // False if the RESCALE that was given breaks a rule.
  bool interpolate_rows(const Tensor& values, Tensor& results, const RescaleKernel* rescale) const {
    const ResizeLoops loops = find_resize_loops(target(), input().type());
    const Shape sources[] = {of_columns(&Sample::before), of_columns(&Sample::after)};
    const Buffer weights[] = {column_weights(&Sample::before_weight, loops.weight_type),
                              column_weights(&Sample::after_weight, loops.weight_type)};
    const size_t length = row_length();
    const auto row_of = [&](DType type) { return Buffer::allocate(length * element_size(type)); };
    std::atomic<bool> sound = true;
    for_rows([&](size_t begin, size_t end) {
      std::array<SpreadRow, 2> held;  // Neighbouring rows each have their own.
      const auto sides_of = [&](int64_t row) {
        SpreadRow& slot = held[row % 2];
        if (!slot.left) slot = {-1, row_of(values.type()), row_of(values.type()), row_of(DType::int32)};
        if (std::exchange(slot.row, row) != row) {
          spread(values, row, sources[0], slot.left.data());
          spread(values, row, sources[1], slot.right.data());
          if (loops.weigh != nullptr)
            loops.weigh(slot.left.data(), slot.right.data(), weights[0].data(), weights[1].data(),
                        slot.weighed.data(), length);
        }
        return std::pair((loops.weigh != nullptr ? slot.weighed : slot.left).data(), slot.right.data());
      };
      const Buffer unscaled = rescale != nullptr ? row_of(output().type()) : Buffer();
      for (size_t row = begin; row < end; ++row) {
        const Sample& y = rows_[row % rows_.size()];
        const auto upper = sides_of(input_row(row, y.before));
        const auto lower = sides_of(input_row(row, y.after));
        std::byte* target = results.mutable_data() + row * length * element_size(results.type());
        loops.blend({upper.first, upper.second, lower.first, lower.second}, {y.before_weight, y.after_weight},
                    weights[0].data(), weights[1].data(), unscaled ? unscaled.data() : target, length);
        if (rescale != nullptr && rescale->run(unscaled.data(), target, row * length, length)) sound = false;
      }
    });
    return sound;
  }

  // Computes in `Out`. As in Arm's model, each whole term and each sum is rounded to `Step`.
  template <class In, class Out, class Step = Out>
  void interpolate(const Tensor& values, Tensor& results) const {
    const int64_t channels = values.shape()[3];
    const auto step = [](Out value) { return static_cast<Out>(round_to<Step>(value)); };
    Out* result = results.mutable_data<Out>();
    for (size_t row = 0; row < values.shape()[0] * rows_.size(); ++row) {
      const Sample& y = rows_[row % rows_.size()];
      const auto pixel = [&](int64_t at_y, int64_t at_x) {
        return values.data<In>() + (input_row(row, at_y) * values.shape()[2] + at_x) * channels;
      };
      for (const Sample& x : columns_) {
        const In* corners[] = {pixel(y.before, x.before), pixel(y.before, x.after), pixel(y.after, x.before),
                               pixel(y.after, x.after)};
        const Out y_weights[] = {static_cast<Out>(y.before_weight), static_cast<Out>(y.after_weight)};
        const Out x_weights[] = {static_cast<Out>(x.before_weight), static_cast<Out>(x.after_weight)};
        for (int64_t c = 0; c < channels; ++c) {
          const auto term = [&](int i) { return step(corners[i][c] * y_weights[i / 2] * x_weights[i % 2]); };
          *result++ = canonical(step(step(step(term(0) + term(1)) + term(2)) + term(3)));
        }
      }
    }
  }

  std::vector<Sample> rows_;
  std::vector<Sample> columns_;
  Followers followers_;
};

}  // namespace

NodePtr make_resize(NodeSetup setup) { return std::make_unique<ResizeNode>(std::move(setup)); }

}  // namespace tosakit
