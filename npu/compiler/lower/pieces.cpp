#include "npu/compiler/lower/pieces.h"

#include <algorithm>
#include <numeric>

#include "npu/compiler/program.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kLargestStride = 3;
constexpr int64_t kLargestDilation = 2;

// Output i reads the input at start + i * stride + t * dilation for its tap t.
struct Track {
  Progression outputs;
  Progression taps;
  int64_t start;
  int64_t stride;
  int64_t dilation;

  [[nodiscard]] Track part(int64_t first, int64_t count, int64_t every = 1) const {
    return {outputs.part(first, count, every), taps, start + first * stride, stride * every, dilation};
  }
};

// Those of `count` positions, `step` apart from `start`, that are from `low` to `high`.
Interval between(int64_t start, int64_t step, int64_t count, int64_t low, int64_t high) {
  const int64_t first = std::clamp<int64_t>(-divide_floor(start - low, step), 0, count);
  return {first, std::clamp<int64_t>(divide_floor(high - start, step) + 1, first, count) - first};
}

class Splitter {
 public:
  Splitter(int64_t length, int64_t largest_padding) : length_(length), largest_padding_(largest_padding) {}

  void add(Track track) {
    const int64_t count = track.outputs.count;
    if (count == 0) return;
    if (count == 1) {
      const Interval inside = between(track.start, track.dilation, track.taps.count, 0, length_ - 1);
      track.taps = track.taps.part(inside.first, inside.count);
      track.start += inside.first * track.dilation;
      track.stride = track.dilation;
    }
    if (track.taps.count == 0) return add_empty(track.outputs);
    if (track.taps.count == 1) track.dilation = track.stride > kLargestStride ? track.stride : 1;
    // What both skip can be skipped by the IFM's strides.
    const bool is_native = track.stride <= kLargestStride && track.dilation <= kLargestDilation;
    const int64_t step = is_native ? 1 : std::gcd(track.stride, track.dilation);
    if (track.stride / step > kLargestStride) return add_singly(track, {0, count});
    const int64_t phases = track.dilation / step;
    if (phases <= kLargestDilation) return add_native(track, step);
    for (int64_t phase = 0; phase < std::min(phases, count); ++phase)
      add(track.part(phase, divide_up(count - phase, phases), phases));
  }

  std::vector<Piece> finish() && { return std::move(pieces_); }

 private:
  void add_piece(const Piece& piece) {
    pieces_.push_back(piece);
    expect_few_pieces(std::ssize(pieces_));
  }

  void add_empty(const Progression& outputs) {
    if (outputs.count > 0) add_piece({outputs, {0, outputs.count, 0}, {0, 0}, {}});
  }

  void add_singly(const Track& track, Interval outputs) {
    for (int64_t i = outputs.first; i < outputs.end(); ++i) add(track.part(i, 1));
  }

  void add_native(const Track& track, int64_t step) {
    const int64_t count = track.outputs.count;
    const int64_t reach = (track.taps.count - 1) * track.dilation;
    const Interval touching = between(track.start, track.stride, count, -reach, length_ - 1);
    const Interval fitting = between(track.start, track.stride, count, -largest_padding_ * step,
                                     length_ - 1 - reach + largest_padding_ * step);
    if (touching.count < count) {
      add_empty(track.outputs.part(0, touching.first));
      add(track.part(touching.first, touching.count));
      return add_empty(track.outputs.part(touching.end(), count - touching.end()));
    }
    if (fitting.count < count) {
      add_singly(track, {0, fitting.first});
      add(track.part(fitting.first, fitting.count));
      return add_singly(track, {fitting.end(), count - fitting.end()});
    }
    const int64_t positions = ((count - 1) * track.stride + reach) / step + 1;
    const Interval read = between(track.start, step, positions, 0, length_ - 1);
    if (read.count == 0) return add_empty(track.outputs);
    add_piece(
        {track.outputs,
         {track.start + read.first * step, read.count, step},
         track.taps,
         {reach / step + 1, track.stride / step, track.dilation / step, read.first, positions - read.end()}});
  }

  int64_t length_;
  int64_t largest_padding_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::vector<Piece> split_window(const WindowAxis& window, int64_t largest_padding) {
  Splitter splitter(window.input, largest_padding);
  splitter.add({{0, window.output}, {0, window.kernel}, -window.pad_before, window.stride, window.dilation});
  return std::move(splitter).finish();
}

// The outputs that are a stride apart use the same taps, in reverse.
std::vector<Piece> split_transposed(const WindowAxis& window) {
  Splitter splitter(window.input, kLargestPadding);
  const int64_t stride = window.stride;
  for (int64_t phase = 0; phase < std::min(stride, window.output); ++phase) {
    const int64_t last_input = divide_floor(phase - window.pad_before, stride);
    const int64_t first_tap = phase - window.pad_before - last_input * stride;
    const int64_t taps = divide_up(std::max<int64_t>(window.kernel - first_tap, 0), stride);
    splitter.add({{phase, divide_up(window.output - phase, stride), stride},
                  {first_tap + (taps - 1) * stride, taps, -stride},
                  last_input - (taps - 1),
                  1,
                  1});
  }
  return std::move(splitter).finish();
}

}  // namespace tosakit::npu
