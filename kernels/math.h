#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

// Transcendental functions in double precision, within 3 units in the last place. They use only IEEE 754's
// basic operations, so unlike the host's libm they give the same bits everywhere. All but sin and cos are
// free of branches, so that loops over them vectorise. transcendental_simd.cpp has shortcuts to some.
namespace tosakit::math {

inline constexpr double kPi = 3.141592653589793;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

namespace detail {

// ln 2, split so that the first part times any exponent is exact.
inline constexpr double kLn2High = 0x1.62e42fee00000p-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// A value with twice the digits.
struct Pair {
  double high;
  double low;
};

constexpr Pair exact_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

constexpr Pair exact_product(double a, double b) {
  constexpr double kSplitter = 0x1p27 + 1;
  const double a_top = a * kSplitter - (a * kSplitter - a);
  const double b_top = b * kSplitter - (b * kSplitter - b);
  const double a_rest = a - a_top;
  const double b_rest = b - b_top;
  return {a * b, ((a_top * b_top - a * b) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest};
}

// Keeps a NaN.
constexpr double clamp(double x, double low, double high) { return x < low ? low : (x > high ? high : x); }

template <size_t kTerms>
constexpr double polynomial(const std::array<double, kTerms>& coefficients, double x) {
  double sum = coefficients[kTerms - 1];
#pragma GCC unroll 16
  for (size_t i = kTerms - 1; i > 0; --i) sum = sum * x + coefficients[i - 1];
  return sum;
}

// 1/first!, 1/(first + step)!, and so on.
template <size_t kTerms>
constexpr std::array<double, kTerms> inverse_factorials(int first, int step) {
  std::array<double, kTerms> terms{};
  for (size_t i = 0; i < kTerms; ++i) {
    double factorial = 1;
    for (int n = 2; n <= first + static_cast<int>(i) * step; ++n) factorial *= n;
    terms[i] = 1 / factorial;
  }
  return terms;
}

inline constexpr auto kExpTerms = inverse_factorials<12>(2, 1);
inline constexpr auto kSinTerms = inverse_factorials<8>(3, 2);
inline constexpr auto kCosTerms = inverse_factorials<8>(2, 2);

constexpr double power_of_two(int64_t exponent) {
  return std::bit_cast<double>((static_cast<uint64_t>(exponent) + 1023) << 52);
}

// e^x is (1 + fraction) * 2^exponent.
struct Exponential {
  double fraction;
  int64_t exponent;
};

constexpr Exponential split_exp(Pair x) {
  constexpr double kRounder = 0x1.8p52;
  const double shifted = x.high * 1.4426950408889634 + kRounder;
  const double whole = shifted - kRounder;
  const double rest = (x.high - whole * kLn2High) + (x.low - whole * kLn2Low);
  return {rest + rest * rest * polynomial(kExpTerms, rest),
          static_cast<int64_t>(std::bit_cast<uint64_t>(shifted) - std::bit_cast<uint64_t>(kRounder))};
}

constexpr double exp(Pair x) {
  const Exponential e = split_exp({clamp(x.high, -746, 710), clamp(x.low, -1e-9, 1e-9)});
  // In two steps, to reach subnormals and infinity. Vectors lack a signed shift, and only low bits matter.
  const uint64_t half = static_cast<uint64_t>(e.exponent) >> 1;
  return (1 + e.fraction) * power_of_two(static_cast<int64_t>(half)) *
         power_of_two(static_cast<int64_t>(e.exponent - half));
}

// e^x - 1, for x within 40 of 0.
constexpr double expm1(double x) {
  const Exponential e = split_exp({x, 0});
  const double scale = power_of_two(e.exponent);
  return scale * e.fraction + (scale - 1);
}

inline constexpr auto kAtanhTerms = [] {
  std::array<double, 12> terms{};
  for (size_t i = 0; i < terms.size(); ++i) terms[i] = 2.0 / static_cast<double>(2 * i + 3);
  return terms;
}();

// For a positive, finite x. With x = 2^k (1 + f), the logarithm is k ln 2 + 2 atanh(f / (2 + f)).
constexpr Pair log(double x) {
  const bool is_tiny = x < 0x1p-1000;
  const auto bits = std::bit_cast<uint64_t>(is_tiny ? x * 0x1p100 : x);
  const uint64_t biased =
      (bits + (std::bit_cast<uint64_t>(1.0) - std::bit_cast<uint64_t>(0.7071067811865476))) >> 52;
  const double f = std::bit_cast<double>(bits - ((biased - 1023) << 52)) - 1;
  const double k =
      std::bit_cast<double>(biased | std::bit_cast<uint64_t>(0x1p52)) - (0x1p52 + (is_tiny ? 1123 : 1023));

  const double s = f / (2 + f);
  const Pair product = exact_product(s, f);
  const double s_error = (((f - 2 * s) - product.high) - product.low) / (2 + f);
  const Pair head = exact_sum(k * kLn2High, 2 * s);
  const double tail = s * s * s * polynomial(kAtanhTerms, s * s) + 2 * s_error * (1 + s * s);
  return exact_sum(head.high, tail + (head.low + k * kLn2Low));
}

// Taylor series of erf about each eighth from 0 to 6.
inline constexpr size_t kErfTerms = 13;
inline constexpr auto kErfSeries = [] {
  std::array<std::array<double, kErfTerms>, 49> series{};
  Pair value{};
  for (size_t node = 0; node < series.size(); ++node) {
    const double a = static_cast<double>(node) / 8;
    double previous = 0;
    double derivative = 1.1283791670955126 * exp({-a * a, 0});  // Each over its order's factorial.
    for (size_t n = 1; n < kErfTerms; ++n) {
      const auto order = static_cast<double>(n);
      series[node][n] = derivative / order;
      const double next = -2 * (a * derivative + previous) / order;
      previous = derivative;
      derivative = next;
    }
    // Neighbouring series meet halfway, which gives each one's constant term.
    const auto advance = [&](double step) {
      const Pair sum = exact_sum(value.high, step);
      value = {sum.high, sum.low + value.low};
    };
    if (node > 0) advance(-polynomial(series[node], -1.0 / 16));
    const double constant = value.high + value.low;
    advance(polynomial(series[node], 1.0 / 16));
    series[node][0] = constant;
  }
  return series;
}();

// 64 zeros, then the binary digits of 2/pi.
inline constexpr uint64_t kTwoOverPi[] = {0,
                                          0xa2f9836e4e441529,
                                          0xfc2757d1f534ddc0,
                                          0xdb6295993c439041,
                                          0xfe5163abdebbc561,
                                          0xb7246e3a424dd2e0,
                                          0x06492eea09d1921c,
                                          0xfe1deb1cb129a73e,
                                          0xe88235f52ebb4484,
                                          0xe99c7026b45f7e41,
                                          0x3991d639835339f4,
                                          0x9c845f8bbdf9283b,
                                          0x1ff897ffde05980f,
                                          0xef2f118b5a0a6d1f,
                                          0x6d367ecf27cb09b7,
                                          0x4f463f669e5fea2d,
                                          0x7527bac7ebe5f17b,
                                          0x3d0739f78a5292ea,
                                          0x6bfb5fb11f8d5d08,
                                          0x56033046fc7b6bab,
                                          0xf0cfbc209af4361d};

// sin(x + quarter_turns * pi/2), for a finite x of 0 or more.
constexpr double turned_sin(double x, unsigned quarter_turns) {
  __extension__ using Wide = unsigned __int128;
  if (x > kPi / 4) {
    // Multiplies by the 192 digits of 2/pi that affect x modulo a full turn, in integers.
    const auto bits = std::bit_cast<uint64_t>(x);
    const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
    const size_t first = (bits >> 52) - 1013;
    const auto times_word = [&](size_t word) {
      const size_t at = first / 64 + word;
      const auto digits =
          static_cast<uint64_t>((Wide{kTwoOverPi[at]} << 64 | kTwoOverPi[at + 1]) >> (64 - first % 64));
      return Wide{mantissa} * digits;
    };
    const Wide turns = (times_word(0) << 64) + times_word(1) + (times_word(2) >> 64);
    const bool rounds_up = (turns >> 125 & 1) != 0;
    quarter_turns += static_cast<unsigned>(turns >> 126) + (rounds_up ? 1 : 0);
    const Wide distance = rounds_up ? -(turns << 2) : turns << 2;
    const double fraction = static_cast<double>(static_cast<uint64_t>(distance >> 64)) * 0x1p-64 +
                            static_cast<double>(static_cast<uint64_t>(distance)) * 0x1p-128;
    x = fraction * (rounds_up ? -kPi / 2 : kPi / 2);
  }
  const double z = -x * x;
  const double value =
      quarter_turns % 2 == 0 ? x + x * z * polynomial(kSinTerms, z) : 1 + z * polynomial(kCosTerms, z);
  return quarter_turns % 4 < 2 ? value : -value;
}

}  // namespace detail

constexpr double exp(double x) { return detail::exp({x, 0}); }

constexpr double log(double x) {
  const double finite = detail::log(x).high;
  return x > 0 ? (x < kInfinity ? finite : x) : (x == 0 ? -kInfinity : kNan);
}

// For finite operands, with x > 0, or x = 0 and y > 0.
constexpr double pow(double x, double y) {
  const detail::Pair logarithm = detail::log(x);
  y = detail::clamp(y, -0x1p200, 0x1p200);
  const detail::Pair product = detail::exact_product(y, logarithm.high);
  const double power = detail::exp({product.high, product.low + y * logarithm.low});
  return x == 0 ? 0 : power;
}

// e^x - 1, accurate near 0.
constexpr double expm1(double x) { return x > 40 ? exp(x) : detail::expm1(detail::clamp(x, -40, 40)); }

constexpr double tanh(double x) {
  const double e = detail::expm1(detail::clamp(2 * __builtin_fabs(x), 0, 40));
  return __builtin_copysign(e / (e + 2), x);
}

constexpr double sigmoid(double x) {
  const double e = exp(-__builtin_fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

constexpr double erf(double x) {
  const double magnitude = __builtin_fabs(x);
  const double inside = magnitude < 6 ? magnitude : 6;
  const int node = (static_cast<int>(inside * 16) + 1) / 2;
  const double value = detail::polynomial(detail::kErfSeries[node], inside - node / 8.0);
  return x != x ? x : __builtin_copysign(magnitude < 6 && value < 1 ? value : 1, x);
}

constexpr double sin(double x) {
  if (!(__builtin_fabs(x) < kInfinity)) return kNan;
  return __builtin_copysign(1.0, x) * detail::turned_sin(__builtin_fabs(x), 0);
}

constexpr double cos(double x) {
  return __builtin_fabs(x) < kInfinity ? detail::turned_sin(__builtin_fabs(x), 1) : kNan;
}

}  // namespace tosakit::math
