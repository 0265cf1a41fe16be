#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/dispatch.h"
#include "npu/simulator/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npu/simulator/loops_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::npu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Element>
void widen_from(int32_t zero_point, const std::byte* elements, int32_t* HWY_RESTRICT values, size_t count) {
  const auto* typed = reinterpret_cast<const Element*>(elements);
  for (size_t i = 0; i < count; ++i) values[i] = typed[i] - zero_point;
}

void widen(ElementType type, int32_t zero_point, const std::byte* elements, int32_t* values, size_t count) {
  auto* loop = widen_from<int32_t>;
  if (type.size == 1) loop = type.is_signed ? widen_from<int8_t> : widen_from<uint8_t>;
  if (type.size == 2) loop = type.is_signed ? widen_from<int16_t> : widen_from<uint16_t>;
  loop(zero_point, elements, values, count);
}

template <class Value, class Rule>
HWY_INLINE void each_pair(const int32_t* a, const int32_t* b, Value* HWY_RESTRICT values, size_t count,
                          const Rule rule) {
  for (size_t i = 0; i < count; ++i) values[i] = rule(Value{a[i]}, Value{b[i]});
}

void combine_words(const Combination& how, const int32_t* a, const int32_t* b, int32_t* values,
                   size_t count) {
  const auto each = [&](auto rule) HWY_ATTR { each_pair(a, b, values, count, rule); };
  const auto left = static_cast<int32_t>(how.a.multiplier);
  const auto right =
      static_cast<int32_t>(how.function == Function::sub ? -how.b.multiplier : how.b.multiplier);
  switch (how.function) {
    case Function::mul: return each([](int32_t x, int32_t y) { return x * y; });
    case Function::min: return each([](int32_t x, int32_t y) { return x < y ? x : y; });
    case Function::max: return each([](int32_t x, int32_t y) { return x > y ? x : y; });
    default: return each([=](int32_t x, int32_t y) { return x * left + y * right; });
  }
}

bool combine(const Combination& how, const int32_t* a, const int32_t* b, int64_t* values, size_t count) {
  const auto each = [&](auto rule) HWY_ATTR { each_pair(a, b, values, count, rule); };
  const Scaler left = how.a;
  const Scaler right = how.b;
  const int64_t sign = how.function == Function::sub ? -1 : 1;
  const Rounding rounding = how.rounding;
  switch (how.function) {
    case Function::mul: each([](int64_t x, int64_t y) { return x * y; }); break;
    case Function::min: each([](int64_t x, int64_t y) { return x < y ? x : y; }); break;
    case Function::max: each([](int64_t x, int64_t y) { return x > y ? x : y; }); break;
    case Function::abs: each([](int64_t x, int64_t) { return x < 0 ? -x : x; }); break;
    case Function::lrelu: each([=](int64_t x, int64_t) { return x < 0 ? left.apply(x) : x; }); break;
    case Function::clz:
      each([](int64_t x, int64_t) { return std::countl_zero(static_cast<uint32_t>(x)); });
      break;
    case Function::shl: each([](int64_t x, int64_t y) { return static_cast<int32_t>(x << (y & 31)); }); break;
    case Function::shr:
      each([=](int64_t x, int64_t y) { return Scaler({1, static_cast<int>(y & 31)}, rounding).apply(x); });
      break;
    default: each([=](int64_t x, int64_t y) { return left.apply(x) + sign * right.apply(y); });
  }
  return how.function < Function::shr || std::all_of(b, b + count, [](int32_t y) { return y == (y & 31); });
}

template <class Total>
void pool(bool maximum, const int32_t* values, Total* HWY_RESTRICT totals, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const Total value = values[i];
    totals[i] = !maximum ? totals[i] + value : value > totals[i] ? value : totals[i];
  }
}

int32_t fold_words(bool maximum, const int32_t* values, size_t count) {
  const hn::CappedTag<int32_t, 8> d;
  if (!maximum) return std::accumulate(values, values + count, 0);
  if (count < hn::Lanes(d)) return *std::max_element(values, values + count);
  auto greatest = hn::LoadU(d, values + count - hn::Lanes(d));
  for (size_t i = 0; i + hn::Lanes(d) < count; i += hn::Lanes(d))
    greatest = hn::Max(greatest, hn::LoadU(d, values + i));
  return hn::GetLane(hn::MaxOfLanes(d, greatest));
}

template <class Value, class Result>
void scale(const ScaleRun& given, const Value* values, void* results, size_t count) {
  const ScaleRun run = given;
  Result* HWY_RESTRICT typed = static_cast<Result*>(results);
  for (size_t i = 0; i < count; ++i) {
    Scaler scaler;
    scaler.multiplier = run.multiplier[i];
    scaler.nudge = run.nudge[i];
    scaler.negative_nudge = run.negative_nudge[i];
    scaler.shift = run.shift[i];
    const int64_t scaled = scaler.apply(values[i] + run.bias[i]) + run.zero_point;
    const int64_t raised = scaled < run.clip.min ? run.clip.min : scaled;
    typed[i] = static_cast<Result>(raised > run.clip.max ? run.clip.max : raised);
  }
}

template <class Result>
void scale_words(const WordScaleRun& given, const int32_t* values, void* results, size_t count) {
  const WordScaleRun run = given;
  const hn::CappedTag<int32_t, Loops::kWordStep> d;
  const hn::Repartition<int64_t, decltype(d)> longs;
  const hn::Rebind<Result, decltype(d)> narrow;
  const auto least = hn::Set(d, static_cast<int32_t>(run.clip.min - run.zero_point));
  const auto most = hn::Set(d, static_cast<int32_t>(run.clip.max - run.zero_point));
  const auto store = [&](auto scaled, size_t i) HWY_ATTR {
    const auto result = hn::Min(hn::Max(scaled, least), most) + hn::Set(d, run.zero_point);
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), result)), narrow,
               static_cast<Result*>(results) + i);
  };
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    if (run.only_clips) {
      store(hn::LoadU(d, values + i), i);
      continue;
    }
    const auto value = (hn::LoadU(d, values + i) + hn::LoadU(d, run.bias + i))
                       << hn::LoadU(d, run.left_shift + i);
    const auto multiplier = hn::LoadU(d, run.multiplier + i);
    const auto even = hn::BitCast(d, hn::MulEven(value, multiplier));
    const auto odd = hn::BitCast(d, hn::MulEven(hn::Shuffle2301(value), hn::Shuffle2301(multiplier)));
    const auto sign = hn::ShiftRight<31>(value);
    const auto nudge = hn::Xor(hn::LoadU(d, run.first_rounding + i), sign) - sign;
    const auto high_words = [&](auto products, auto nudges) HWY_ATTR {
      return hn::BitCast(d, hn::BitCast(longs, products) + hn::MulEven(nudges, hn::Set(d, 2)));
    };
    const auto high =
        hn::OddEven(high_words(odd, hn::Shuffle2301(nudge)), hn::Shuffle2301(high_words(even, nudge)));
    store(hn::ShiftRight<1>((high >> hn::LoadU(d, run.right_shift + i)) + hn::Set(d, 1)), i);
  }
}

const Loops& loops() {
  static constexpr Loops kLoops{widen,
                                combine,
                                combine_words,
                                pool<int64_t>,
                                pool<int32_t>,
                                fold_words,
                                {scale<int32_t, uint8_t>, scale<int32_t, uint16_t>, scale<int32_t, int64_t>},
                                {scale<int64_t, uint8_t>, scale<int64_t, uint16_t>, scale<int64_t, int64_t>},
                                {scale_words<uint8_t>, scale_words<uint16_t>}};
  return kLoops;
}

}  // namespace
}  // namespace tosakit::npu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit::npu {

const Loops& find_loops(Target target) { return TOSAKIT_VARIANT(target, loops)(); }

}  // namespace tosakit::npu
#endif
