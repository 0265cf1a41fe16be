#pragma once

#include <functional>

#include "kernels/element_rules.h"

namespace tosakit {

// Which rule serves each operation, and for which stored types. `Driver::make<Rule, Inputs...>()` turns a
// rule into a `Driver::Kernel`; one that is empty means that there is none.
template <class Driver>
class ElementTable {
 public:
  using Kernel = typename Driver::Kernel;

  static Kernel find(ElementOp op, DType in, DType out) {
    using namespace rules;
    using enum ElementOp;
    switch (op) {
      case abs: return unary<Abs, int32_t, float, double>(in);
      case add: return binary<Add, int32_t, float, double>(in);
      case add_and_clamp: return binary<AddAndClamp, float, double>(in);
      case add_fp16: return binary<AddFp16, float>(in);
      case arithmetic_right_shift: return binary<ArithmeticRightShift, int8_t, int16_t, int32_t>(in);
      case average: return unary<Average<void>, float, double>(in);
      case average_fp16: return unary<Average<Half>, float>(in);
      case bitwise_and: return binary<Plain<std::bit_and<>>, int8_t, int16_t, int32_t>(in);
      case bitwise_not: return unary<Plain<std::bit_not<>>, int8_t, int16_t, int32_t>(in);
      case bitwise_or: return binary<Plain<std::bit_or<>>, int8_t, int16_t, int32_t>(in);
      case bitwise_xor: return binary<Plain<std::bit_xor<>>, int8_t, int16_t, int32_t>(in);
      case cast: return find_cast(in, out);
      case ceil: return unary<Ceil, float, double>(in);
      case clamp: return unary<Clamp, int8_t, int16_t, float, double>(in);
      case clz: return unary<Clz, int32_t>(in);
      case cos: return unary<Transcendental<math::cos>, float, double>(in);
      case equal: return binary<Plain<std::equal_to<>>, int32_t, float, double>(in);
      case erf: return unary<Transcendental<math::erf>, float, double>(in);
      case exp: return unary<Transcendental<math::exp>, float, double>(in);
      case floor: return unary<Floor, float, double>(in);
      case greater: return binary<Plain<std::greater<>>, int32_t, float, double>(in);
      case greater_equal: return binary<Plain<std::greater_equal<>>, int32_t, float, double>(in);
      case intdiv: return binary<IntDiv, int32_t>(in);
      case left_shift: return binary<LeftShift, int8_t, int16_t, int32_t>(in);
      case log: return unary<Transcendental<math::log>, float, double>(in);
      case logical_not: return unary<Plain<std::logical_not<>>, int8_t>(in);
      case logical_right_shift: return binary<LogicalRightShift, int8_t, int16_t, int32_t>(in);
      case maximum: return binary<Extreme<true>, int8_t, int16_t, int32_t, float, double>(in);
      case minimum: return binary<Extreme<false>, int8_t, int16_t, int32_t, float, double>(in);
      case mul: return binary<Mul, int8_t, int16_t, int32_t, float, double>(in);
      case mul_shifted: return binary<MulShifted, int32_t>(in);
      case negate: return unary<Negate, int8_t, int16_t, int32_t, float, double>(in);
      case pow: return binary<Pow, float, double>(in);
      case reciprocal: return unary<Reciprocal, float, double>(in);
      case rsqrt: return unary<Rsqrt, float, double>(in);
      case select: return find_select(element_size(in));
      case sigmoid: return unary<Transcendental<math::sigmoid>, float, double>(in);
      case sin: return unary<Transcendental<math::sin>, float, double>(in);
      case sub: return binary<Sub, int32_t, float, double>(in);
      case subtract_zero_point: return find_subtraction(in, out);
      case table: return unary<Table, int8_t, int16_t>(in);
      case tanh: return unary<Transcendental<math::tanh>, float, double>(in);
    }
    return {};
  }

  // Only the literal driver has these. `in` or `out` is int64.
  static Kernel find_int64(ElementOp op, DType in, DType out) {
    using namespace rules;
    using enum ElementOp;
    switch (op) {
      case abs: return unary<Abs, int64_t>(in);
      case add: return binary<Add, int64_t>(in);
      case arithmetic_right_shift: return binary<ArithmeticRightShift, int64_t>(in);
      case bitwise_and: return binary<Plain<std::bit_and<>>, int64_t>(in);
      case bitwise_not: return unary<Plain<std::bit_not<>>, int64_t>(in);
      case bitwise_or: return binary<Plain<std::bit_or<>>, int64_t>(in);
      case bitwise_xor: return binary<Plain<std::bit_xor<>>, int64_t>(in);
      case cast:
        if (out == DType::int64) return unary<Cast<int64_t>, int8_t, int32_t>(in);
        return out == DType::boolean ? unary<Cast<bool>, int64_t>(in) : unary<Cast<int32_t>, int64_t>(in);
      case clz: return unary<Clz, int64_t>(in);
      case equal: return binary<Plain<std::equal_to<>>, int64_t>(in);
      case greater: return binary<Plain<std::greater<>>, int64_t>(in);
      case greater_equal: return binary<Plain<std::greater_equal<>>, int64_t>(in);
      case intdiv: return binary<IntDiv, int64_t>(in);
      case left_shift: return binary<LeftShift, int64_t>(in);
      case logical_right_shift: return binary<LogicalRightShift, int64_t>(in);
      case maximum: return binary<Extreme<true>, int64_t>(in);
      case minimum: return binary<Extreme<false>, int64_t>(in);
      case mul: return binary<Mul, int64_t>(in);
      case negate: return unary<Negate, int64_t>(in);
      case select: return find_select(element_size(in));
      case sub: return binary<Sub, int64_t>(in);
      default: return {};
    }
  }

 private:
  template <class T>
  static bool stored_as(DType type) {
    return visit_storage(type, []<class Stored>(Stored) { return std::is_same_v<Stored, T>; });
  }

  template <class Rule, class... Types>
  static Kernel unary(DType in) {
    Kernel kernel{};
    ((kernel = stored_as<Types>(in) ? Driver::template make<Rule, Types>() : kernel), ...);
    return kernel;
  }

  template <class Rule, class... Types>
  static Kernel binary(DType in) {
    Kernel kernel{};
    ((kernel = stored_as<Types>(in) ? Driver::template make<Rule, Types, Types>() : kernel), ...);
    return kernel;
  }

  static Kernel find_select(size_t size) {
    switch (size) {
      case 1: return Driver::template make<rules::Select, int8_t, int8_t, int8_t>();
      case 2: return Driver::template make<rules::Select, int8_t, int16_t, int16_t>();
      case 4: return Driver::template make<rules::Select, int8_t, int32_t, int32_t>();
      default: return Driver::template make<rules::Select, int8_t, int64_t, int64_t>();
    }
  }

  // Other pairs go through fp32, which rounds only once. From int32 to bf16 it would round twice.
  static Kernel find_cast(DType in, DType out) {
    using rules::Cast;
    switch (out) {
      case DType::boolean: return unary<Cast<bool>, int8_t, int16_t, int32_t, float, double>(in);
      case DType::int8: return unary<Cast<int8_t>, int8_t, int16_t, int32_t, float, double>(in);
      case DType::int16: return unary<Cast<int16_t>, int8_t, int32_t, float, double>(in);
      case DType::int32: return unary<Cast<int32_t>, int8_t, int16_t, float, double>(in);
      case DType::fp8e4m3: return unary<Cast<Fp8E4M3>, float>(in);
      case DType::fp8e5m2: return unary<Cast<Fp8E5M2>, float>(in);
      case DType::fp16: return unary<Cast<Half>, float>(in);
      case DType::bf16: return unary<Cast<BFloat16>, int32_t, float>(in);
      case DType::fp32:
        return unary<Cast<float>, int8_t, int16_t, int32_t, Fp8E4M3, Fp8E5M2, Half, BFloat16, float>(in);
      case DType::fp64:
        return unary<Cast<double>, int8_t, int16_t, int32_t, Fp8E4M3, Fp8E5M2, Half, BFloat16, float, double>(
            in);
      default: return {};
    }
  }

  static Kernel find_subtraction(DType in, DType out) {
    using rules::SubtractZeroPoint;
    switch (out) {
      case DType::int8: return unary<SubtractZeroPoint<int8_t>, int8_t>(in);
      case DType::int16: return unary<SubtractZeroPoint<int16_t>, int8_t>(in);
      case DType::int32: return unary<SubtractZeroPoint<int32_t>, int8_t, int16_t>(in);
      case DType::fp64: return unary<SubtractZeroPoint<double>, int8_t, int16_t>(in);
      default: return {};
    }
  }
};

// From elementwise_simd.cpp.
ElementKernel::Tuned find_tuned_element_kernel(Target target, ElementOp op, DType in, DType out);

}  // namespace tosakit
