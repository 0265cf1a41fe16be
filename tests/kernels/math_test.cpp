#include "kernels/math.h"

#include "support/one_operator.h"

namespace tosakit::test {
namespace {

// The largest error in units in the last place, against the host's long double, over arguments of both signs
// with exponents in a range.
template <class Ours, class Oracle>
double worst_error(int least_exponent, int most_exponent, Ours ours, Oracle oracle) {
  std::mt19937 random(1);
  double worst = 0;
  for (int i = 0; i < 100'000; ++i) {
    const int exponent = least_exponent + static_cast<int>(random() % (most_exponent - least_exponent + 1));
    const double x = std::ldexp(random_tensor(random, DType::fp64, {}, 1).real_at(0), exponent);
    const long double expected = oracle(static_cast<long double>(x));
    const double magnitude = std::abs(static_cast<double>(expected));
    if (!std::isfinite(magnitude)) {
      if (!same({ours(x)}, {static_cast<double>(expected)})) return kInf;
      continue;
    }
    const auto error =
        static_cast<double>(std::abs(ours(x) - expected) / (std::nextafter(magnitude, kInf) - magnitude));
    worst = error <= worst ? worst : std::isnan(error) ? kInf : error;
  }
  return worst;
}

TEST_CASE("transcendental functions are within 3 units in the last place") {
  for (const auto& [least, most] : {std::pair(-3, 4), std::pair(-40, 11), std::pair(-1070, 1023)}) {
    CHECK(worst_error(least, most, math::exp, expl) <= 3);
    CHECK(worst_error(least, most, math::log, logl) <= 3);
    CHECK(worst_error(least, most, math::sin, sinl) <= 3);
    CHECK(worst_error(least, most, math::cos, cosl) <= 3);
    CHECK(worst_error(least, most, math::tanh, tanhl) <= 3);
    CHECK(worst_error(least, most, math::erf, erfl) <= 3);
    CHECK(worst_error(least, most, math::sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }) <= 3);
    for (const double y : {0.37, -2.5, 19.0}) {
      CHECK(worst_error(
                least, most, [=](double x) { return math::pow(std::abs(x) + 0x1p-1074, y); },
                [=](long double x) { return powl(std::abs(static_cast<double>(x)) + 0x1p-1074, y); }) <= 3);
    }
  }
}

TEST_CASE("transcendental functions have the specification's special values") {
  const auto at_specials = [](auto function) {
    return Values{function(-kInf), function(kInf), function(-0.0), function(0.0), function(kNan)};
  };
  CHECK(same(at_specials(math::exp), {0, kInf, 1, 1, kNan}));
  CHECK(same(at_specials(math::log), {kNan, kInf, -kInf, -kInf, kNan}));
  CHECK(same(at_specials(math::sin), {kNan, kNan, -0.0, 0, kNan}));
  CHECK(same(at_specials(math::cos), {kNan, kNan, 1, 1, kNan}));
  CHECK(same(at_specials(math::tanh), {-1, 1, -0.0, 0, kNan}));
  CHECK(same(at_specials(math::erf), {-1, 1, -0.0, 0, kNan}));
  CHECK(same(at_specials(math::sigmoid), {0, 1, 0.5, 0.5, kNan}));
  CHECK(
      same({math::pow(0, 2), math::pow(7, 0), math::pow(1, 1e300), math::pow(2, 1e300), math::pow(2, -1e300)},
           {0, 1, 1, kInf, 0}));
}

TEST_CASE("computed NaNs are canonical, and moved ones keep their bits") {
  Tensor odd = Tensor::uninitialized(DType::fp32, {1});
  *odd.mutable_data<uint32_t>() = 0xffa12345;
  const auto bits_of = [](const OneOperator& op) { return *op.run().value()[0].data<uint32_t>(); };
  const Tensor result(DType::fp32, {1});
  CHECK(bits_of({Op::add, {odd, odd}, {result}}) == 0x7fc00000);
  CHECK(bits_of({Op::sub, {row(DType::fp32, {kInf}), row(DType::fp32, {kInf})}, {result}}) == 0x7fc00000);
  CHECK(bits_of({Op::reverse, {odd}, {result}}) == 0xffa12345);
  CHECK(bits_of({Op::select, {row(DType::boolean, {1}), odd, odd}, {result}}) == 0xffa12345);
}

}  // namespace
}  // namespace tosakit::test
