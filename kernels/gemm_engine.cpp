// Convolutions and MATMUL as matrix products: each row holds the inputs of one output pixel's window.
#include <algorithm>
#include <cstring>

#include "core/strided_copy.h"
#include "kernels/dot_engine.h"

namespace tosakit {
namespace {

class GemmEngine : public DotEngine {
 public:
  GemmEngine(const DotProblem& problem, const LaneLayout& layout, const Tensor& weight, ThreadPool& pool)
      : problem_(problem),
        layout_(layout),
        terms_(round_up<size_t>(problem.terms(), layout.group)),
        depth_(terms_ / layout.group),
        packed_(Buffer::allocate(layout.padded_channels * depth_ * layout.lane_size())) {
    const size_t lanes = layout.kernels.lanes;
    pool.for_ranges(
        layout.padded_channels / lanes, kThreadGrain / 8 / (lanes * terms_), [&](size_t begin, size_t end) {
          const Rows rows = allocate_rows(lanes, element_size(weight.type()), layout.convert_weight);
          for (size_t vector = begin; vector < end; ++vector) pack(weight, vector * lanes, rows);
        });
  }

  [[nodiscard]] Buffer padding_sums() const override {
    const Rows rows = allocate_rows(1, element_size(problem_.input), layout_.convert_input);
    std::memset(rows.gathered.data(), problem_.input_zp, rows.gathered.size());
    const Buffer zeros = Tensor::zeros(layout_.sum, {static_cast<int64_t>(layout_.padded_channels)}).buffer();
    Buffer sums = Buffer::allocate(layout_.with_overhang(layout_.padded_channels));
    multiply(rows.gathered.data(), 1, rows, zeros, sums);
    return sums;
  }

  void run(const std::byte* input, const Buffer& initial, ThreadPool& pool, Sink sink) const override {
    const size_t pixels = problem_.pixels();
    const size_t channels = problem_.output_channels;
    const size_t input_size = element_size(problem_.input);
    const size_t tile = std::min(tile_rows(), pixels);
    const size_t grain = std::max<size_t>(kThreadGrain / (kRowMultiple * terms_ * channels), 1);
    pool.for_ranges(divide_up(pixels, kRowMultiple), grain, [&](size_t begin, size_t end) {
      const Rows rows = allocate_rows(tile, input_size, layout_.convert_input);
      const Buffer sums = Buffer::allocate(layout_.with_overhang(tile * channels));
      const size_t last = std::min(end * kRowMultiple, pixels);
      for (size_t first = begin * kRowMultiple; first < last; first += tile) {
        const size_t count = std::min(tile, last - first);
        if (!rows_are_the_input()) gather(input, first, count, rows.gathered.data());
        multiply(rows_are_the_input() ? input + first * terms_ * input_size : rows.gathered.data(), count,
                 rows, initial, sums);
        sink(sums.data(), first, count);
      }
    });
  }

 private:
  static constexpr size_t kRowMultiple = 24;  // Every block height divides it.
  static constexpr size_t kShortRun = 16;

  // Rows of `terms_` operands: in their tensor's type, and converted for the lanes.
  struct Rows {
    Buffer gathered;
    Buffer converted;
  };

  [[nodiscard]] Rows allocate_rows(size_t count, size_t source_size,
                                   const std::optional<ElementKernel>& convert) const {
    return {Buffer::allocate(count * terms_ * source_size + kShortRun),
            convert ? Buffer::allocate(count * depth_ * layout_.lane_size()) : Buffer()};
  }

  // A tile's rows and sums should stay in the first-level cache, but weights that come from memory need
  // enough rows to pay for the trip.
  [[nodiscard]] size_t tile_rows() const {
    const size_t row_bytes = (depth_ + problem_.output_channels) * layout_.lane_size();
    const size_t least = packed_.size() > (1U << 20) ? 2 : 1;
    return kRowMultiple * std::clamp<size_t>((20 << 10) / (kRowMultiple * row_bytes), least, 8);
  }

  [[nodiscard]] bool rows_are_the_input() const {
    const auto is_pointwise = [](const WindowAxis& axis) {
      return axis.kernel == 1 && axis.stride == 1 && !axis.reads_padding();
    };
    return static_cast<int64_t>(terms_) == problem_.terms() &&
           std::ranges::all_of(problem_.axes, is_pointwise);
  }

  void multiply(const std::byte* inputs, size_t count, const Rows& rows, const Buffer& initial,
                const Buffer& sums) const {
    if (layout_.convert_input) {
      layout_.convert_input->run({inputs}, rows.converted.data(), count * terms_);
      inputs = rows.converted.data();
    }
    layout_.kernels.gemm({inputs, packed_.data(), initial.data(), sums.data(), count, depth_,
                          static_cast<size_t>(problem_.output_channels)});
  }

  // Packs one vector's channels. What pads the terms or the channels is a weight that adds nothing.
  void pack(const Tensor& weight, size_t first, const Rows& rows) const {
    const auto lanes = static_cast<int64_t>(layout_.kernels.lanes);
    const auto padded_terms = static_cast<int64_t>(terms_);
    const int64_t terms = problem_.terms();
    const int64_t channels = std::min<int64_t>(lanes, problem_.output_channels - static_cast<int64_t>(first));
    const size_t size = element_size(weight.type());
    const int64_t channel_step = problem_.channels_last ? 1 : terms;
    const int64_t term_step = problem_.channels_last ? problem_.output_channels : 1;
    const std::byte* source = weight.data() + first * channel_step * size;
    std::byte* const packed = packed_.data() + first * depth_ * layout_.lane_size();
    // With one operand to a lane, weights that have their channels last are in order already.
    const bool in_order = problem_.channels_last && layout_.group == 1;

    const bool needs_padding = channels < lanes || terms < padded_terms;
    if (needs_padding || problem_.channels_last) {
      std::byte* const target = in_order && !layout_.convert_weight ? packed : rows.gathered.data();
      if (needs_padding) std::memset(target, problem_.weight_zp, lanes * terms_ * size);
      CopyAxis by_term[] = {{terms, term_step, lanes}, {channels, channel_step, 1}};
      CopyAxis by_channel[] = {{channels, channel_step, padded_terms}, {terms, term_step, 1}};
      strided_copy(source, target, size, in_order ? by_term : by_channel);
      source = target;
    }
    if (layout_.convert_weight) {
      layout_.convert_weight->run({source}, in_order ? packed : rows.converted.data(), lanes * terms_);
      source = rows.converted.data();
    }
    if (!in_order) layout_.kernels.interleave(source, packed, depth_);
  }

  // Copies the windows of `count` output pixels, with the zero point for padding.
  void gather(const std::byte* input, size_t first, size_t count, std::byte* rows) const {
    const auto& [depth, height, width] = problem_.axes;
    const size_t pixel_bytes = problem_.input_channels * element_size(problem_.input);
    const size_t row_bytes = terms_ * element_size(problem_.input);
    const size_t line_bytes = width.input * pixel_bytes;
    const std::byte* input_end = input + problem_.batches * depth.input * height.input * line_bytes;
    const Shape outputs{problem_.batches, depth.output, height.output, width.output};
    while (count > 0) {
      const Shape at = index_at(outputs, static_cast<int64_t>(first));
      const auto pixels = std::min<size_t>(count, width.output - at[3]);
      std::byte* target = rows;
      for (int64_t kd = 0; kd < depth.kernel; ++kd) {
        for (int64_t ky = 0; ky < height.kernel; ++ky, target += width.kernel * pixel_bytes) {
          const int64_t d = depth.source(at[1], kd);
          const int64_t y = height.source(at[2], ky);
          const std::byte* line =
              d < 0 || y < 0 ? nullptr : input + ((at[0] * depth.input + d) * height.input + y) * line_bytes;
          const bool may_overrun = line != nullptr && line + line_bytes + kShortRun <= input_end &&
                                   target + kShortRun <= rows + row_bytes;
          gather_line(line, at[3], pixels, target, may_overrun);
        }
      }
      first += pixels;
      count -= pixels;
      rows += pixels * row_bytes;
    }
  }

  // One kernel row, for consecutive output pixels. `line` is null in the padding.
  void gather_line(const std::byte* line, int64_t first_x, size_t pixels, std::byte* target,
                   bool may_overrun) const {
    const WindowAxis width = problem_.axes[2];
    const size_t pixel_bytes = problem_.input_channels * element_size(problem_.input);
    const size_t row_bytes = terms_ * element_size(problem_.input);
    const size_t run = width.kernel * pixel_bytes;
    const bool has_runs = line != nullptr && !width.transposed && width.dilation == 1;
    for (int64_t x = first_x; pixels > 0; ++x, --pixels, target += row_bytes) {
      const int64_t left = x * width.stride - width.pad_before;
      if (has_runs && left >= 0 && left + width.kernel <= width.input) {
        // A copy of a fixed size is one instruction. The next kernel row overwrites the excess.
        may_overrun&& run <= kShortRun ? std::memcpy(target, line + left * pixel_bytes, kShortRun)
                                       : std::memcpy(target, line + left * pixel_bytes, run);
        continue;
      }
      for (int64_t kx = 0; kx < width.kernel; ++kx) {
        const int64_t source = line != nullptr ? width.source(x, kx) : -1;
        source < 0 ? std::memset(target + kx * pixel_bytes, problem_.input_zp, pixel_bytes)
                   : std::memcpy(target + kx * pixel_bytes, line + source * pixel_bytes, pixel_bytes);
      }
    }
  }

  const DotProblem& problem_;
  const LaneLayout& layout_;
  size_t terms_;  // Rounded up to whole lanes.
  size_t depth_;
  Buffer packed_;
};

}  // namespace

std::unique_ptr<DotEngine> make_gemm_engine(const DotProblem& problem, const LaneLayout& layout,
                                            const Tensor& weight, ThreadPool& pool) {
  return std::make_unique<GemmEngine>(problem, layout, weight, pool);
}

}  // namespace tosakit
