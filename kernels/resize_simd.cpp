#include "kernels/dispatch.h"
#include "kernels/resize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resize_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T at(const void* array, size_t index) {
  return static_cast<const T*>(array)[index];
}

template <class In>
void weigh(const void* left, const void* right, const void* left_weights, const void* right_weights,
           void* HWY_RESTRICT weighed, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<int32_t*>(weighed)[i] =
        at<In>(left, i) * at<int16_t>(left_weights, i) + at<In>(right, i) * at<int16_t>(right_weights, i);
  }
}

template <class Out>
void blend_integers(const ResizeLoops::Corners& corners, const std::array<double, 2>& row_weights,
                    const void*, const void*, void* HWY_RESTRICT output, size_t count) {
  const void* upper = corners[0];
  const void* lower = corners[2];
  const auto upper_weight = static_cast<int32_t>(row_weights[0]);
  const auto lower_weight = static_cast<int32_t>(row_weights[1]);
  for (size_t i = 0; i < count; ++i)
    static_cast<Out*>(output)[i] =
        Out{at<int32_t>(upper, i)} * upper_weight + Out{at<int32_t>(lower, i)} * lower_weight;
}

// Each whole term and each sum is rounded to `Step`.
template <class T, class Step = T>
[[gnu::flatten]] void blend_floats(const ResizeLoops::Corners& given,
                                   const std::array<double, 2>& row_weights, const void* left_weights,
                                   const void* right_weights, void* HWY_RESTRICT output, size_t count) {
  const ResizeLoops::Corners corners = given;
  const T y_weights[] = {static_cast<T>(row_weights[0]), static_cast<T>(row_weights[1])};
  const auto step = [](T value) HWY_ATTR { return static_cast<T>(round_to<Step>(value)); };
  for (size_t i = 0; i < count; ++i) {
    const auto term = [&](int corner) HWY_ATTR {
      return step(at<T>(corners[corner], i) * y_weights[corner / 2] *
                  at<T>(corner % 2 == 0 ? left_weights : right_weights, i));
    };
    static_cast<T*>(output)[i] = canonical(step(step(step(term(0) + term(1)) + term(2)) + term(3)));
  }
}

ResizeLoops find_loops(DType type) {
  switch (type) {
    case DType::int8: return {weigh<int8_t>, blend_integers<int32_t>, DType::int16};
    case DType::int16: return {weigh<int16_t>, blend_integers<int64_t>, DType::int16};
    case DType::fp16: return {nullptr, blend_floats<float, Half>, DType::fp32};
    case DType::bf16: return {nullptr, blend_floats<float, BFloat16>, DType::fp32};
    case DType::fp64: return {nullptr, blend_floats<double>, DType::fp64};
    default: return {nullptr, blend_floats<float>, DType::fp32};
  }
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

ResizeLoops find_resize_loops(Target target, DType type) { return TOSAKIT_VARIANT(target, find_loops)(type); }

}  // namespace tosakit
#endif
