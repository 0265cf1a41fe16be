#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

#include "kernels/elementwise.h"
#include "kernels/math.h"

// The arithmetic of each elementwise operation, written once, for one element and with no branch on the
// data. A rule stays defined even where `spec.require` fails, since the tuned driver carries on.
namespace tosakit::rules {

using Params = const ElementParams&;

template <class T>
inline constexpr int kBits = 8 * sizeof(T);

template <class T>
constexpr auto as_unsigned(T value) {
  return static_cast<std::make_unsigned_t<T>>(value);
}

template <std::floating_point T>
constexpr bool is_finite(T value) {
  return value - value == 0;
}

struct Add {
  template <std::integral T>
  T operator()(Params, auto& spec, T a, T b) const {
    const auto sum = static_cast<T>(as_unsigned(a) + as_unsigned(b));
    spec.require(((a ^ sum) & (b ^ sum)) >= 0, Rule::integer_overflow);
    return sum;
  }
  template <std::floating_point T>
  T operator()(Params, auto&, T a, T b) const {
    return canonical(a + b);
  }
};

// Gives Half::round(a + b) as a float, but for the sign of a zero, which no sum that starts at +0 can show.
struct AddFp16 {
  float operator()(Params, auto&, float a, float b) const {
    const auto binade = std::bit_cast<float>(std::bit_cast<uint32_t>(a + b) & 0x7f800000);
    const float raised = binade > 0x1p-14F ? binade : 0x1p-14F;
    const float rounder = (raised < 0x1p16F ? raised : 0x1p16F) * 0x1.8p13F;
    return canonical(((a + b + rounder) - rounder) * 0x1p112F * 0x1p-112F);  // 65536 becomes infinite.
  }
};

// Divides a sum. `Narrow` is void, or the accumulator's type where that is narrower than the sum's.
template <class Narrow>
struct Average {
  template <class T>
  T operator()(Params params, auto&, T sum) const {
    using Rounded = std::conditional_t<std::is_void_v<Narrow>, T, Narrow>;
    return canonical(
        static_cast<T>(round_to<Rounded>(sum / static_cast<T>(round_to<Rounded>(params.count)))));
  }
};

struct Sub {
  template <std::integral T>
  T operator()(Params, auto& spec, T a, T b) const {
    const auto difference = static_cast<T>(as_unsigned(a) - as_unsigned(b));
    spec.require(((a ^ b) & (a ^ difference)) >= 0, Rule::integer_overflow);
    return difference;
  }
  template <std::floating_point T>
  T operator()(Params, auto&, T a, T b) const {
    return canonical(a - b);
  }
};

struct Mul {
  template <std::integral T>
  int32_t operator()(Params, auto&, T a, T b) const {
    return static_cast<int32_t>(static_cast<uint32_t>(a) * static_cast<uint32_t>(b));  // int32 may wrap.
  }
  int64_t operator()(Params, auto&, int64_t a, int64_t b) const {
    return static_cast<int64_t>(as_unsigned(a) * as_unsigned(b));
  }
  template <std::floating_point T>
  T operator()(Params, auto&, T a, T b) const {
    return canonical(a * b);
  }
};

struct MulShifted {
  int32_t operator()(Params params, auto& spec, int32_t a, int32_t b) const {
    // Rounds in two steps, since the product plus half of 2^63 would not fit.
    const int64_t product = ((int64_t{a} * b >> (params.shift - 1)) + 1) >> 1;
    spec.require(product == static_cast<int32_t>(product), Rule::integer_overflow);
    return static_cast<int32_t>(product);
  }
};

struct IntDiv {
  int32_t operator()(Params, auto& spec, int32_t a, int32_t b) const {
    const bool overflows = (a == INT32_MIN) & (b == -1);
    spec.require(b != 0, Rule::division_by_zero);
    spec.require(!overflows, Rule::integer_overflow);
    // A double's quotient truncates to the exact one, and vectors can divide doubles.
    return static_cast<int32_t>(static_cast<double>(a) / (((b == 0) | overflows) ? 1 : b));
  }
  int64_t operator()(Params, auto& spec, int64_t a, int64_t b) const {
    const bool overflows = a == INT64_MIN && b == -1;
    spec.require(b != 0, Rule::division_by_zero);
    spec.require(!overflows, Rule::integer_overflow);
    return b == 0 || overflows ? 0 : a / b;
  }
};

template <class T>
int checked_shift(auto& spec, T amount) {
  const auto shift = static_cast<int>(amount & (kBits<T> - 1));
  spec.require(shift == amount, Rule::shift_out_of_range);
  return shift;
}

struct ArithmeticRightShift {
  template <class T>
  T operator()(Params params, auto& spec, T value, T amount) const {
    const int shift = checked_shift(spec, amount);
    using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const auto last_dropped = static_cast<int>((static_cast<Bits>(value) << 1 >> shift) & params.round);
    return static_cast<T>((value >> shift) + last_dropped);
  }
};

struct LeftShift {
  template <class T>
  T operator()(Params, auto& spec, T value, T amount) const {
    return static_cast<T>(as_unsigned(value) << checked_shift(spec, amount));
  }
};

struct LogicalRightShift {
  template <class T>
  T operator()(Params, auto& spec, T value, T amount) const {
    return static_cast<T>(as_unsigned(value) >> checked_shift(spec, amount));
  }
};

// For the operations that are one C++ operator, such as std::bit_and. A comparison gives a bool's byte.
template <class Operator>
struct Plain {
  template <class T, class... More>
  auto operator()(Params, auto&, T first, More... more) const {
    using Result = std::conditional_t<std::is_same_v<decltype(Operator{}(first, more...)), bool>, int8_t, T>;
    return static_cast<Result>(Operator{}(first, more...));
  }
};

template <bool kMaximum>
struct Extreme {
  template <class T>
  T operator()(Params params, auto&, T a, T b) const {
    const T ordered = (kMaximum ? a >= b : a < b) ? a : b;  // This is b if either is NaN.
    if constexpr (std::floating_point<T>) {
      const T nan_partner = params.ignore_nan ? b : a;
      return canonical(nan_partner != nan_partner ? a : ordered);
    } else {
      return ordered;
    }
  }
};

// The limits are never NaN.
struct Clamp {
  template <class T>
  T operator()(Params params, auto&, T value) const {
    const auto min = static_cast<T>(params.min);
    const auto max = static_cast<T>(params.max);
    const T raised = min > value ? min : value;
    const T clamped = raised < max ? raised : max;
    if constexpr (std::floating_point<T>) {
      const T for_nan = params.ignore_nan ? (min < max ? min : max) : std::numeric_limits<T>::quiet_NaN();
      return value == value ? clamped : for_nan;
    } else {
      return clamped;
    }
  }
};

struct AddAndClamp {
  auto operator()(Params params, auto& spec, auto a, auto b) const { return Clamp{}(params, spec, a + b); }
};

struct Abs {
  template <std::integral T>
  T operator()(Params params, auto& spec, T value) const {
    return std::max(value, Sub{}(params, spec, T{0}, value));
  }
  template <std::floating_point T>
  T operator()(Params, auto&, T value) const {
    return canonical(std::abs(value));
  }
};

struct Negate {
  template <std::integral T>
  T operator()(Params params, auto& spec, T value) const {
    using Limits = std::numeric_limits<T>;
    const int32_t negated = Sub{}(params, spec, 0, value - params.input_zp) + params.output_zp;
    return static_cast<T>(std::clamp<int32_t>(negated, Limits::min(), Limits::max()));
  }
  int64_t operator()(Params params, auto& spec, int64_t value) const {
    return Sub{}(params, spec, int64_t{0}, value);
  }
  template <std::floating_point T>
  T operator()(Params, auto&, T value) const {
    return canonical(-value);
  }
};

struct Clz {
  template <std::integral T>
  T operator()(Params, auto&, T value) const {
    return std::countl_zero(as_unsigned(value));
  }
};

// IEEE 754 defines these exactly, so the host's are the same everywhere.
struct Ceil {
  auto operator()(Params, auto&, auto value) const { return canonical(std::ceil(value)); }
};
struct Floor {
  auto operator()(Params, auto&, auto value) const { return canonical(std::floor(value)); }
};
struct Reciprocal {
  auto operator()(Params, auto&, auto value) const { return canonical(1 / value); }
};
struct Rsqrt {
  auto operator()(Params, auto&, auto value) const { return canonical(1 / std::sqrt(value)); }
};

template <double (*kFunction)(double)>
struct Transcendental {
  template <class T>
  T operator()(Params, auto&, T value) const {
    return canonical(static_cast<T>(kFunction(value)));
  }
};

struct Pow {
  template <class T>
  T operator()(Params, auto& spec, T base, T power) const {
    spec.require((base >= 0) & ((base > 0) | (power > 0)), Rule::pow_domain);
    spec.require(is_finite(base), Rule::pow_domain);
    spec.require(is_finite(power), Rule::pow_domain);
    return static_cast<T>(math::pow(base, power));
  }
};

// On the bits, so that it keeps a NaN's.
struct Select {
  template <std::integral T>
  T operator()(Params, auto&, int8_t condition, T chosen, T otherwise) const {
    return condition != 0 ? chosen : otherwise;
  }
};

struct Table {
  int8_t operator()(Params params, auto&, int8_t value) const {
    return static_cast<const int8_t*>(params.table)[value + 128];
  }
  int32_t operator()(Params params, auto& spec, int16_t value) const {
    const int16_t* entry = static_cast<const int16_t*>(params.table) + (value >> 7) + 256;
    const int32_t slope = entry[1] - entry[0];
    spec.require(slope == static_cast<int16_t>(slope), Rule::table_slope);
    return entry[0] * 128 + slope * (value & 127);
  }
};

// Out may be bool.
template <class Out>
struct Cast {
  template <class In>
  auto operator()(Params, [[maybe_unused]] auto& spec, In value) const {
    if constexpr (std::is_same_v<Out, bool>) {
      return static_cast<int8_t>(value != 0);
    } else if constexpr (std::integral<Out> && std::floating_point<In>) {
      using Limits = std::numeric_limits<Out>;
      using Wide = std::conditional_t<sizeof(Out) == 4, double, In>;  // It holds the limits exactly.
      spec.require(value == value, Rule::cast_nan);
      const Wide low = value > Wide{Limits::min()} ? value : Wide{Limits::min()};
      return static_cast<Out>(
          static_cast<int32_t>(round_to_even(low < Wide{Limits::max()} ? low : Wide{Limits::max()})));
    } else if constexpr (std::is_class_v<Out>) {
      return Out::round(static_cast<std::conditional_t<std::integral<In>, double, In>>(value));
    } else if constexpr (std::is_class_v<In>) {
      return static_cast<Out>(static_cast<float>(value));
    } else {
      return canonical(static_cast<Out>(value));
    }
  }

 private:
  // For a value whose integer part leaves two bits to spare.
  template <class T>
  static T round_to_even(T value) {
    constexpr T kRounder = T{3} / 2 / std::numeric_limits<T>::epsilon();
    return (value + kRounder) - kRounder;
  }
};

template <class Out>
struct SubtractZeroPoint {
  Out operator()(Params params, auto&, auto value) const { return static_cast<Out>(value - params.input_zp); }
};

}  // namespace tosakit::rules
