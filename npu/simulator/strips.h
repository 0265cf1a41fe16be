#pragma once

#include <algorithm>

#include "npu/isa/operation.h"

namespace tosakit::npu {

// Neighbouring pixels of one row and one tile, with channels that are consecutive in memory.
struct Strip {
  Extent first;
  int64_t pixels;
  int64_t bytes;  // Of each pixel.
  int64_t address;
  int64_t step;  // From one pixel to the next.
  int tile;
};

// The only code that turns positions into addresses.
template <class Visit>
void for_each_strip(const FeatureMap& map, const Box& box, const Visit& visit) {
  const bool bricks = map.layout == Layout::nhcwb16;
  const int64_t size = map.type.size;
  const int64_t step = bricks ? kBrickDepth * size : map.stride_x;
  const int64_t end_x = box.first.width + box.size.width;
  const int64_t end_c = box.first.depth + box.size.depth;
  for (int64_t y = box.first.height; y < box.first.height + box.size.height; ++y) {
    for (int64_t x = box.first.width; x < end_x;) {
      const bool right = x >= map.width0;
      const int64_t split = right ? map.height1 : map.height0;
      const int tile = (right ? 1 : 0) + (y >= split ? 2 : 0);
      const int64_t pixels = (right ? end_x : std::min(end_x, map.width0)) - x;
      const int64_t start =
          map.base[tile] + (y >= split ? y - split : y) * map.stride_y + (right ? x - map.width0 : x) * step;
      for (int64_t c = box.first.depth; c < end_c;) {
        const int64_t channels = bricks ? std::min(end_c - c, kBrickDepth - c % kBrickDepth) : end_c - c;
        const int64_t offset = bricks ? c / kBrickDepth * map.stride_c + c % kBrickDepth * size : c * size;
        visit(Strip{{y, x, c}, pixels, channels * size, start + offset, step, tile});
        c += channels;
      }
      x += pixels;
    }
  }
}

}  // namespace tosakit::npu
