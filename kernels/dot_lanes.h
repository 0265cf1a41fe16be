#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/target.h"

// The inner loops of every tuned dot product. Each vector lane is one output channel, so each sum grows in
// the specification's order at any vector width.
namespace tosakit {

// What one lane multiplies and adds in a step. Depths and weights count these lane-sized units.
enum class LaneFormat : uint8_t {
  int8_quads,   // Four unsigned inputs by four signed weights, into int32. Needs VNNI.
  int16_pairs,  // Two by two, into int32.
  fp16,         // In fp32 lanes, rounding every product and sum to fp16.
  fp32,
  fp64,
};

// A row's inputs are read where they lie: in runs, each at the row's offset plus the run's, in bytes.
// Both kernels write whole vectors, so `sums` needs room for two more.
struct GemmTile {
  const std::byte* inputs;
  std::span<const ptrdiff_t> rows;
  std::span<const ptrdiff_t> runs;
  size_t run_depth;
  const void* weights;  // A vector for each step of each run, and for each vector of channels.
  size_t depth_step;    // From one step's weights to the next.
  size_t vector_step;   // From one vector of channels to the next.
  const void* initial;  // [channels], padded.
  void* sums;           // [rows][channels]
  size_t channels;
  size_t sum_step = channels;  // From one row to the next.
};

// Inputs and weights have one operand for each channel. A lane of pairs takes its channel from two taps, so
// there are an even number of taps, and channels are padded to two vectors.
struct DepthwiseRow {
  std::span<const std::byte* const> taps;  // For each, the first pixel's channels, padded.
  const void* weights;                     // [taps][channels], with the channels padded.
  const void* initial;                     // [channels], padded.
  void* sums;                              // [pixels][channels]
  size_t pixels;
  size_t pixel_step;  // In operands.
  size_t channels;
};

struct DotLanes {
  size_t lanes;
  void (*gemm)(const GemmTile&);
  void (*depthwise)(const DepthwiseRow&);
  // From [lanes][depth] to [depth][lanes].
  void (*interleave)(const void* rows, void* packed, size_t depth);
};

constexpr bool has_vnni(Target target) {
  return target == Target::avx2_vnni || target == Target::avx512_vnni;
}

DotLanes find_dot_lanes(Target target, LaneFormat format);

}  // namespace tosakit
