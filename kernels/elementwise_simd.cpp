// The tuned driver of the elementwise rules: a loop that the compiler vectorises for each target.
#include "kernels/dispatch.h"
#include "kernels/element_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Only remembers that something failed, so that no element leaves the loop.
struct AnyViolation {
  void require(bool holds, Rule) { failed |= holds ? 0 : 1; }

  uint32_t failed = 0;
};

template <class Apply, class... Inputs>
[[gnu::flatten]] bool apply_to_rows(const ElementParams params, void* output, size_t count,
                                    const Inputs*... inputs) {
  AnyViolation spec;
  auto* results = static_cast<decltype(Apply{}(params, spec, *inputs...))*>(output);
  // An output that is an input overlaps it exactly, so no step depends on another.
#if HWY_COMPILER_CLANG
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (size_t i = 0; i < count; ++i) {
    const auto result = Apply{}(params, spec, inputs[i]...);
    if constexpr (std::is_class_v<decltype(result)>) {
      results[i].bits = result.bits;  // The vectoriser copies no structs.
    } else {
      results[i] = result;
    }
  }
  return spec.failed == 0;
}

template <class Apply, class A, class B = void, class C = void>
bool rows(const ElementParams& params, const ElementInputs& in, void* output, size_t count) {
  const auto* a = static_cast<const A*>(in[0]);
  const auto* b = static_cast<const B*>(in[1]);
  const auto* c = static_cast<const C*>(in[2]);
  if constexpr (std::is_void_v<B>) {
    return apply_to_rows<Apply>(params, output, count, a);
  } else if constexpr (std::is_void_v<C>) {
    return apply_to_rows<Apply>(params, output, count, a, b);
  } else {
    return apply_to_rows<Apply>(params, output, count, a, b, c);
  }
}

template <class T, class... Types>
constexpr bool kIsAnyOf = (std::is_same_v<T, Types> || ...);

// A float sum or product is one long chain, so several rows take turns. Gives how many it has done.
template <class Operator, class T>
size_t fold_side_by_side(T* totals, const T* input, size_t rows, size_t length) {
  constexpr size_t kRows = 8;
  size_t row = 0;
  for (; row + kRows <= rows; row += kRows, input += kRows * length) {
    T values[kRows];
    std::copy_n(totals + row, kRows, values);
    for (size_t i = 0; i < length; ++i) {
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) values[r] = Operator{}(values[r], input[r * length + i]);
    }
    std::transform(values, values + kRows, totals + row, canonical<T>);
  }
  return row;
}

// The order of a float maximum or minimum shows only where there is a NaN or a -0. Nothing, if there is.
template <bool kMaximum, class T>
std::optional<T> plain_extreme(const T* row, size_t length) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  if (length < hn::Lanes(d)) return std::nullopt;
  auto best = hn::LoadU(d, row);
  auto plain = hn::FirstN(d, hn::Lanes(d));
  for (size_t i = 0; i < length; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, row + std::min(i, length - hn::Lanes(d)));
    const auto is_minus_zero =
        hn::RebindMask(d, hn::BitCast(bits, value) == hn::BitCast(bits, hn::SignBit(d)));
    plain = hn::And(plain, hn::AndNot(is_minus_zero, value == value));
    best = kMaximum ? hn::Max(best, value) : hn::Min(best, value);
  }
  if (!hn::AllTrue(d, plain)) return std::nullopt;
  return hn::GetLane(kMaximum ? hn::MaxOfLanes(d, best) : hn::MinOfLanes(d, best));
}

template <class Apply, class T>
[[gnu::flatten]] bool fold(const ElementParams& params, void* results, const void* input, size_t rows,
                           size_t length) {
  using namespace rules;
  AnyViolation spec;
  T* totals = static_cast<T*>(results);
  size_t row = 0;
  if constexpr (std::floating_point<T> && kIsAnyOf<Apply, Add, Mul>) {
    using Operator = std::conditional_t<std::is_same_v<Apply, Add>, std::plus<>, std::multiplies<>>;
    row = fold_side_by_side<Operator>(totals, static_cast<const T*>(input), rows, length);
  }
  for (; row < rows; ++row) {
    const T* values = static_cast<const T*>(input) + row * length;
    if constexpr (std::floating_point<T> && kIsAnyOf<Apply, Extreme<true>, Extreme<false>>) {
      if (const auto extreme = plain_extreme<std::is_same_v<Apply, Extreme<true>>>(values, length)) {
        totals[row] = Apply{}(params, spec, totals[row], *extreme);
        continue;
      }
    }
    T total = totals[row];
    for (size_t i = 0; i < length; ++i) total = static_cast<T>(Apply{}(params, spec, total, values[i]));
    totals[row] = total;
  }
  return spec.failed == 0;
}

// The compiler cannot see that one word holds both of the entries that an int16 reads.
bool table_rows(const ElementParams& params, const ElementInputs& in, void* output, size_t count) {
  const hn::ScalableTag<int32_t> d;
  const auto* values = static_cast<const int16_t*>(in[0]);
  const auto* middle = reinterpret_cast<const int32_t*>(static_cast<const int16_t*>(params.table) + 256);
  auto* results = static_cast<int32_t*>(output);
  auto lost_bits = hn::Zero(d);
  const auto low_half = [](hn::Vec<decltype(d)> word)
                            HWY_ATTR { return hn::ShiftRight<16>(hn::ShiftLeft<16>(word)); };
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto value = hn::PromoteTo(d, hn::LoadU(hn::Rebind<int16_t, decltype(d)>(), values + i));
    const auto entries = hn::GatherOffset(d, middle, hn::ShiftLeft<1>(hn::ShiftRight<7>(value)));
    const auto slope = hn::ShiftRight<16>(entries) - low_half(entries);
    lost_bits = hn::Or(lost_bits, hn::Xor(slope, low_half(slope)));
    hn::StoreU(hn::ShiftLeft<7>(low_half(entries)) + slope * hn::And(value, hn::Set(d, 127)), d, results + i);
  }
  return apply_to_rows<rules::Table>(params, results + i, count - i, values + i) &&
         hn::AllTrue(d, lost_bits == hn::Zero(d));
}

// Those that transcendental_simd.cpp serves need not be compiled here.
template <class Apply, class T>
constexpr bool kHasShortcut =
    kIsAnyOf<Apply, rules::Transcendental<math::cos>, rules::Transcendental<math::erf>,
             rules::Transcendental<math::sin>> ||
    (std::is_same_v<T, float> &&
     kIsAnyOf<Apply, rules::Pow, rules::Transcendental<math::exp>, rules::Transcendental<math::log>,
              rules::Transcendental<math::sigmoid>, rules::Transcendental<math::tanh>>);

struct TunedDriver {
  using Kernel = ElementKernel::Tuned;

  template <class Apply, class First, class... Others>
  static Kernel make() {
    using namespace rules;
    Kernel kernel{};
    if constexpr (std::is_same_v<Apply, Table> && std::is_same_v<First, int16_t>) {
      kernel.rows = table_rows;
    } else if constexpr (!kHasShortcut<Apply, First>) {
      kernel.rows = rows<Apply, First, Others...>;
    }
    if constexpr (kIsAnyOf<Apply, Add, AddFp16, Mul, Extreme<true>, Extreme<false>, Plain<std::bit_and<>>,
                           Plain<std::bit_or<>>>) {
      kernel.fold = fold<Apply, First>;
    }
    return kernel;
  }
};

ElementKernel::Tuned find_kernel(ElementOp op, DType in, DType out) {
  return ElementTable<TunedDriver>::find(op, in, out);
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

ElementKernel::Tuned find_tuned_element_kernel(Target target, ElementOp op, DType in, DType out) {
  return TOSAKIT_VARIANT(target, find_kernel)(op, in, out);
}

}  // namespace tosakit
#endif
