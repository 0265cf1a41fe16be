#include "kernels/dispatch.h"
#include "kernels/dot_lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dot_lanes_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef TOSAKIT_VNNI
// Highway 1.0.3 has no VNNI, and as assembly it needs no further copy of every kernel.
#if HWY_TARGET == HWY_AVX3
#define TOSAKIT_VNNI(name, sum, a, b) asm(name " %2, %1, %0" : "+v"((sum).raw) : "v"((a).raw), "v"((b).raw))
#elif HWY_TARGET == HWY_AVX2
#define TOSAKIT_VNNI(name, sum, a, b) \
  asm("%{vex%} " name " %2, %1, %0" : "+x"((sum).raw) : "x"((a).raw), "x"((b).raw))
#endif

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Lane>
struct Format {
  using T = Lane;
  using D = hn::ScalableTag<Lane>;
  using V = hn::Vec<D>;
  static constexpr size_t kLanes = hn::MaxLanes(D());
};

template <class Lane>
struct Floats : Format<Lane> {
  using V = typename Format<Lane>::V;
  static HWY_INLINE V step(V sum, V input, V weight) { return hn::Add(sum, hn::Mul(input, weight)); }
};

struct Halves : Format<float> {
  // A zero loses its sign, which no sum that starts at +0 can show.
  static HWY_INLINE V round(V value) {
    const D d;
    const V binade = hn::And(value, hn::BitCast(d, hn::Set(hn::RebindToSigned<D>(), 0x7f800000)));
    const V rounder =
        hn::Mul(hn::Min(hn::Max(binade, hn::Set(d, 0x1p-14F)), hn::Set(d, 0x1p16F)), hn::Set(d, 0x1.8p13F));
    const V rounded = hn::Sub(hn::Add(value, rounder), rounder);
    return hn::Mul(hn::Mul(rounded, hn::Set(d, 0x1p112F)), hn::Set(d, 0x1p-112F));  // 65536 becomes infinite.
  }
  static HWY_INLINE V step(V sum, V input, V weight) {
    return round(hn::Add(sum, round(hn::Mul(input, weight))));
  }
};

struct Pairs : Format<int32_t> {
  static HWY_INLINE V step(V sum, V input, V weight) {
#if HWY_ARCH_X86
    const hn::Repartition<int16_t, D> halves;
    V unused = sum;
    return hn::ReorderWidenMulAccumulate(D(), hn::BitCast(halves, input), hn::BitCast(halves, weight), sum,
                                         unused);
#else
    const V low =
        hn::Mul(hn::ShiftRight<16>(hn::ShiftLeft<16>(input)), hn::ShiftRight<16>(hn::ShiftLeft<16>(weight)));
    return hn::Add(hn::Add(sum, low), hn::Mul(hn::ShiftRight<16>(input), hn::ShiftRight<16>(weight)));
#endif
  }
};

#ifdef TOSAKIT_VNNI
struct VnniPairs : Format<int32_t> {
  static HWY_INLINE V step(V sum, V input, V weight) {
    TOSAKIT_VNNI("vpdpwssd", sum, input, weight);
    return sum;
  }
};

struct VnniQuads : Format<int32_t> {
  static HWY_INLINE V step(V sum, V input, V weight) {
    TOSAKIT_VNNI("vpdpbusd", sum, input, weight);
    return sum;
  }
};
#endif

// The sums of a block of rows and channel vectors must fit the registers.
constexpr size_t kMaxVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr size_t block_rows(size_t vectors) { return vectors == kMaxVectors ? 6 : 8; }

template <class F, size_t kRows, size_t kVectors>
HWY_NOINLINE void gemm_block(const GemmTile& tile, size_t row, size_t channel) {
  using T = typename F::T;
  const typename F::D d;
  const size_t depth = tile.depth;
  const size_t channels = tile.channels;
  const T* inputs = static_cast<const T*>(tile.inputs) + row * depth;
  const T* weights = static_cast<const T*>(tile.weights) + channel * depth;

  typename F::V sums[kRows][kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] =
        hn::LoadU(d, static_cast<const T*>(tile.initial) + channel + i % kVectors * F::kLanes);
  }
  size_t k = 0;
  do {
    typename F::V weight[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) weight[v] = hn::Load(d, weights + (v * depth + k) * F::kLanes);
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
      T unit;
      hwy::CopyBytes<sizeof(T)>(inputs + r * depth + k, &unit);
      const auto input = hn::Set(d, unit);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = F::step(sums[r][v], input, weight[v]);
    }
  } while (++k < depth);

  T* output = static_cast<T*>(tile.sums) + row * channels + channel;
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(sums[i / kVectors][i % kVectors], d,
               output + i / kVectors * channels + i % kVectors * F::kLanes);
  }
}

template <class F, size_t kVectors = kMaxVectors>
void gemm_panel(const GemmTile& tile, size_t channel, size_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return gemm_panel<F, kVectors - 1>(tile, channel, vectors);
  }
  constexpr size_t kRows = block_rows(kVectors);
  size_t row = 0;
  for (; row + kRows <= tile.rows; row += kRows) gemm_block<F, kRows, kVectors>(tile, row, channel);
  for (; row + 2 <= tile.rows; row += 2) gemm_block<F, 2, kVectors>(tile, row, channel);
  if (row < tile.rows) gemm_block<F, 1, kVectors>(tile, row, channel);
}

// The last vector of a row spills into the rows below. Both kernels therefore go down the rows and
// backwards through the channels, so that what spilled is overwritten later.
template <class F>
void gemm(const GemmTile& tile) {
  for (size_t left = hwy::DivCeil(tile.channels, F::kLanes); left > 0;) {
    const size_t vectors = left / hwy::DivCeil(left, kMaxVectors);
    left -= vectors;
    gemm_panel<F>(tile, left * F::kLanes, vectors);
  }
}

template <class F, size_t kPixels>
HWY_NOINLINE void depthwise_block(const DepthwiseRow row, size_t pixel) {
  using T = typename F::T;
  const typename F::D d;
  const size_t padded = hwy::RoundUpTo(row.channels, F::kLanes);
  for (size_t channel = padded; channel > 0;) {
    channel -= F::kLanes;
    typename F::V sums[kPixels];
#pragma GCC unroll 8
    for (size_t p = 0; p < kPixels; ++p) sums[p] = hn::LoadU(d, static_cast<const T*>(row.initial) + channel);
    size_t tap = 0;
    do {
      const auto weight = hn::Load(d, static_cast<const T*>(row.weights) + tap * padded + channel);
      const T* inputs = static_cast<const T*>(row.taps[tap]) + pixel * row.pixel_step + channel;
#pragma GCC unroll 8
      for (size_t p = 0; p < kPixels; ++p)
        sums[p] = F::step(sums[p], hn::LoadU(d, inputs + p * row.pixel_step), weight);
    } while (++tap < row.tap_count);
#pragma GCC unroll 8
    for (size_t p = 0; p < kPixels; ++p)
      hn::StoreU(sums[p], d, static_cast<T*>(row.sums) + (pixel + p) * row.channels + channel);
  }
}

template <class F>
void depthwise(const DepthwiseRow& row) {
  size_t pixel = 0;
  // Feature maps are mostly 7 or 8 times a power of two wide.
  for (; row.pixels % 7 == 0 && pixel < row.pixels; pixel += 7) depthwise_block<F, 7>(row, pixel);
  for (; pixel + 8 <= row.pixels; pixel += 8) depthwise_block<F, 8>(row, pixel);
  for (; pixel + 3 <= row.pixels; pixel += 3) depthwise_block<F, 3>(row, pixel);
  for (; pixel < row.pixels; ++pixel) depthwise_block<F, 1>(row, pixel);
}

// A vector whose 16-byte blocks come from addresses `step` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const uint32_t* first, size_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + hn::MaxLanes(half) / 4 * step, step),
                       load_blocks(half, first, step));
  }
}

template <class T>
void interleave(const void* rows, void* packed, size_t depth) {
  constexpr size_t kLanes = Format<T>::kLanes;
  size_t k = 0;
  if constexpr (sizeof(T) == 4) {
    const hn::ScalableTag<uint32_t> d;
    for (; k + 4 <= depth; k += 4) {  // Each block transposes four steps of four lanes.
      const auto row = [&](size_t lane) HWY_ATTR {
        return load_blocks(d, static_cast<const uint32_t*>(rows) + lane * depth + k, 4 * depth);
      };
      const hn::Vec<decltype(d)> in[] = {row(0), row(1), row(2), row(3)};
      const hn::Vec<decltype(d)> low[] = {hn::InterleaveLower(d, in[0], in[2]),
                                          hn::InterleaveLower(d, in[1], in[3])};
      const hn::Vec<decltype(d)> high[] = {hn::InterleaveUpper(d, in[0], in[2]),
                                           hn::InterleaveUpper(d, in[1], in[3])};
      uint32_t* out = static_cast<uint32_t*>(packed) + k * kLanes;
      hn::Store(hn::InterleaveLower(d, low[0], low[1]), d, out);
      hn::Store(hn::InterleaveUpper(d, low[0], low[1]), d, out + kLanes);
      hn::Store(hn::InterleaveLower(d, high[0], high[1]), d, out + 2 * kLanes);
      hn::Store(hn::InterleaveUpper(d, high[0], high[1]), d, out + 3 * kLanes);
    }
  }
  for (; k < depth; ++k) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      hwy::CopyBytes<sizeof(T)>(static_cast<const T*>(rows) + lane * depth + k,
                                static_cast<T*>(packed) + k * kLanes + lane);
    }
  }
}

template <class F>
DotLanes lanes_of() {
  return {F::kLanes, gemm<F>, depthwise<F>, interleave<typename F::T>};
}

DotLanes find_lanes(LaneFormat format, [[maybe_unused]] bool vnni) {
#ifdef TOSAKIT_VNNI
  if (format == LaneFormat::int8_quads)
    return {VnniQuads::kLanes, gemm<VnniQuads>, nullptr, interleave<int32_t>};
  if (format == LaneFormat::int16_pairs && vnni) return lanes_of<VnniPairs>();
#endif
  switch (format) {
    case LaneFormat::fp16: return lanes_of<Halves>();
    case LaneFormat::fp32: return lanes_of<Floats<float>>();
    case LaneFormat::fp64: return lanes_of<Floats<double>>();
    default: return lanes_of<Pairs>();
  }
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

DotLanes find_dot_lanes(Target target, LaneFormat format) {
  return TOSAKIT_VARIANT(target, find_lanes)(format, has_vnni(target));
}

}  // namespace tosakit
#endif
