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
#if HWY_TARGET == HWY_AVX2
    // Left to itself, GCC multiplies ahead of the additions and runs out of registers.
    V products;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+x"(sum.raw), "=&x"(products.raw)
                 : "x"(input.raw), "x"(weight.raw));
    return sum;
#elif HWY_ARCH_X86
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

#if HWY_TARGET == HWY_AVX2
  // Two steps with one input. In this order they are spread better over the CPU's pipes.
  static HWY_INLINE void step_both(V (&sums)[2], V input, const V (&weights)[2]) {
    V products;
    asm volatile("vpmaddwd %3, %4, %2\n\tvpmaddwd %3, %5, %3\n\tvpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
                 : "+x"(sums[0].raw), "+x"(sums[1].raw), "=&x"(products.raw), "+&x"(input.raw)
                 : "x"(weights[0].raw), "x"(weights[1].raw));
  }
#endif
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

// Takes the rows from `row` on, as long as there is a whole block of them. Gives the first that is left.
template <class F, size_t kRows, size_t kVectors>
HWY_NOINLINE size_t gemm_blocks(const GemmTile& given, size_t row, size_t channel) {
  using T = typename F::T;
  const typename F::D d;
  const GemmTile tile = given;  // Which the stores cannot change.
  const T* initial = static_cast<const T*>(tile.initial) + channel;
  const T* panel = static_cast<const T*>(tile.weights) + channel / F::kLanes * tile.vector_step;
  T* output = static_cast<T*>(tile.sums) + row * tile.sum_step + channel;
  for (; row + kRows <= tile.rows.size(); row += kRows) {
    typename F::V sums[kRows][kVectors];
    const std::byte* inputs[kRows];
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
      inputs[r] = tile.inputs + tile.rows[row + r];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(d, initial + v * F::kLanes);
    }
    const T* weights = panel;
    const ptrdiff_t* run = tile.runs.data();
    do {
      ptrdiff_t at = *run;
      const ptrdiff_t end = at + static_cast<ptrdiff_t>(tile.run_depth * sizeof(T));
      do {
        typename F::V weight[kVectors];
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) weight[v] = hn::LoadU(d, weights + v * tile.vector_step);
        weights += tile.depth_step;
#pragma GCC unroll 8
        for (size_t r = 0; r < kRows; ++r) {
          T unit;
          hwy::CopyBytes<sizeof(T)>(inputs[r] + at, &unit);
          const auto input = hn::Set(d, unit);
          if constexpr (requires { F::step_both(sums[r], input, weight); }) {
            F::step_both(sums[r], input, weight);
          } else {
#pragma GCC unroll 4
            for (size_t v = 0; v < kVectors; ++v) sums[r][v] = F::step(sums[r][v], input, weight[v]);
          }
        }
      } while ((at += sizeof(T)) != end);
    } while (++run != tile.runs.data() + tile.runs.size());
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r, output += tile.sum_step) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], d, output + v * F::kLanes);
    }
  }
  return row;
}

template <class F, size_t kVectors = kMaxVectors>
void gemm_panel(const GemmTile& tile, size_t channel, size_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return gemm_panel<F, kVectors - 1>(tile, channel, vectors);
  }
  constexpr size_t kRows = block_rows(kVectors);
  const size_t rows = tile.rows.size();
  size_t row = rows >= kRows ? gemm_blocks<F, kRows, kVectors>(tile, 0, channel) : 0;
  if (row + 2 <= rows) row = gemm_blocks<F, 2, kVectors>(tile, row, channel);
  if (row < rows) gemm_blocks<F, 1, kVectors>(tile, row, channel);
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

// A vector whose 16-byte blocks come from addresses `step` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* first, size_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + hn::MaxLanes(half) / 4 * step, step),
                       load_blocks(half, first, step));
  }
}

template <class D>
HWY_INLINE void store_blocks(hn::Vec<D> value, D d, hn::TFromD<D>* first, size_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(value, d, first);
  } else {
    const hn::Half<D> half;
    store_blocks(hn::LowerHalf(half, value), half, first, step);
    store_blocks(hn::UpperHalf(half, value), half, first + hn::MaxLanes(half) / 4 * step, step);
  }
}

// The sums of one pixel's vector of operands, which grow by one tap in a step.
template <class F, class T = typename F::T>
struct ChannelSums {
  using Operand = T;
  using Operands = typename F::V;
  static constexpr size_t kChannels = F::kLanes;
  static constexpr size_t kTaps = 1;

  HWY_INLINE ChannelSums() {
  }  // NOLINT(*-equals-default): an implicit one would not be compiled for the target.
  static HWY_INLINE Operands load(const T* first, const T*) { return hn::LoadU(typename F::D(), first); }
  HWY_INLINE void start(const T* initial) { sums = hn::LoadU(typename F::D(), initial); }
  HWY_INLINE void add(Operands inputs, Operands weights) { sums = F::step(sums, inputs, weights); }
  HWY_INLINE void store(T* target) const { hn::StoreU(sums, typename F::D(), target); }

  typename F::V sums;
};

// By two taps in a step. Of each eight channels, interleaving leaves four in one vector and four in another.
template <class F>
struct ChannelSums<F, int32_t> {
  using Operand = int16_t;
  struct Operands {
    typename F::V low;
    typename F::V high;
  };
  static constexpr size_t kChannels = 2 * F::kLanes;
  static constexpr size_t kTaps = 2;
  static constexpr typename F::D d{};

  HWY_INLINE ChannelSums() {}  // NOLINT(*-equals-default)
  static HWY_INLINE Operands load(const int16_t* first, const int16_t* second) {
    const hn::Repartition<int16_t, typename F::D> halves;
    const auto a = hn::LoadU(halves, first);
    const auto b = hn::LoadU(halves, second);
    return {hn::BitCast(d, hn::InterleaveLower(halves, a, b)),
            hn::BitCast(d, hn::InterleaveUpper(halves, a, b))};
  }
  HWY_INLINE void start(const int32_t* initial) {
    low = load_blocks(d, initial, 8);
    high = load_blocks(d, initial + 4, 8);
  }
  HWY_INLINE void add(const Operands& inputs, const Operands& weights) {
    low = F::step(low, inputs.low, weights.low);
    high = F::step(high, inputs.high, weights.high);
  }
  HWY_INLINE void store(int32_t* target) const {
    store_blocks(low, d, target, 8);
    store_blocks(high, d, target + 4, 8);
  }

  typename F::V low;
  typename F::V high;
};

// Takes the pixels from `pixel` on, as long as there is a whole block of them. Gives the first that is left.
template <class F, size_t kPixels>
HWY_NOINLINE size_t depthwise_blocks(const DepthwiseRow& given, size_t pixel) {
  using T = typename F::T;
  using Sums = ChannelSums<F>;
  using Operand = typename Sums::Operand;
  const DepthwiseRow row = given;
  const size_t padded = hwy::RoundUpTo(row.channels, Sums::kChannels);
  for (; pixel + kPixels <= row.pixels; pixel += kPixels) {
    for (size_t channel = padded; channel > 0;) {
      channel -= Sums::kChannels;
      Sums sums[kPixels];
      sums[0].start(static_cast<const T*>(row.initial) + channel);
#pragma GCC unroll 8
      for (size_t p = 1; p < kPixels; ++p) sums[p] = sums[0];
      const Operand* weights = static_cast<const Operand*>(row.weights) + channel;
      const std::byte* const* tap = row.taps.data();
      do {
        const auto weight = Sums::load(weights, weights + padded * (Sums::kTaps - 1));
        const auto* first = reinterpret_cast<const Operand*>(tap[0]);
        const auto* last = reinterpret_cast<const Operand*>(tap[Sums::kTaps - 1]);
#pragma GCC unroll 8
        for (size_t p = 0; p < kPixels; ++p) {
          const size_t at = (pixel + p) * row.pixel_step + channel;
          sums[p].add(Sums::load(first + at, last + at), weight);
        }
        weights += padded * Sums::kTaps;
      } while ((tap += Sums::kTaps) != row.taps.data() + row.taps.size());
#pragma GCC unroll 8
      for (size_t p = 0; p < kPixels; ++p)
        sums[p].store(static_cast<T*>(row.sums) + (pixel + p) * row.channels + channel);
    }
  }
  return pixel;
}

template <class F>
void depthwise(const DepthwiseRow& row) {
  constexpr size_t kMost = 8 / ChannelSums<F>::kTaps;
  size_t pixel = row.pixels >= kMost ? depthwise_blocks<F, kMost>(row, 0) : 0;
  if (pixel + 3 <= row.pixels) pixel = depthwise_blocks<F, 3>(row, pixel);
  if (pixel < row.pixels) depthwise_blocks<F, 1>(row, pixel);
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
