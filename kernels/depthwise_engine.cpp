// Depthwise convolution, one output row at a time, over input rows that are widened to the lanes once.
#include <algorithm>
#include <cstring>

#include "core/strided_copy.h"
#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

Buffer zeroed(size_t size) { return Tensor::zeros(DType::int8, {static_cast<int64_t>(size)}).buffer(); }

// The padded input rows that the current output row reads, with a lane for each output channel.
class RowCache {
 public:
  RowCache(const DotProblem& problem, const LaneLayout& layout, const std::byte* input)
      : problem_(problem), layout_(layout), input_(input), slots_(problem.axes[1].kernel) {}

  // `y` is -1 for padding.
  const std::byte* row(int64_t batch, int64_t y) {
    const WindowAxis& height = problem_.axes[1];
    // The rows of one window are a dilation apart, so each has a slot of its own.
    Slot& slot = y < 0 ? padding_ : slots_[y / height.dilation % height.kernel];
    const WindowAxis& width = problem_.axes[2];
    const size_t lanes = (width.pad_before + width.input + width.pad_after) * problem_.output_channels;
    if (!slot.lanes) slot.lanes = zeroed(layout_.with_overhang(lanes));
    if (const int64_t wanted = batch * height.input + y; y >= 0 && slot.row != wanted) {
      widen(wanted, slot.lanes.data() + width.pad_before * problem_.output_channels * layout_.lane_size());
      slot.row = wanted;
    }
    return slot.lanes.data();
  }

 private:
  struct Slot {
    Buffer lanes;
    int64_t row = -1;
  };

  void widen(int64_t row, std::byte* target) {
    const int64_t count = problem_.axes[2].input * problem_.input_channels;
    const int64_t repeats = problem_.output_channels / problem_.input_channels;
    const std::byte* source = input_ + row * count * element_size(problem_.input);
    if (layout_.convert_input) {
      if (repeats > 1 && !unrepeated_) unrepeated_ = Buffer::allocate(count * layout_.lane_size());
      layout_.convert_input->run({source}, repeats > 1 ? unrepeated_.data() : target, count);
      if (repeats == 1) return;
      source = unrepeated_.data();
    }
    CopyAxis axes[] = {{repeats, 0, 1}, {count, 1, repeats}};
    strided_copy(source, target, layout_.lane_size(), axes);
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  const std::byte* input_;
  std::vector<Slot> slots_;
  Slot padding_;
  Buffer unrepeated_;
};

class DepthwiseEngine : public DotEngine {
 public:
  DepthwiseEngine(const DotProblem& problem, const LaneLayout& layout, const Tensor& weight)
      : problem_(problem),
        layout_(layout),
        packed_(zeroed(problem.taps() * layout.padded_channels * layout.lane_size())) {
    const size_t channels = problem.output_channels;
    for (int64_t tap = 0; tap < problem.taps(); ++tap) {
      const std::byte* source = weight.data() + tap * channels * element_size(weight.type());
      std::byte* target = packed_.data() + tap * layout.padded_channels * layout.lane_size();
      if (layout.convert_weight) {
        layout.convert_weight->run({source}, target, channels);
      } else {
        std::memcpy(target, source, channels * layout.lane_size());
      }
    }
    if (layout.format != LaneFormat::int16_pairs) return;
    // Each lane is one term. A weight of 0 in the pair's upper half cancels the input's sign bits.
    for (uint32_t& pair : std::span(packed_.data<uint32_t>(), packed_.size() / sizeof(uint32_t)))
      pair &= 0xffff;
  }

  [[nodiscard]] Buffer padding_sums() const override {
    const Buffer zeros = zeroed(layout_.with_overhang(layout_.padded_channels));
    const std::vector<const void*> taps(problem_.taps(), zeros.data());
    Buffer sums = Buffer::allocate(zeros.size());
    multiply(taps, 1, zeros, sums);
    return sums;
  }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    const WindowAxis& height = problem_.axes[1];
    const WindowAxis& width = problem_.axes[2];
    const size_t row_lanes = width.output * problem_.output_channels;
    const size_t tap_step = width.dilation * problem_.output_channels * layout_.lane_size();
    const size_t grain = kThreadGrain / 8 / (row_lanes * problem_.taps());
    pool.for_ranges(problem_.batches * height.output, grain, [&](size_t begin, size_t end) {
      RowCache cache(problem_, layout_, input);
      std::vector<const void*> taps(problem_.taps());
      const Buffer sums = Buffer::allocate(layout_.with_overhang(row_lanes));
      for (auto row = static_cast<int64_t>(begin); row < static_cast<int64_t>(end); ++row) {
        for (int64_t ky = 0; ky < height.kernel; ++ky) {
          const std::byte* line = cache.row(row / height.output, height.source(row % height.output, ky));
          for (int64_t kx = 0; kx < width.kernel; ++kx) taps[ky * width.kernel + kx] = line + kx * tap_step;
        }
        multiply(taps, width.output, initial, sums);
        sink(sums.data(), row * width.output, width.output);
      }
    });
  }

 private:
  void multiply(const std::vector<const void*>& taps, size_t pixels, const Buffer& initial,
                const Buffer& sums) const {
    const size_t channels = problem_.output_channels;
    layout_.kernels.depthwise({taps.data(), packed_.data(), initial.data(), sums.data(), taps.size(), pixels,
                               problem_.axes[2].stride * channels, channels});
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  Buffer packed_;
};

}  // namespace

std::unique_ptr<DotEngine> make_depthwise_engine(const DotProblem& problem, const LaneLayout& layout,
                                                 const Tensor& weight) {
  return std::make_unique<DepthwiseEngine>(problem, layout, weight);
}

}  // namespace tosakit
