// Operators that change the type or the quantization.
#include <cmath>

#include "tflite/lower/float_math.h"
#include "tflite/lower/node.h"

namespace tosakit::tflite {
namespace {

// The least float that TFLite, which divides and sends ties away from zero, takes to `level` or above.
float threshold(int64_t level, float scale) {
  const auto reaches = [&](float x) { return std::round(x / scale) >= static_cast<float>(level); };
  float x = (static_cast<float>(level) - 0.5F) * scale;
  while (!reaches(x)) x = std::nextafter(x, HUGE_VALF);
  while (reaches(std::nextafter(x, -HUGE_VALF))) x = std::nextafter(x, -HUGE_VALF);
  return x;
}

// Multiplying by the reciprocal finds the level at or just below the answer, and one comparison settles it.
Value quantize_float(const Value& x, const Affine& out) {
  const IntegerRange range = range_of(out.type);
  const int64_t lowest = range.min - out.zero_point;
  Tensor thresholds = Tensor::uninitialized(DType::fp32, {range.max - range.min});
  for (int64_t i = 0; i < thresholds.size(); ++i)
    thresholds.mutable_data<float>()[i] = threshold(lowest + i + 1, out.scale);

  const Value estimate = x * (1 / out.scale) - static_cast<double>(lowest);
  const Value bounded =
      x.emitter->emit(Op::clamp, {estimate}, x.type, x.shape,
                      {.min_val = encode_scalar(x.type, 0),
                       .max_val = encode_scalar(x.type, static_cast<double>(thresholds.size() - 1)),
                       .nan_mode = NanMode::ignore});
  const Value below = cast(unary(Op::floor, bounded), DType::int32);
  const Value above = cast(x >= gather(x.emitter->constant(thresholds), 0, below), DType::int32);
  return saturated(below + above, out.type, static_cast<int32_t>(range.min));
}

void quantize(Node& node) {
  const Value x = node.input();
  const Affine out = node.output_affine();
  if (node.output_info().type == Type::int4 || out.type == DType::boolean ||
      (is_float(x.type) && out.type == DType::int32)) {
    fail("it has no lowering to {}", name_of(node.output_info().type));
  }
  if (is_float(x.type)) return node.set_output(quantize_float(x, out));
  const Affine in = node.input_affine();
  if (in == out) return node.set_output(x);
  node.set_output(rescale(x, {.scales = {scale_of(double{in.scale} / out.scale)},
                              .type = out.type,
                              .input_zp = in.zero_point,
                              .output_zp = out.zero_point}));
}

void dequantize(Node& node) {
  const Value x = node.input();
  const Value real = cast(x, DType::fp32);
  if (is_float(x.type)) return node.set_output(folded(real));
  const Quantization& quantization = node.input_info(0).quantization;
  if (quantization.scales.empty()) fail("its input has no quantization");
  Shape shape(x.shape.size(), 1);
  if (quantization.scales.size() > 1) shape[x.axis(quantization.axis)] = x.dim(quantization.axis);
  Shape zero_points = quantization.zero_points;
  for (int64_t& zero_point : zero_points)
    zero_point = static_cast<int32_t>(zero_point) - int64_t{offset_of(node.type())};
  node.set_output(folded((real - constant_like(real, shape, zero_points)) *
                         constant_like(real, shape, quantization.scales)));
}

void convert(Node& node) {
  const Type from = node.type();
  const Type to = node.output_info().type;
  const DType type = node.output_type();
  Value x = node.input();
  if (from == to) return node.set_output(x);
  if (to == Type::int4) fail("it has no lowering to int4");
  if (!is_float(x.type)) {
    x = widened(x, from);
    return node.set_output(is_float(type) ? cast(x, type) : narrowed(x, to));
  }
  x = cast(x, DType::fp32);
  if (is_float(type)) return node.set_output(cast(x, type));
  if (to == Type::boolean) return node.set_output(negation(equal(x, 0)));
  x = cast(truncated(x), DType::int32);
  // CAST saturates. Stepping both ways makes that an overflow, which is reported.
  node.set_output(to == Type::int64 ? x + 1 - 2 + 1 : narrowed(x, to));
}

constexpr OperatorRule kRules[] = {
    {"CAST", convert},
    {"DEQUANTIZE", dequantize, kQuantized | types_of({Type::int4, Type::float16, Type::bfloat16})},
    {"QUANTIZE", quantize, kReal | kInt32},
};

}  // namespace

OperatorRules conversion_rules() { return kRules; }

}  // namespace tosakit::tflite
