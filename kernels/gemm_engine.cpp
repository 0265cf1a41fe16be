// Convolutions and MATMUL as matrix products: each row is one output pixel's window, read where it lies in a
// padded copy of the input.
#include <algorithm>
#include <cstring>

#include "core/strided_copy.h"
#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

// One axis of the padded copy, which has just the positions from the first that a window reads to the last.
struct PaddedAxis {
  PaddedAxis(const WindowAxis& axis, size_t position_size)
      : first(-axis.pad_before - (axis.transposed ? axis.kernel - 1 : 0)),
        size((axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1),
        step(static_cast<ptrdiff_t>(position_size)),
        output_step(axis.stride * step),
        first_tap(axis.transposed ? (axis.kernel - 1) * step : 0),
        tap_step(axis.transposed ? -step : axis.dilation * step) {}

  [[nodiscard]] size_t bytes() const { return size * step; }

  int64_t first;  // As a position in the input.
  int64_t size;
  // These are in bytes.
  ptrdiff_t step;
  ptrdiff_t output_step;
  ptrdiff_t first_tap;
  ptrdiff_t tap_step;
};

class GemmEngine : public DotEngine {
 public:
  GemmEngine(const DotProblem& problem, const LaneLayout& layout, const Tensor& weight, ThreadPool& pool)
      : problem_(problem),
        layout_(layout),
        width_(problem.axes[2], problem.input_channels * element_size(layout.operand)),
        height_(problem.axes[1], width_.bytes()),
        planes_(problem.axes[0], height_.bytes()),
        taps_in_run_(width_.tap_step == width_.step ? problem.axes[2].kernel : 1),
        runs_(find_runs()),
        run_depth_(divide_up<size_t>(taps_in_run_ * problem.input_channels, layout.group)),
        depth_(runs_.size() * run_depth_),
        vector_size_(layout.kernels.lanes * depth_ * layout.lane_size()),
        vectors_(layout.padded_channels / layout.kernels.lanes) {
    // Weights that each tile would pack again are packed once, unless that would take much memory.
    const size_t most = static_cast<size_t>(problem.pixels()) <= kMaxRows ? 2 * kPanelSize : 32 * kPanelSize;
    if (!problem.reused && vectors_ * vector_size_ > most) {
      unpacked_ = weight;
      return;
    }
    packed_ = Buffer::allocate(vectors_ * vector_size_);
    pool.for_ranges(vectors_, kThreadGrain / 4 / vector_size_, [&](size_t begin, size_t end) {
      pack(weight, begin, end, packed_.data() + begin * vector_size_);
    });
  }

  [[nodiscard]] Buffer padding_sums() const override {
    const Buffer padding = Buffer::allocate(depth_ * layout_.lane_size());
    std::memset(padding.data(), layout_.padding_byte, padding.size());
    Buffer sums = Buffer::allocate(layout_.with_overhang(layout_.padded_channels));
    const Buffer zeros = zeroed(sums.size());
    constexpr ptrdiff_t kStart[] = {0};
    GemmTile tile = tile_of(padding.data(), kStart, zeros, sums);
    tile.runs = kStart;
    tile.run_depth = depth_;
    ThreadPool this_thread;
    multiply_by_panels(tile, this_thread);
    return sums;
  }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    const size_t pixels = problem_.pixels();
    const size_t channels = problem_.output_channels;
    // With few rows, threads divide the channels instead.
    const bool by_panels =
        !packed_ || (pixels < kBlockRows * pool.size() && pool.size() > 1 && packed_.size() > kPanelSize);
    // A pointwise convolution converts each tile's inputs as it comes to them.
    const bool by_tiles =
        !by_panels && layout_.convert_input && problem_.taps() == 1 && covers_input() &&
        std::ranges::all_of(problem_.axes, [](const WindowAxis& axis) { return axis.stride == 1; });
    const bool in_place = !layout_.convert_input && layout_.group == 1 && covers_input();
    const Buffer padded = by_tiles || in_place ? Buffer() : padded_copy(input, pool);
    if (by_panels) return run_by_panels(in_place ? input : padded.data(), initial, pool, sink);
    const size_t grain = kThreadGrain / (kBlockRows * depth_ * layout_.group * channels);
    pool.for_ranges(divide_up(pixels, kBlockRows), grain, [&](size_t begin, size_t end) {
      const size_t last = std::min(end * kBlockRows, pixels);
      const size_t tile = tile_rows(last - begin * kBlockRows);
      const Buffer converted =
          by_tiles ? Buffer::allocate(tile * width_.step + layout_.lane_size()) : Buffer();
      const Buffer sums = Buffer::allocate(layout_.with_overhang(tile * channels));
      const std::byte* operands = in_place ? input : by_tiles ? converted.data() : padded.data();
      std::array<ptrdiff_t, kMaxRows> rows;  // NOLINT(*-member-init)
      if (by_tiles) find_windows(0, std::span(rows).first(tile));
      for (size_t first = begin * kBlockRows; first < last; first += tile) {
        const std::span windows = std::span(rows).first(std::min(tile, last - first));
        if (by_tiles) {
          layout_.stage_inputs(input + first * problem_.input_channels * element_size(problem_.input),
                               converted.data(), windows.size() * problem_.input_channels);
        } else {
          find_windows(static_cast<int64_t>(first), windows);
        }
        layout_.kernels.gemm(tile_of(operands, windows, initial, sums));
        sink(sums.data(), first, windows.size());
      }
    });
  }

 private:
  static constexpr size_t kBlockRows = 6;
  static constexpr size_t kRowMultiple = 24;  // Every block height divides it.
  static constexpr size_t kMaxRows = 9 * kRowMultiple;
  static constexpr size_t kPanelSize = 128
                                       << 10;  // Bytes of packed weights that stay in the second-level cache.

  // Multiplies all the tile's rows by a panel of channels at a time, packing it first if need be.
  void multiply_by_panels(const GemmTile& whole, ThreadPool& pool) const {
    const size_t lanes = layout_.kernels.lanes;
    const size_t panel = std::min(std::max<size_t>(kPanelSize / vector_size_ / 4, 1) * 4, vectors_);
    const auto multiply = [&](size_t begin, size_t end) {
      const Buffer packed =
          packed_ ? Buffer() : Buffer::allocate(std::min(panel, end - begin) * vector_size_);
      for (size_t first = begin; first < end; first += panel) {
        const size_t last = std::min(first + panel, end);
        if (!packed_) pack(unpacked_, first, last, packed.data());
        GemmTile tile = whole;
        tile.weights = packed_ ? packed_.data() + first * vector_size_ : packed.data();
        tile.initial = static_cast<const std::byte*>(whole.initial) + first * lanes * layout_.lane_size();
        tile.sums = static_cast<std::byte*>(whole.sums) + first * lanes * layout_.lane_size();
        tile.channels = std::min(last * lanes, whole.channels) - first * lanes;
        layout_.kernels.gemm(tile);
      }
    };
    const size_t full = whole.channels / lanes;
    multiply(full, vectors_);  // First, because it spills into the rows below.
    pool.for_ranges(full, kThreadGrain / 4 / vector_size_, multiply);
  }

  void run_by_panels(const std::byte* operands, const Buffer& initial, ThreadPool& pool, Sink sink) const {
    const size_t pixels = problem_.pixels();
    const size_t row_size = problem_.output_channels * layout_.lane_size();
    const size_t fitting =
        std::clamp((4 << 20) / row_size / kRowMultiple * kRowMultiple, kRowMultiple, kMaxRows);
    std::vector<ptrdiff_t> rows(std::min(fitting, pixels));
    const Buffer sums = Buffer::allocate(layout_.with_overhang(rows.size() * problem_.output_channels));
    for (size_t first = 0; first < pixels; first += rows.size()) {
      const std::span windows = std::span(rows).first(std::min(rows.size(), pixels - first));
      find_windows(static_cast<int64_t>(first), windows);
      multiply_by_panels(tile_of(operands, windows, initial, sums), pool);
      pool.for_ranges(windows.size(), kThreadGrain / 8 / row_size, [&](size_t begin, size_t end) {
        sink(sums.data() + begin * row_size, first + begin, end - begin);
      });
    }
  }

  [[nodiscard]] GemmTile tile_of(const std::byte* operands, std::span<const ptrdiff_t> rows,
                                 const Buffer& initial, const Buffer& sums) const {
    const size_t lanes = layout_.kernels.lanes;
    return {
        operands, rows,           runs_,          run_depth_,  packed_.data(),
        lanes,    depth_ * lanes, initial.data(), sums.data(), static_cast<size_t>(problem_.output_channels)};
  }

  // A tile's inputs and sums should stay in the first-level cache, but weights that come from memory need
  // enough rows to pay for the trip. A few rows left over are not worth a trip of their own.
  [[nodiscard]] size_t tile_rows(size_t pixels) const {
    const size_t row_bytes = (depth_ + problem_.output_channels) * layout_.lane_size();
    const size_t least = packed_.size() > (256U << 10) ? 2 : 1;
    const size_t rows = kRowMultiple * std::clamp<size_t>((16 << 10) / (kRowMultiple * row_bytes), least, 8);
    return pixels < rows + kRowMultiple ? pixels : rows;
  }

  // Whether the padded copy would have the positions of the input itself.
  [[nodiscard]] bool covers_input() const {
    const auto& [depth, height, width] = problem_.axes;
    const auto covers = [](const PaddedAxis& padded, const WindowAxis& axis) {
      return padded.first == 0 && padded.size == axis.input;
    };
    return covers(planes_, depth) && covers(height_, height) && covers(width_, width);
  }

  // In the specification's order. Taps that lie side by side are one run.
  [[nodiscard]] std::vector<ptrdiff_t> find_runs() const {
    const auto& [depth, height, width] = problem_.axes;
    const ptrdiff_t first = planes_.first_tap + height_.first_tap + width_.first_tap;
    std::vector<ptrdiff_t> runs;
    for (int64_t kd = 0; kd < depth.kernel; ++kd) {
      for (int64_t ky = 0; ky < height.kernel; ++ky) {
        for (int64_t kx = 0; kx < width.kernel; kx += taps_in_run_)
          runs.push_back(first + kd * planes_.tap_step + ky * height_.tap_step + kx * width_.tap_step);
      }
    }
    return runs;
  }

  // Where the windows of the output pixels from `first` on begin.
  void find_windows(int64_t first, std::span<ptrdiff_t> windows) const {
    const auto& [depth, height, width] = problem_.axes;
    int64_t x = first % width.output;
    auto window = windows.begin();
    for (int64_t line = first / width.output; window != windows.end(); ++line, x = 0) {
      const int64_t plane = line / height.output;
      const ptrdiff_t start = plane / depth.output * static_cast<ptrdiff_t>(planes_.bytes()) +
                              plane % depth.output * planes_.output_step +
                              line % height.output * height_.output_step;
      for (; x < width.output && window != windows.end(); ++x) *window++ = start + x * width_.output_step;
    }
  }

  [[nodiscard]] Buffer padded_copy(const std::byte* input, ThreadPool& pool) const {
    const WindowAxis& depth = problem_.axes[0];
    const WindowAxis& height = problem_.axes[1];
    const WindowAxis& width = problem_.axes[2];
    const size_t pixel_size = problem_.input_channels * element_size(problem_.input);
    const int64_t left = std::clamp<int64_t>(-width_.first, 0, width_.size);
    const int64_t right = std::clamp(width.input - width_.first, left, width_.size);
    // The last lane of a run may reach past it, where its weights are 0.
    Buffer padded = Buffer::allocate(problem_.batches * planes_.bytes() + layout_.lane_size());
    const size_t lines = problem_.batches * planes_.size * height_.size;
    pool.for_ranges(lines, kThreadGrain / 8 / width_.bytes(), [&](size_t begin, size_t end) {
      for (auto line = static_cast<int64_t>(begin); line < static_cast<int64_t>(end); ++line) {
        const int64_t plane = line / height_.size;
        const int64_t d = plane % planes_.size + planes_.first;
        const int64_t y = line % height_.size + height_.first;
        std::byte* target = padded.data() + line * width_.bytes();
        if (d < 0 || d >= depth.input || y < 0 || y >= height.input || left == right) {
          std::memset(target, layout_.padding_byte, width_.bytes());
          continue;
        }
        const int64_t source = ((plane / planes_.size * depth.input + d) * height.input + y) * width.input;
        std::memset(target, layout_.padding_byte, left * width_.step);
        layout_.stage_inputs(input + (source + width_.first + left) * pixel_size, target + left * width_.step,
                             (right - left) * problem_.input_channels);
        std::memset(target + right * width_.step, layout_.padding_byte, (width_.size - right) * width_.step);
      }
    });
    return padded;
  }

  void pack(const Tensor& weight, size_t first_vector, size_t end_vector, std::byte* packed) const {
    const Buffer gathered =
        Buffer::allocate(vector_size_ / element_size(layout_.operand) * element_size(weight.type()));
    const Buffer converted = Buffer::allocate(vector_size_);
    for (size_t vector = first_vector; vector < end_vector; ++vector, packed += vector_size_)
      pack_vector(weight, vector * layout_.kernels.lanes, gathered, converted, packed);
  }

  // What pads a run or the channels is a weight that adds nothing.
  void pack_vector(const Tensor& weight, size_t first, const Buffer& gathered, const Buffer& converted,
                   std::byte* packed) const {
    const auto lanes = static_cast<int64_t>(layout_.kernels.lanes);
    const int64_t terms = problem_.terms();
    const int64_t runs = std::ssize(runs_);
    const int64_t run = terms / runs;
    const auto padded_run = static_cast<int64_t>(run_depth_ * layout_.group);
    const int64_t channels = std::min<int64_t>(lanes, problem_.output_channels - static_cast<int64_t>(first));
    const size_t size = element_size(weight.type());
    const int64_t channel_step = problem_.channels_last ? 1 : terms;
    const int64_t term_step = problem_.channels_last ? problem_.output_channels : 1;
    const std::byte* source = weight.data() + first * channel_step * size;
    // With one operand to a lane, weights that have their channels last are in order already.
    const bool in_order = problem_.channels_last && layout_.group == 1;

    const bool needs_padding = channels < lanes || run < padded_run;
    if (needs_padding || problem_.channels_last) {
      std::byte* const target = in_order && !layout_.convert_weight ? packed : gathered.data();
      if (needs_padding) std::memset(target, problem_.weight_zp, gathered.size());
      CopyAxis by_term[] = {{terms, term_step, lanes}, {channels, channel_step, 1}};
      CopyAxis by_channel[] = {{channels, channel_step, runs * padded_run},
                               {runs, run * term_step, padded_run},
                               {run, term_step, 1}};
      strided_copy(source, target, size, in_order ? std::span<CopyAxis>(by_term) : by_channel);
      source = target;
    }
    if (layout_.convert_weight) {
      layout_.convert_weight->run({source}, in_order ? packed : converted.data(), lanes * runs * padded_run);
      source = converted.data();
    }
    if (!in_order) layout_.kernels.interleave(source, packed, depth_);
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  PaddedAxis width_;
  PaddedAxis height_;
  PaddedAxis planes_;
  int64_t taps_in_run_;
  std::vector<ptrdiff_t> runs_;
  size_t run_depth_;  // In lanes, as is the next.
  size_t depth_;
  size_t vector_size_;  // The bytes of one vector of channels, packed.
  size_t vectors_;
  // Only one of these has the weights.
  Buffer packed_;
  Tensor unpacked_;
};

}  // namespace

std::unique_ptr<DotEngine> make_gemm_engine(const DotProblem& problem, const LaneLayout& layout,
                                            const Tensor& weight, ThreadPool& pool) {
  return std::make_unique<GemmEngine>(problem, layout, weight, pool);
}

}  // namespace tosakit
