#include "kernels/dispatch.h"
#include "kernels/fourier.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fourier_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void add_row(const typename FourierLanes<T>::InputRow& given) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  const auto row = given;
  const auto sign = row.bounds ? hn::Zero(d) : hn::SignBit(d);
  const auto operand = [&](size_t x, size_t which)
                           HWY_ATTR { return hn::LoadU(d, row.operands + (4 * x + which) * lanes); };
  for (size_t ox = 0; ox < row.outputs; ++ox) {
    T* sums = row.sums + 2 * ox * lanes;
    auto real_sum = hn::LoadU(d, sums);
    auto imag_sum = hn::LoadU(d, sums + lanes);
    for (size_t ix = 0, turn = 0; ix < row.width; ++ix, turn = (turn + ox) & (row.width - 1)) {
      const auto real = operand(ix, 0);
      const auto cos = operand(turn, 2);
      const auto sin = operand(turn, 3);
      if (row.is_complex) {
        real_sum += real * cos + operand(ix, 1) * sin;
        imag_sum += hn::Xor(real, sign) * sin + operand(ix, 1) * cos;
      } else {
        real_sum += real * cos;
        imag_sum += hn::IfThenZeroElse(sin == hn::Zero(d), hn::Xor(real, sign) * sin);
      }
    }
    hn::StoreU(real_sum, d, sums);
    hn::StoreU(imag_sum, d, sums + lanes);
  }
}

template <class T>
FourierLanes<T> find_lanes() {
  return {hn::MaxLanes(hn::ScalableTag<T>()), add_row<T>};
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

template <class T>
FourierLanes<T> find_fourier_lanes(Target target) {
  return TOSAKIT_VARIANT(target, find_lanes<T>)();
}

template FourierLanes<float> find_fourier_lanes(Target);
template FourierLanes<double> find_fourier_lanes(Target);

}  // namespace tosakit
#endif
