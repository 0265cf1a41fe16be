#include "core/narrow_float.h"

#include <doctest/doctest.h>

#include <Eigen/Core>
#include <cmath>
#include <random>

namespace tosakit {
namespace {

// Each finite, positive value must round to itself, and each midpoint to the neighbour with an even pattern.
template <class Narrow>
int count_rounding_faults() {
  int faults = 0;
  for (uint32_t bits = 0; bits < Narrow::kMaxFinite; ++bits) {
    const double low = to_double(Narrow::from_bits(bits));
    const double middle = (low + to_double(Narrow::from_bits(bits + 1))) / 2;
    const auto expect = [&](auto value, uint32_t expected) {
      faults +=
          Narrow::round(value).bits != expected || Narrow::round(-value).bits != (expected | Narrow::kSign);
    };
    expect(low, bits);
    expect(middle, bits + bits % 2);
    expect(static_cast<float>(middle), bits + bits % 2);
    expect(std::nextafter(middle, 0.0), bits);
    expect(std::nextafter(middle, INFINITY), bits + 1);
  }
  return faults;
}

template <class Narrow, class Oracle>
int count_differences() {
  int differences = 0;
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto expected = static_cast<float>(Eigen::numext::bit_cast<Oracle>(static_cast<uint16_t>(bits)));
    differences += std::bit_cast<uint32_t>(static_cast<float>(Narrow::from_bits(bits))) !=
                   std::bit_cast<uint32_t>(canonical(expected));
  }
  std::mt19937 random(1);
  for (int i = 0; i < 1'000'000; ++i) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random()));
    const uint16_t expected =
        std::isnan(value) ? Narrow::kNan : Eigen::numext::bit_cast<uint16_t>(Oracle(value));
    differences += Narrow::round(value).bits != expected;
  }
  return differences;
}

TEST_CASE("fp16 and bf16 convert as Eigen's do") {
  CHECK(count_differences<Half, Eigen::half>() == 0);
  CHECK(count_differences<BFloat16, Eigen::bfloat16>() == 0);
}

TEST_CASE("narrow floats round to nearest, ties to even, from float and from double") {
  CHECK(count_rounding_faults<Half>() == 0);
  CHECK(count_rounding_faults<BFloat16>() == 0);
  CHECK(count_rounding_faults<Fp8E4M3>() == 0);
  CHECK(count_rounding_faults<Fp8E5M2>() == 0);
}

TEST_CASE("fp8 has the limits of the OCP specification, and does not saturate") {
  CHECK(to_double(Fp8E4M3::from_bits(0x01)) == 0x1p-9);
  CHECK(to_double(Fp8E4M3::round(464.0F)) == 448);
  CHECK(std::isnan(to_double(Fp8E4M3::round(465.0F))));
  CHECK(std::isnan(to_double(Fp8E4M3::round(-INFINITY))));
  CHECK(to_double(Fp8E5M2::from_bits(0x01)) == 0x1p-16);
  CHECK(to_double(Fp8E5M2::round(61439.0F)) == 57344);
  CHECK(to_double(Fp8E5M2::round(-61440.0F)) == -INFINITY);
}

}  // namespace
}  // namespace tosakit
