// A strided TRANSPOSE_CONV2D. Outputs that are a stride apart use the same few taps, so each such phase is a
// small convolution of its own, with no products for the gaps between inputs.
#include <algorithm>
#include <deque>
#include <functional>

#include "core/strided_copy.h"
#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

// The outputs `first`, `first` + stride, and so on, which use the taps `first_tap`, `first_tap` + stride...
struct AxisPhase {
  AxisPhase(const WindowAxis& whole, int64_t first) {
    const int64_t first_input = divide_floor(first - whole.pad_before, whole.stride);
    first_tap = first - whole.pad_before - first_input * whole.stride;
    axis = {.input = whole.input,
            .output = divide_up(whole.output - first, whole.stride),
            .kernel = divide_up(std::max<int64_t>(whole.kernel - first_tap, 0), whole.stride),
            .pad_before = -first_input,
            .transposed = true};
  }

  int64_t first_tap;
  WindowAxis axis;
};

class TransposedEngine : public DotEngine {
 public:
  TransposedEngine(const DotProblem& problem, const LaneLayout& layout, const Tensor& weight,
                   ThreadPool& pool)
      : problem_(problem), layout_(layout) {
    const auto& [depth, height, width] = problem.axes;
    for (int64_t y = 0; y < std::min(height.stride, height.output); ++y) {
      const AxisPhase rows(height, y);
      for (int64_t x = 0; rows.axis.kernel > 0 && x < std::min(width.stride, width.output); ++x) {
        if (const AxisPhase columns(width, x); columns.axis.kernel > 0)
          add_phase(y * width.output + x, rows, columns, weight, pool);
      }
    }
  }

  // Only whether these are all zero matters here.
  [[nodiscard]] Buffer padding_sums() const override {
    const size_t size = problem_.output_channels * layout_.lane_size();
    Buffer combined = zeroed(size);
    for (const Phase& phase : phases_) {
      const Buffer sums = phase.engine->padding_sums();
      std::transform(sums.data(), sums.data() + size, combined.data(), combined.data(), std::bit_or<>());
    }
    return combined;
  }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    const int64_t channels = problem_.output_channels;
    const size_t pixel_bytes = channels * layout_.lane_size();
    const Buffer sums = Buffer::allocate(problem_.pixels() * pixel_bytes);
    CopyAxis every_pixel[] = {{problem_.pixels(), 0, channels},
                              {channels, 1, 1}};  // Some have no taps at all.
    strided_copy(initial.data(), sums.data(), layout_.lane_size(), every_pixel);
    for (const Phase& phase : phases_) {
      phase.engine->run(input, initial, pool, [&](std::byte* part, size_t first, size_t count) {
        scatter(phase, part, static_cast<int64_t>(first), static_cast<int64_t>(count), sums.data());
      });
    }
    pool.for_ranges(problem_.pixels(), kThreadGrain / 8 / channels, [&](size_t begin, size_t end) {
      sink(sums.data() + begin * pixel_bytes, begin, end - begin);
    });
  }

 private:
  struct Phase {
    int64_t first_pixel;
    DotProblem problem;
    std::unique_ptr<DotEngine> engine;
  };

  void add_phase(int64_t first_pixel, const AxisPhase& rows, const AxisPhase& columns, const Tensor& weight,
                 ThreadPool& pool) {
    Phase& phase = phases_.emplace_back(Phase{first_pixel, problem_});
    phase.problem.axes = {WindowAxis(), rows.axis, columns.axis};
    const auto& [depth, height, width] = problem_.axes;
    const int64_t channels = problem_.input_channels;
    const size_t size = element_size(weight.type());
    Tensor taps = Tensor::uninitialized(weight.type(), {problem_.output_channels, phase.problem.terms()});
    CopyAxis axes[] = {
        {problem_.output_channels, problem_.terms(), phase.problem.terms()},
        {rows.axis.kernel, height.stride * width.kernel * channels, columns.axis.kernel * channels},
        {columns.axis.kernel, width.stride * channels, channels},
        {channels, 1, 1}};
    strided_copy(weight.data() + (rows.first_tap * width.kernel + columns.first_tap) * channels * size,
                 taps.mutable_data(), size, axes);
    phase.engine = make_gemm_engine(phase.problem, layout_, taps, pool);
  }

  void scatter(const Phase& phase, const std::byte* part, int64_t first, int64_t count,
               std::byte* sums) const {
    const auto& [depth, height, width] = problem_.axes;
    const int64_t channels = problem_.output_channels;
    const size_t pixel_bytes = channels * layout_.lane_size();
    const int64_t rows = phase.problem.axes[1].output;
    const int64_t columns = phase.problem.axes[2].output;
    while (count > 0) {
      const int64_t row = first / columns / rows * height.output + first / columns % rows * height.stride;
      const int64_t pixel = phase.first_pixel + row * width.output + first % columns * width.stride;
      const int64_t run = std::min(count, columns - first % columns);
      CopyAxis axes[] = {{run, channels, width.stride * channels}, {channels, 1, 1}};
      strided_copy(part, sums + pixel * pixel_bytes, layout_.lane_size(), axes);
      part += run * pixel_bytes;
      first += run;
      count -= run;
    }
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  std::deque<Phase> phases_;
};

}  // namespace

std::unique_ptr<DotEngine> make_transposed_engine(const DotProblem& problem, const LaneLayout& layout,
                                                  const Tensor& weight, ThreadPool& pool) {
  return std::make_unique<TransposedEngine>(problem, layout, weight, pool);
}

}  // namespace tosakit
