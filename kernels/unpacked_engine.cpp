// A MATMUL whose weights are used too few times to be worth packing: tiny batches, or few rows.
#include <algorithm>
#include <cstring>

#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

class UnpackedEngine : public DotEngine {
 public:
  UnpackedEngine(const DotProblem& problem, const LaneLayout& layout, Tensor weight)
      : problem_(problem),
        layout_(layout),
        weight_(std::move(weight)),
        rows_(problem.axes[2].output),
        depth_(problem.input_channels),
        channels_(problem.output_channels) {}

  [[nodiscard]] Buffer padding_sums() const override { return zeroed(channels_ * layout_.lane_size()); }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    pool.for_ranges(problem_.batches, kThreadGrain / 8 / (rows_ * depth_ * channels_),
                    [&](size_t begin, size_t end) {
                      depth_* channels_ <= 2 * kLanesAtOnce ? by_batches(input, initial, begin, end, sink)
                                                            : by_slabs(input, initial, begin, end, sink);
                    });
  }

 private:
  static constexpr size_t kLanesAtOnce = 2048;
  static constexpr ptrdiff_t kStart[] = {0};

  [[nodiscard]] Buffer lanes_for(size_t count) const { return zeroed(layout_.with_overhang(count)); }

  void stage_inputs(const std::byte* input, size_t first_row, size_t rows, const Buffer& target) const {
    layout_.stage_inputs(input + first_row * depth_ * element_size(problem_.input), target.data(),
                         rows * depth_);
    if (layout_.format != LaneFormat::int16_pairs) return;
    // Each lane is one term. An input of 0 in the pair's upper half cancels the weight's sign bits.
    for (uint64_t& two : std::span(target.data<uint64_t>(), divide_up<size_t>(rows * depth_, 2)))
      two &= 0x0000ffff0000ffff;
  }

  // Gives the rows where they lie, if they need no conversion and a vector past them can be read.
  [[nodiscard]] const std::byte* stage_weights(size_t first_row, size_t rows, const Buffer& target) const {
    const std::byte* source = weight_.data() + first_row * channels_ * element_size(weight_.type());
    if (!layout_.convert_weight &&
        layout_.with_overhang((first_row + rows) * channels_) <= weight_.byte_size())
      return source;
    layout_.stage_weights(source, target.data(), rows * channels_);
    return target.data();
  }

  // Several whole batches at a time.
  void by_batches(const std::byte* input, const Buffer& initial, size_t begin, size_t end, Sink sink) const {
    const size_t size = layout_.lane_size();
    const size_t largest = std::max({rows_ * depth_, depth_ * channels_, rows_ * channels_});
    const size_t group = std::clamp<size_t>(kLanesAtOnce / largest, 1, end - begin);
    const Buffer inputs = lanes_for(group * rows_ * depth_);
    const Buffer staged = lanes_for(group * depth_ * channels_);
    const Buffer sums = lanes_for(group * rows_ * channels_);
    std::vector<ptrdiff_t> rows(rows_);
    for (size_t row = 0; row < rows_; ++row) rows[row] = static_cast<ptrdiff_t>(row * depth_ * size);
    GemmTile tile{nullptr,        rows,    kStart,   depth_, nullptr, channels_, layout_.kernels.lanes,
                  initial.data(), nullptr, channels_};
    for (size_t first = begin; first < end; first += group) {
      const size_t count = std::min(group, end - first);
      stage_inputs(input, first * rows_, count * rows_, inputs);
      const std::byte* weights = stage_weights(first * depth_, count * depth_, staged);
      for (size_t batch = 0; batch < count; ++batch) {
        tile.inputs = inputs.data() + batch * rows_ * depth_ * size;
        tile.weights = weights + batch * depth_ * channels_ * size;
        tile.sums = sums.data() + batch * rows_ * channels_ * size;
        layout_.kernels.gemm(tile);
      }
      sink(sums.data(), first * rows_, count * rows_);
    }
  }

  // A few rows of the weights at a time. Each row of sums is padded, and carries on from where it was.
  void by_slabs(const std::byte* input, const Buffer& initial, size_t begin, size_t end, Sink sink) const {
    const size_t size = layout_.lane_size();
    const size_t slab = std::min(std::max<size_t>(kLanesAtOnce / channels_, 8), depth_);
    const Buffer inputs = lanes_for(rows_ * depth_);
    const Buffer staged = lanes_for(slab * channels_);
    const Buffer sums = lanes_for(rows_ * layout_.padded_channels);
    const auto sums_of = [&](size_t row) { return sums.data() + row * layout_.padded_channels * size; };
    for (size_t batch = begin; batch < end; ++batch) {
      stage_inputs(input, batch * rows_, rows_, inputs);
      for (size_t first = 0; first < depth_; first += slab) {
        const size_t count = std::min(slab, depth_ - first);
        const std::byte* weights = stage_weights(batch * depth_ + first, count, staged);
        for (size_t row = 0; row < rows_; ++row) {
          layout_.kernels.gemm({inputs.data() + (row * depth_ + first) * size, kStart, kStart, count, weights,
                                channels_, layout_.kernels.lanes, first == 0 ? initial.data() : sums_of(row),
                                sums_of(row), channels_});
        }
      }
      for (size_t row = 0; row < rows_; ++row) sink(sums_of(row), batch * rows_ + row, 1);
    }
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  Tensor weight_;
  size_t rows_;
  size_t depth_;
  size_t channels_;
};

}  // namespace

std::unique_ptr<DotEngine> make_unpacked_engine(const DotProblem& problem, const LaneLayout& layout,
                                                const Tensor& weight) {
  return std::make_unique<UnpackedEngine>(problem, layout, weight);
}

}  // namespace tosakit
