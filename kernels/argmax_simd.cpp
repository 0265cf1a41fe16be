// Every type is compared as integers of its own width, so no float is widened.
#include <algorithm>
#include <limits>

#include "kernels/argmax.h"
#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/argmax_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tosakit::HWY_NAMESPACE {
namespace {

// An integer that orders as the value does.
template <class T, bool kIsFloat>
struct Key {
  HWY_INLINE T operator()(T bits) const {
    if constexpr (!kIsFloat) return bits ^ flip;
    const T magnitude = bits & std::numeric_limits<T>::max();
    const T number = (bits ^ flip) < 0 ? static_cast<T>(-magnitude) : magnitude;
    return magnitude > largest ? of_nan : number;
  }

  T largest;  // Of the magnitudes that are not NaN.
  T of_nan;
  T flip;  // All ones reverse the order.
};

// The rows are taken in runs short enough for a position to be as narrow as a value.
template <class T, bool kIsFloat>
void find_in(const ArgmaxRows& given, T largest) {
  using Limits = std::numeric_limits<T>;
  constexpr size_t kStrip = 2048 / sizeof(T);
  constexpr auto kRun = static_cast<int64_t>(std::min<int64_t>(Limits::max(), INT32_MAX));
  const ArgmaxRows rows = given;
  const Key<T, kIsFloat> key_of{largest, rows.ignore_nan ? Limits::min() : Limits::max(),
                                static_cast<T>(rows.minimum ? -1 : 0)};
  T best[kStrip];
  T places[kStrip];
  for (size_t left = 0; left < rows.columns; left += kStrip) {
    const size_t width = std::min(kStrip, rows.columns - left);
    int32_t* indices = rows.indices + left;
    std::fill_n(best, width, Limits::min());
    std::fill_n(indices, width, 0);
    for (int64_t first = 0; first < rows.rows; first += kRun) {
      std::fill_n(places, width, -1);
      for (T place = 0; place < std::min(kRun, rows.rows - first); ++place) {
        const T* values = reinterpret_cast<const T*>(rows.values) + (first + place) * rows.row_step + left;
        for (size_t i = 0; i < width; ++i) {
          const T key = key_of(values[i]);
          const T found = key > best[i] ? place : T{-1};
          places[i] = found > places[i] ? found : places[i];
          best[i] = key > best[i] ? key : best[i];
        }
      }
      for (size_t i = 0; i < width; ++i)
        indices[i] =
            places[i] < 0 ? indices[i] : static_cast<int32_t>(first) + static_cast<int32_t>(places[i]);
    }
  }
}

void find_maxima(const ArgmaxRows& rows) {
  visit_storage(rows.type, [&]<class Stored>(Stored) {
    using T = hwy::SignedFromSize<std::min(sizeof(Stored), sizeof(int64_t))>;
    if constexpr (std::is_integral_v<Stored>) {
      find_in<T, false>(rows, 0);
    } else if constexpr (std::is_floating_point_v<Stored>) {
      find_in<T, true>(rows, std::bit_cast<T>(std::numeric_limits<Stored>::infinity()));
    } else if constexpr (requires { Stored::kOverflow; }) {
      find_in<T, true>(rows, Stored::kOverflow == Stored::kNan ? Stored::kMaxFinite : Stored::kOverflow);
    }
  });
}

}  // namespace
}  // namespace tosakit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tosakit {

void find_column_maxima(Target target, const ArgmaxRows& rows) { TOSAKIT_VARIANT(target, find_maxima)(rows); }

}  // namespace tosakit
#endif
