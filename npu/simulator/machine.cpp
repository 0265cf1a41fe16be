#include "npu/simulator/machine.h"

#include <cstring>

#include "core/strided_copy.h"
#include "npu/simulator/strips.h"

namespace tosakit::npu {
namespace {

void copy_pixels(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                 const Strip& strip) {
  // With a size that is known here, each copy is one instruction.
  const auto copy = [&](int64_t bytes) {
    for (int64_t left = strip.pixels; left > 0; --left, to += to_step, from += from_step)
      std::memcpy(to, from, bytes);
  };
  if (to_step == strip.bytes && from_step == strip.bytes) {
    std::memcpy(to, from, strip.pixels * strip.bytes);
    return;
  }
  switch (strip.bytes) {
    case 1: return copy(1);
    case 8: return copy(8);
    case 16: return copy(16);
    case 32: return copy(32);
    default: break;
  }
  if (to_step < strip.bytes) return copy(strip.bytes);  // Pixels that overlap are written in order.
  CopyAxis axes[] = {{strip.pixels, from_step, to_step}, {strip.bytes, 1, 1}};
  strided_copy(from, to, 1, axes);
}

int64_t dense_offset(const Strip& strip, const Extent& size) {
  return (strip.first.height * size.width + strip.first.width) * size.depth + strip.first.depth;
}

int accumulator_bits(const KernelOp& op) { return op.accumulator == AccumulatorType::int40 ? 40 : 32; }

}  // namespace

Buffer Machine::gather(const FeatureMap& map, const Extent& size) const {
  const int64_t element = map.type.size;
  Buffer dense = Buffer::allocate(size.volume() * element);
  for_each_strip(map, {.size = size}, [&](const Strip& strip) {
    copy_pixels(dense.data() + dense_offset(strip, size) * element, size.depth * element,
                at(map.region, strip.address), strip.step, strip);
  });
  return dense;
}

void Machine::scatter(const FeatureMap& map, const Extent& size, int64_t first_pixel, int64_t pixels,
                      const std::byte* elements) const {
  const int64_t element = map.type.size;
  for (int64_t pixel = first_pixel; pixel < first_pixel + pixels;) {
    const int64_t x = pixel % size.width;
    const int64_t count = std::min(size.width - x, first_pixel + pixels - pixel);
    for_each_strip(map, {{pixel / size.width, x, 0}, {1, count, size.depth}}, [&](const Strip& strip) {
      copy_pixels(at(map.region, strip.address), strip.step,
                  elements + (dense_offset(strip, size) - first_pixel * size.depth) * element,
                  size.depth * element, strip);
    });
    pixel += count;
  }
}

Buffer upscale(const KernelOp& op, Buffer ifm, int64_t element_size, int zero) {
  if (op.upscale == Upscale::none) return ifm;
  const Extent stored = op.ifm_size();
  const int64_t height = op.y.inputs(op.size.height);
  const int64_t width = op.x.inputs(op.size.width);
  const int64_t pixel = stored.depth * element_size;
  Buffer large = Buffer::allocate(height * width * pixel);
  const int64_t step = op.upscale == Upscale::zeros ? 2 : 1;
  if (step == 2) std::memset(large.data(), zero, large.size());
  for (int64_t y = 0; y < height; y += step) {
    for (int64_t x = 0; x < width; x += step)
      std::memcpy(large.data() + (y * width + x) * pixel, ifm.data() + (y / 2 * stored.width + x / 2) * pixel,
                  pixel);
  }
  return large;
}

bool accumulators_hold(const KernelOp& op, int64_t bound) { return bound >> (accumulator_bits(op) - 1) == 0; }

void check_accumulators(const KernelOp& op, std::span<const int64_t> sums) {
  for (const int64_t sum : sums) {
    if (!accumulators_hold(op, sum < 0 ? ~sum : sum))
      hazard(Hazard::accumulator_overflow, "the sum {} does not fit {}-bit accumulators", sum,
             accumulator_bits(op));
  }
}

int64_t reach_of(const FeatureMap& map) {
  const IntegerRange range = map.type.range();
  return std::max(std::abs(range.max - map.zero_point), std::abs(range.min - map.zero_point));
}

}  // namespace tosakit::npu
