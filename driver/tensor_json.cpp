#include "driver/tensor_json.h"

#include <nlohmann/json.hpp>

#include "core/printable.h"

namespace tosakit {

nlohmann::ordered_json json_of(const ModelTensor& tensor) {
  nlohmann::ordered_json json = {
      {"name", printable(tensor.name)}, {"type", tensor.type_name()}, {"shape", tensor.shape}};
  if (!tensor.stem.empty()) json["id"] = tensor.stem;
  if (!tensor.dynamic_axes.empty()) json["dynamic_axes"] = tensor.dynamic_axes;
  const tflite::Quantization& q = tensor.quantization;
  if (!q.scales.empty())
    json["quantization"] = {{"scale", q.scales}, {"zero_point", q.zero_points}, {"axis", q.axis}};
  return json;
}

}  // namespace tosakit
