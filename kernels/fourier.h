#pragma once

#include <cstddef>

#include "kernels/target.h"

namespace tosakit {

// The inner loop of FFT2D and RFFT2D. Each lane is one output row, so each sum grows in the specification's
// order.
template <class T>
struct FourierLanes {
  struct InputRow {
    // Four vectors for each x: that input's real and imaginary parts, and the cosine and sine at x steps of a
    // turn.
    const T* operands;
    T* sums;       // Two vectors for each output.
    size_t width;  // A power of two.
    size_t outputs;
    bool is_complex;  // If not, a sine of 0 adds no term.
    bool bounds;      // Nothing is subtracted.
  };

  size_t lanes;
  void (*add_row)(const InputRow&);
};

// From fourier_simd.cpp, for float and double. For any target but the literal one.
template <class T>
FourierLanes<T> find_fourier_lanes(Target target);

}  // namespace tosakit
