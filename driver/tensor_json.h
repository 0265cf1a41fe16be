#pragma once

#include <nlohmann/json_fwd.hpp>

#include "driver/model_tensor.h"

namespace tosakit {

// The name, type, shape and quantization, as every JSON report gives them.
nlohmann::ordered_json json_of(const ModelTensor& tensor);

}  // namespace tosakit
