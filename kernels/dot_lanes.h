#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/target.h"

// The inner loops of every tuned dot product. Each vector lane is one output channel, so each sum grows in
// the specification's order at any vector width.
namespace tosakit {

// What one lane multiplies and adds in a step. Sizes and steps below count these lane-sized units.
enum class LaneFormat : uint8_t {
  int8_quads,   // Four unsigned inputs by four signed weights, into int32. Needs VNNI.
  int16_pairs,  // Two by two, into int32.
  fp16,         // In fp32 lanes, rounding every product and sum to fp16.
  fp32,
  fp64,
};

// Both kernels write whole vectors, so `sums` needs room for one more.
struct GemmTile {
  const void* inputs;   // [rows][depth]
  const void* weights;  // [channels / lanes][depth][lanes], with the last channels padded.
  const void* initial;  // [channels], padded.
  void* sums;           // [rows][channels]
  size_t rows;
  size_t depth;
  size_t channels;
};

struct DepthwiseRow {
  const void* const* taps;  // For each tap, the first pixel's channels. Readable for a vector past the last.
  const void* weights;      // [taps][channels], with the channels padded.
  const void* initial;      // [channels], padded.
  void* sums;               // [pixels][channels]
  size_t tap_count;
  size_t pixels;
  size_t pixel_step;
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
