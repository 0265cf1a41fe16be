#include "npu/compiler/weight_encoder.h"

#include <doctest/doctest.h>

#include <random>

#include "npu/isa/weight_decoder.h"

namespace tosakit::npu {
namespace {

TEST_CASE("weights of any length, spread and sparsity decode to themselves") {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    const size_t count = round % 50 == 0 ? 32760 + random() % 40000 : 1 + random() % 700;
    const int reach = (1 << random() % 9) - 1;
    const int centre = round % 3 == 0 ? 255 - reach : 0;
    const unsigned zeros = std::array{0U, 30U, 90U, 99U, 100U}[random() % 5];
    std::vector<int16_t> weights(count);
    for (int16_t& weight : weights) {
      const int size = centre + static_cast<int>(random() % (reach + 1) >> random() % 3);
      weight = static_cast<int16_t>(random() % 100 < zeros ? 0 : random() % 2 == 0 ? size : -size);
    }
    CAPTURE(round);
    const std::vector<std::byte> bytes = encode_weights(weights);
    REQUIRE(bytes.size() % 16 == 0);
    REQUIRE(decode_weights(bytes, count) == weights);
  }
}

TEST_CASE("weights cost little more than their entropy") {
  std::mt19937 random(2);
  const auto bits_each = [&](auto draw) {
    std::vector<int16_t> weights(20000);
    for (int16_t& weight : weights) weight = static_cast<int16_t>(draw());
    return 8.0 * static_cast<double>(encode_weights(weights).size()) / 20000;
  };
  CHECK(bits_each([] { return 0; }) < 0.14);
  CHECK(bits_each([&] { return std::array{-200, -3, 77, 255}[random() % 4]; }) < 2.02);
  CHECK(bits_each([&] { return static_cast<int>(random() % 255) - 127; }) < 8.02);
  // A tenth are 8-bit numbers, which is 1.27 bits in all.
  CHECK(bits_each([&] { return random() % 10 == 0 ? static_cast<int>(random() % 255) - 127 : 0; }) < 1.35);
}

}  // namespace
}  // namespace tosakit::npu
