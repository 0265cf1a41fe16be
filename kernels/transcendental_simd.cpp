// The bits of kernels/math.h, sooner. An fp32 result is the rounding of a far more exact value, so a quick
// estimate of that value nearly always settles it. A lane that is left in doubt takes the literal rule.
#include <numbers>

#include "kernels/dispatch.h"
#include "kernels/element_rules.h"
#include "kernels/transcendental.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transcendental_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace exact = math::detail;

constexpr hn::ScalableTag<double> d;
constexpr hn::Rebind<uint64_t, decltype(d)> du;
constexpr hn::Rebind<float, decltype(d)> df;
constexpr size_t kLanes = hn::MaxLanes(d);
constexpr size_t kVectors = 4;  // At a time, since each is one long chain of steps.
using V = hn::Vec<decltype(d)>;
using Mask = hn::Mask<decltype(d)>;

// Adding this leaves the nearest integer in the lowest bits.
constexpr double kRounder = 0x1.8p52;
// Each estimate's relative error is below a quarter of this, whether or not MulAdd is fused.
constexpr double kDoubt = 0x1p-36;

HWY_INLINE V all(double value) { return hn::Set(d, value); }
HWY_INLINE V only_if(Mask valid, V value) {
  return hn::Or(value, hn::VecFromMask(d, hn::Not(valid)));
}  // Or NaN.

// Keeps a NaN, as x86 does for the second operand.
HWY_INLINE V limited(V x, double limit) {
  const V inside = hn::Min(all(limit), hn::Max(all(-limit), x));
  return HWY_ARCH_X86 ? inside : hn::IfThenElse(x == x, inside, x);
}

template <int kCount>
HWY_INLINE V shifted_left(V value) {
  return hn::BitCast(d, hn::ShiftLeft<kCount>(hn::BitCast(du, value)));
}

// Of the first `kTerms` coefficients. The even and the odd powers are two chains, which run side by side.
template <size_t kTerms, size_t kGiven>
HWY_INLINE V polynomial(const std::array<double, kGiven>& coefficients, V x) {
  const V square = x * x;
  V chains[2];
  chains[(kTerms - 1) % 2] = all(coefficients[kTerms - 1]);
  chains[kTerms % 2] = all(coefficients[kTerms - 2]);
#pragma GCC unroll 32
  for (size_t i = kTerms - 2; i > 0; --i)
    chains[(i - 1) % 2] = hn::MulAdd(chains[(i - 1) % 2], square, all(coefficients[i - 1]));
  return hn::MulAdd(chains[1], x, chains[0]);
}

// e^x is (1 + fraction) * scale. Beyond the limits, fp32 has only 0 and infinity.
struct Exponential {
  HWY_INLINE explicit Exponential(V given) {
    const V x = limited(given, 110);
    const V shifted = hn::MulAdd(x, all(std::numbers::log2e), all(kRounder + 1023));
    const V rest = hn::NegMulAdd(shifted - all(kRounder + 1023), all(std::numbers::ln2), x);
    fraction = hn::MulAdd(rest * rest, polynomial<9>(exact::kExpTerms, rest), rest);
    scale = shifted_left<52>(shifted);
  }

  V fraction;
  V scale;
};

HWY_INLINE V estimate_exp(V x) {
  const Exponential e(x);
  return hn::MulAdd(e.fraction, e.scale, e.scale);
}

HWY_INLINE V estimate_sigmoid(V x) { return all(1) / (all(1) + estimate_exp(hn::Neg(x))); }

HWY_INLINE V estimate_tanh(V x) {
  const Exponential e(hn::Abs(x + x));
  const V less_one = hn::MulAdd(e.fraction, e.scale, e.scale - all(1));
  return hn::CopySignToAbs(less_one / (less_one + all(2)), x);
}

template <size_t kTerms>
HWY_INLINE V estimate_log(V x) {
  const auto least = hn::BitCast(du, all(std::numbers::sqrt2 / 2));
  const auto moved = hn::BitCast(du, x) + (hn::BitCast(du, all(1)) - least);
  const V exponent = hn::Or(hn::BitCast(d, hn::ShiftRight<52>(moved)), all(0x1p52)) - all(0x1p52 + 1023);
  const V mantissa = hn::BitCast(d, hn::And(moved, hn::Set(du, (uint64_t{1} << 52) - 1)) + least);
  const V s = (mantissa - all(1)) / (mantissa + all(1));
  const V series = hn::MulAdd(s * s, polynomial<kTerms>(exact::kAtanhTerms, s * s), all(2));
  return only_if(hn::And(x > all(0), x < all(math::kInfinity)),
                 hn::MulAdd(s, series, exponent * all(std::numbers::ln2)));
}

HWY_INLINE V estimate_pow(V x, V y) {
  return only_if(hn::Abs(y) < all(math::kInfinity), estimate_exp(y * estimate_log<8>(x)));
}

// Takes off whole half turns for the sine, and those and a quarter turn for the cosine.
template <bool kCosine>
HWY_INLINE V estimate_wave(V x) {
  constexpr double kPiHigh = 0x1.921fb544p1;  // Short enough for exact products.
  constexpr double kPiLow = 0x1.0b4611a626331p-33;
  const V shifted = hn::MulAdd(x, all(std::numbers::inv_pi), all(kCosine ? 0.5 : 0)) + all(kRounder);
  const V halves = kCosine ? shifted - all(kRounder) - all(0.5) : shifted - all(kRounder);
  const V rest = hn::NegMulAdd(halves, all(kPiLow), hn::NegMulAdd(halves, all(kPiHigh), x));
  const V z = hn::Neg(rest * rest);
  const V sine = rest * hn::MulAdd(z, polynomial<8>(exact::kSinTerms, z), all(1));
  return only_if(hn::Abs(x) <= all(0x1p15), hn::Xor(sine, shifted_left<63>(shifted)));
}

// erf(x) / x for x up to 4, in powers of x^2 / 8 - 1: Chebyshev's interpolation.
constexpr auto kErfTerms = [] {
  constexpr size_t kCount = 25;
  std::array<double, kCount> terms{};
  for (size_t node = 0; node < kCount; ++node) {
    const double angle = math::kPi * (static_cast<double>(node) + 0.5) / kCount;
    const double x = 4 * math::cos(angle / 2);
    const double value = math::erf(x) / x;
    for (size_t n = 0; n < kCount; ++n)
      terms[n] += value * math::cos(static_cast<double>(n) * angle) * (n == 0 ? 1 : 2) / kCount;
  }
  std::array<double, kCount> powers{};
  std::array<double, kCount> current{1};  // T(n), from T(n + 1) = 2 t T(n) - T(n - 1).
  std::array<double, kCount> previous{0, 1};
  for (const double term : terms) {
    for (size_t i = 0; i < kCount; ++i) {
      powers[i] += term * current[i];
      previous[i] = (i > 0 ? 2 * current[i - 1] : 0) - previous[i];
    }
    std::swap(current, previous);
  }
  return powers;
}();

HWY_INLINE V estimate_erf(V given) {
  const V x = limited(given, 4);  // From there on, fp32 has only 1.
  return x * polynomial<kErfTerms.size()>(kErfTerms, hn::MulAdd(x * x, all(0.125), all(-1)));
}

template <class D>
struct Lanes {
  hn::Vec<D> results;
  hn::Mask<D> settled;
};

template <auto kEstimate>
struct Rounded {
  using T = float;
  template <class... Inputs>
  static HWY_INLINE auto settle(const Inputs*... inputs) {
    const V estimate = kEstimate(hn::PromoteTo(d, hn::LoadU(df, inputs))...);
    const auto low = hn::DemoteTo(df, estimate * all(1 - kDoubt));
    return Lanes<decltype(df)>{low, low == hn::DemoteTo(df, estimate * all(1 + kDoubt))};
  }
};

// exact::turned_sin(), step by step, but for its reduction in integers. That gives the fraction of a quarter
// turn cut off at 2^-64 and then rounded, which a pair of doubles nearly always settles.
template <bool kCosine>
struct Wave {
  using T = double;
  static HWY_INLINE V top_half(V value) {
    return value * all(0x1p27 + 1) - (value * all(0x1p27 + 1) - value);
  }

  static HWY_INLINE Lanes<decltype(d)> settle(const double* inputs) {
    constexpr double kHigh = 0x1.45f306dc9c883p-1;  // These two are 2 / pi.
    constexpr double kLow = -0x1.6b01ec5417056p-55;
    const V given = hn::LoadU(d, inputs);
    const V x = hn::Abs(given);
    const V turns = x * all(kHigh);
    const V tops[] = {top_half(x), top_half(all(kHigh))};
    const V rests[] = {x - tops[0], all(kHigh) - tops[1]};
    const V low =
        (((tops[0] * tops[1] - turns) + tops[0] * rests[1] + rests[0] * tops[1]) + rests[0] * rests[1]) +
        x * all(kLow);
    const V shifted = turns + all(kRounder);
    const V high = turns - (shifted - all(kRounder));
    const V fraction = high + (low + hn::CopySignToAbs(all(0x1p-75), high));
    const Mask settled = hn::And(fraction == high + (low - hn::CopySignToAbs(all(0x1p-64 + 0x1p-75), high)),
                                 hn::Abs(hn::Abs(fraction) - all(0.25)) < all(0.25 - 0x1p-10));
    const Mask is_small = x <= all(math::kPi / 4);

    const V rest = hn::IfThenElse(is_small, x, fraction * all(math::kPi / 2));
    const auto quarters =
        hn::IfThenZeroElse(hn::RebindMask(du, is_small), hn::BitCast(du, shifted)) + hn::Set(du, kCosine);
    const Mask is_odd = hn::RebindMask(d, hn::TestBit(quarters, hn::Set(du, 1)));
    const V z = hn::Neg(rest) * rest;
    const auto term = [&](size_t i) HWY_ATTR {
      return hn::IfThenElse(is_odd, all(exact::kCosTerms[i]), all(exact::kSinTerms[i]));
    };
    V sum = term(exact::kSinTerms.size() - 1);
#pragma GCC unroll 8
    for (size_t i = exact::kSinTerms.size() - 1; i > 0; --i) sum = sum * z + term(i - 1);
    const V first = hn::IfThenElse(is_odd, all(1), rest);
    const V signs = hn::BitCast(d, hn::ShiftLeft<62>(quarters));
    return {
        hn::Xor(first + first * z * sum, hn::And(kCosine ? signs : hn::Xor(signs, given), hn::SignBit(d))),
        hn::Or(is_small, hn::And(settled, x < all(0x1p20)))};
  }
};

// Two terms of the series for each 16-byte block, from every other one of `series`.
template <class D>
HWY_INLINE hn::Vec<D> load_terms(D blocks, const double* const* series, size_t first) {
  if constexpr (hn::MaxLanes(D()) == 2) {
    return hn::LoadU(blocks, *series + first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(blocks, load_terms(half, series + hn::MaxLanes(half), first),
                       load_terms(half, series, first));
  }
}

// math::erf(), step by step.
struct Erf {
  using T = double;
  static HWY_INLINE Lanes<decltype(d)> settle(const double* inputs) {
    const V x = hn::LoadU(d, inputs);
    const Mask is_inside = hn::Abs(x) < all(6);
    const V inside = hn::IfThenElse(is_inside, hn::Abs(x), all(6));
    const hn::Rebind<int32_t, decltype(d)> di;
    const auto node = hn::ShiftRight<1>(hn::DemoteTo(di, inside * all(16)) + hn::Set(di, 1));
    int32_t nodes[kLanes];
    hn::StoreU(node, di, nodes);
    const double* series[kLanes];
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) series[lane] = exact::kErfSeries[nodes[lane]].data();
    const V offset = inside - hn::PromoteTo(d, node) * all(0.125);
    V sum = hn::InterleaveUpper(d, load_terms(d, series, exact::kErfTerms - 2),
                                load_terms(d, series + 1, exact::kErfTerms - 2));
    static_assert(exact::kErfTerms % 2 == 1);
#pragma GCC unroll 8
    for (size_t next = exact::kErfTerms - 1; next > 0; next -= 2) {
      const V even = load_terms(d, series, next - 2);
      const V odd = load_terms(d, series + 1, next - 2);
      sum = (sum * offset + hn::InterleaveUpper(d, even, odd)) * offset + hn::InterleaveLower(d, even, odd);
    }
    return {hn::CopySign(hn::IfThenElse(hn::And(is_inside, sum < all(1)), sum, all(1)), x), x == x};
  }
};

struct AnyViolation {
  void require(bool holds, Rule) { failed |= !holds; }

  bool failed = false;
};

template <class Apply, class T, class... Inputs>
HWY_NOINLINE bool one_by_one(T* results, size_t count, const Inputs*... inputs) {
  AnyViolation spec;
  for (size_t i = 0; i < count; ++i) results[i] = Apply{}(ElementParams(), spec, inputs[i]...);
  return !spec.failed;
}

template <class Shortcut, class Apply, size_t... kInput>
bool rows(const ElementParams&, const ElementInputs& given, void* output, size_t count) {
  using T = typename Shortcut::T;
  const T* const inputs[] = {static_cast<const T*>(given[kInput])...};
  T* results = static_cast<T*>(output);
  const hn::Rebind<T, decltype(d)> dt;
  bool sound = true;
  size_t i = 0;
  for (; i + kVectors * kLanes <= count; i += kVectors * kLanes) {
    const auto settle = [&](size_t v) HWY_ATTR __attribute__((always_inline)) {
      return Shortcut::settle((inputs[kInput] + i + v * kLanes)...);
    };
    const std::array lanes{settle(0), settle(1), settle(2), settle(3)};
    const auto settled =
        hn::And(hn::And(lanes[0].settled, lanes[1].settled), hn::And(lanes[2].settled, lanes[3].settled));
    const bool all_settled = hn::AllTrue(dt, settled);
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t at = i + v * kLanes;
      if (HWY_LIKELY(all_settled) || hn::AllTrue(dt, lanes[v].settled)) {
        hn::StoreU(lanes[v].results, dt, results + at);
      } else {
        sound &= one_by_one<Apply>(results + at, kLanes, (inputs[kInput] + at)...);
      }
    }
  }
  return one_by_one<Apply>(results + i, count - i, (inputs[kInput] + i)...) && sound;
}

template <class Shortcut, double (*kFunction)(double)>
constexpr ElementKernel::Tuned kUnary{rows<Shortcut, rules::Transcendental<kFunction>, 0>, nullptr};

ElementKernel::Tuned find_kernel(ElementOp op, DType type) {
  using enum ElementOp;
  if (type == DType::fp64 && op == cos) return kUnary<Wave<true>, math::cos>;
  if (type == DType::fp64 && op == sin) return kUnary<Wave<false>, math::sin>;
  if (type == DType::fp64 && op == erf) return kUnary<Erf, math::erf>;
  if (type != DType::fp32) return {};
  switch (op) {
    case cos: return kUnary<Rounded<estimate_wave<true>>, math::cos>;
    case erf: return kUnary<Rounded<estimate_erf>, math::erf>;
    case exp: return kUnary<Rounded<estimate_exp>, math::exp>;
    case log: return kUnary<Rounded<estimate_log<6>>, math::log>;
    case pow: return {rows<Rounded<estimate_pow>, rules::Pow, 0, 1>, nullptr};
    case sigmoid: return kUnary<Rounded<estimate_sigmoid>, math::sigmoid>;
    case sin: return kUnary<Rounded<estimate_wave<false>>, math::sin>;
    case tanh: return kUnary<Rounded<estimate_tanh>, math::tanh>;
    default: return {};
  }
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

ElementKernel::Tuned find_tuned_transcendental(Target target, ElementOp op, DType type) {
  return TOSAKIT_VARIANT(target, find_kernel)(op, type);
}

}  // namespace tosakit
#endif
