// Depthwise convolution, one output row at a time, over input rows that are converted and padded once.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/strided_copy.h"
#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

// The padded input rows that the current output row reads, with an operand for each output channel.
class RowCache {
 public:
  // `overhang` more operands can be read after each row.
  RowCache(const DotProblem& problem, const LaneLayout& layout, const std::byte* input, size_t overhang)
      : problem_(problem),
        layout_(layout),
        input_(input),
        pixel_size_(problem.output_channels * element_size(layout.operand)),
        held_(std::min(problem.axes[1].kernel, problem.axes[1].input), -1) {
    const WindowAxis& width = problem.axes[2];
    const size_t used = (width.pad_before + width.input) * pixel_size_;
    row_size_ =
        round_up<size_t>(used + width.pad_after * pixel_size_ + overhang * element_size(layout.operand), 64);
    const bool reads_padding = problem.axes[1].reads_padding();
    rows_ = Buffer::allocate((held_.size() + (reads_padding ? 1 : 0)) * row_size_);
    for (size_t slot = 0; slot < held_.size(); ++slot) {
      std::memset(row_in(slot), 0, width.pad_before * pixel_size_);
      std::memset(row_in(slot) + used, 0, row_size_ - used);
    }
    if (reads_padding) std::memset(row_in(held_.size()), 0, row_size_);
  }

  // `y` is -1 for padding.
  const std::byte* row(int64_t batch, int64_t y) {
    if (y < 0) return row_in(held_.size());
    const WindowAxis& height = problem_.axes[1];
    // The rows of one window are a dilation apart, so each has a slot of its own.
    const size_t slot = y / height.dilation % height.kernel;
    if (const int64_t wanted = batch * height.input + y; held_[slot] != wanted) {
      convert(wanted, row_in(slot) + problem_.axes[2].pad_before * pixel_size_);
      held_[slot] = wanted;
    }
    return row_in(slot);
  }

 private:
  [[nodiscard]] std::byte* row_in(size_t slot) const { return rows_.data() + slot * row_size_; }

  void convert(int64_t row, std::byte* target) {
    const int64_t count = problem_.axes[2].input * problem_.input_channels;
    const std::byte* source = input_ + row * count * element_size(problem_.input);
    if (problem_.output_channels == problem_.input_channels)
      return layout_.stage_inputs(source, target, count);
    const int64_t repeats = problem_.output_channels / problem_.input_channels;
    if (!unrepeated_) unrepeated_ = Buffer::allocate(count * element_size(layout_.operand));
    layout_.stage_inputs(source, unrepeated_.data(), count);
    CopyAxis axes[] = {{count, 1, repeats}, {repeats, 0, 1}};
    strided_copy(unrepeated_.data(), target, element_size(layout_.operand), axes);
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  const std::byte* input_;
  size_t pixel_size_;
  size_t row_size_;
  std::vector<int64_t> held_;  // Which row each slot has. After the slots comes a row of padding.
  Buffer rows_;
  Buffer unrepeated_;
};

class DepthwiseEngine : public DotEngine {
 public:
  DepthwiseEngine(const DotProblem& problem, const LaneLayout& layout, const Tensor& weight)
      : problem_(problem),
        layout_(layout),
        together_(pixels_to_join()),
        channels_(together_ * problem.output_channels),
        padded_channels_(round_up(channels_, layout.kernels.lanes * layout.group)),
        taps_(round_up<size_t>(problem.taps(), layout.group)),
        packed_(zeroed(taps_ * padded_channels_ * element_size(layout.operand))) {
    const size_t channels = problem.output_channels;
    for (int64_t tap = 0; tap < problem.taps(); ++tap) {
      for (size_t first = 0; first < channels_; first += channels) {
        layout.stage_weights(weight.data() + tap * channels * element_size(weight.type()),
                             packed_.data() + (tap * padded_channels_ + first) * element_size(layout.operand),
                             channels);
      }
    }
  }

  [[nodiscard]] Buffer padding_sums() const override {
    const Buffer zeros = zeroed(layout_.with_overhang(padded_channels_));
    const std::vector<const std::byte*> taps(taps_, zeros.data());
    Buffer sums = Buffer::allocate(zeros.size());
    multiply(taps, 1, zeros, sums);
    return sums;
  }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    const WindowAxis& height = problem_.axes[1];
    const WindowAxis& width = problem_.axes[2];
    const Buffer joined_initial = joined(initial);
    const size_t pixel_size = problem_.output_channels * element_size(layout_.operand);
    // A piece of a row, whose sums stay in the first-level cache.
    const auto piece = std::min<int64_t>(
        width.output,
        static_cast<int64_t>(8 * together_ * std::max<size_t>(1536 / (channels_ * layout_.lane_size()), 1)));
    const size_t grain = kThreadGrain / 4 / (width.output * problem_.output_channels * problem_.taps());
    pool.for_ranges(problem_.batches * height.output, grain, [&](size_t begin, size_t end) {
      RowCache cache(problem_, layout_, input, padded_channels_);
      std::vector<const std::byte*> taps(taps_);
      const Buffer sums =
          Buffer::allocate(layout_.with_overhang(piece * problem_.output_channels + channels_));
      for (auto row = static_cast<int64_t>(begin); row < static_cast<int64_t>(end); ++row) {
        auto tap = taps.begin();
        for (int64_t ky = 0; ky < height.kernel; ++ky) {
          const std::byte* line = cache.row(row / height.output, height.source(row % height.output, ky));
          for (int64_t kx = 0; kx < width.kernel; ++kx) *tap++ = line + kx * width.dilation * pixel_size;
        }
        if (tap != taps.end()) *tap = taps[0];  // Its weights are 0.
        for (int64_t x = 0; x < width.output; x += piece) {
          for (size_t i = 0; x > 0 && i < taps_; ++i) taps[i] += piece * width.stride * pixel_size;
          const size_t pixels = std::min(piece, width.output - x);
          multiply(taps, pixels, joined_initial, sums);
          sink(sums.data(), row * width.output + x, pixels);
        }
      }
    });
  }

 private:
  // Without a stride, neighbouring pixels that would each leave lanes empty can count as one.
  [[nodiscard]] size_t pixels_to_join() const {
    const WindowAxis& width = problem_.axes[2];
    const auto operands = static_cast<int64_t>(layout_.kernels.lanes * layout_.group);
    const int64_t pixels = operands / std::gcd(operands, problem_.output_channels);
    return width.stride == 1 && problem_.output_channels < 2 * operands && pixels <= width.output ? pixels
                                                                                                  : 1;
  }

  [[nodiscard]] Buffer joined(const Buffer& initial) const {
    if (together_ == 1) return initial;
    Buffer repeated = Buffer::allocate(padded_channels_ * layout_.lane_size());
    CopyAxis axes[] = {{static_cast<int64_t>(together_), 0, problem_.output_channels},
                       {problem_.output_channels, 1, 1}};
    strided_copy(initial.data(), repeated.data(), layout_.lane_size(), axes);
    return repeated;
  }

  void multiply(std::span<const std::byte* const> taps, size_t pixels, const Buffer& initial,
                const Buffer& sums) const {
    layout_.kernels.depthwise({taps, packed_.data(), initial.data(), sums.data(),
                               divide_up(pixels, together_), problem_.axes[2].stride * channels_, channels_});
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  size_t together_;  // This many pixels have the kernel's `channels_` between them.
  size_t channels_;
  size_t padded_channels_;
  size_t taps_;  // Rounded up to whole lanes.
  Buffer packed_;
};

}  // namespace

std::unique_ptr<DotEngine> make_depthwise_engine(const DotProblem& problem, const LaneLayout& layout,
                                                 const Tensor& weight) {
  return std::make_unique<DepthwiseEngine>(problem, layout, weight);
}

}  // namespace tosakit
