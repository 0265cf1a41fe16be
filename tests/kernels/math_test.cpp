#include "kernels/math.h"

#include "kernels/elementwise.h"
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

// Any bits, numbers of moderate size, and the neighbours of whole quarter turns.
Tensor varied_arguments(std::mt19937& random, DType type) {
  Tensor values = random_tensor(random, type, {90'001}, 1);
  const Tensor bits = random_tensor(random, DType::int8, {static_cast<int64_t>(values.byte_size() / 3)});
  for (int64_t i = 0; i < values.size(); ++i) {
    const double x = std::ldexp(values.real_at(i), static_cast<int>(random() % 28) - 6);
    values.set_real(i, i < 80'000 ? x : std::round(x) * math::kPi / 4);
  }
  std::ranges::copy(bits.bytes(), values.mutable_data());
  int64_t at = 40'000;
  for (const double special : {0.0, -0.0, kInf, -kInf, kNan, 1.0}) values.set_real(at += 16, special);
  return values;
}

TEST_CASE("the shortcuts to transcendental functions give the literal bits") {
  using enum ElementOp;
  std::mt19937 random(2);
  for (const DType type : {DType::fp32, DType::fp64}) {
    const Tensor powers = random_tensor(random, type, {90'001}, 20);
    for (const ElementOp op : {cos, erf, exp, log, pow, sigmoid, sin, tanh}) {
      Tensor x = varied_arguments(random, type);
      for (int64_t i = 0; op == pow && i < x.size(); ++i)
        x.set_real(i, std::isfinite(x.real_at(i)) && x.real_at(i) != 0 ? std::abs(x.real_at(i)) : 1);
      const auto results = [&](Target target) {
        Tensor y = Tensor::uninitialized(type, x.shape());
        CHECK(
            ElementKernel(op, type, type, target).run({x.data(), powers.data()}, y.mutable_data(), y.size()));
        return y;
      };
      const Tensor expected = results(Target::literal);
      for (const Target target : supported_targets()) {
        INFO("function ", static_cast<int>(op), " of ", std::string(name_of(type)), " on ",
             std::string(name_of(target)));
        CHECK((results(target) == expected));
      }
    }
  }
}

TEST_CASE("an fp16 accumulator rounds as the conversion to fp16 does") {
  std::mt19937 random(3);
  const auto any_halves = [&] {
    const Tensor bits(DType::fp16, {100'000}, random_tensor(random, DType::int16, {100'000}).buffer());
    return Tensor::of(DType::fp32, bits.shape(), bits.reals());
  };
  const Tensor a = any_halves();
  const Tensor b = any_halves();
  Tensor sums = Tensor::uninitialized(DType::fp32, a.shape());
  ElementKernel(ElementOp::add_fp16, DType::fp32, DType::fp32, best_target())
      .run({a.data(), b.data()}, sums.mutable_data(), sums.size());
  Values expected;
  for (int64_t i = 0; i < a.size(); ++i)
    expected.push_back(to_double(Half::round(0 + a.real_at(i) + b.real_at(i))));
  CHECK(same(sums.reals(), expected));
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
