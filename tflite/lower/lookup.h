#pragma once

#include "core/function_ref.h"
#include "tflite/lower/rescale.h"

// Functions of quantized tensors, by table.
namespace tosakit::tflite {

using IntegerFunction = FunctionRef<int64_t(int64_t)>;
using RealFunction = FunctionRef<float(float)>;

// The function at each value of int8 or int16, from the lowest up, clipped to the type.
Tensor tabulate(DType type, IntegerFunction function);
// Applies such a table, or any function.
Value look_up(const Value& x, const Value& table);
Value look_up(const Value& x, IntegerFunction function);

// The table of int16 LOGISTIC or TANH, for an input that multiplier / 2^shift brings to steps of 1 / 12288.
Tensor sigmoid_table(bool is_tanh, int64_t multiplier, int shift);

// The 513 points between which TFLite interpolates a function of int16. Real is float or double.
template <class Real>
Tensor sample_points(Real input_scale, int32_t input_zp, Real output_scale, FunctionRef<Real(Real)> function);
// The result is of `type`: int16 or int32.
Value interpolate(const Value& x, const Tensor& points, DType type);

// A real function of int8 or int16, tabulated as TFLite does it.
Value look_up_real(const Value& x, const Affine& input, const Affine& output, RealFunction function);

}  // namespace tosakit::tflite
