#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/file.h"
#include "core/tensor.h"

// The ways, other than a .npy file, in which Arm's suites give a tensor. These functions throw VerdictError.
namespace tosakit::verif {

// A file such as {"type": "int8", "data": [[1, 2], [3, 4]]}.
Tensor read_json_tensor(const Path& path, DType type);

// Data that meets an entry of `meta.data_gen.tensors`. Random values are ours, not those of Arm's library.
Tensor generate_tensor(const nlohmann::json& entry, bool is_scaled = false);

}  // namespace tosakit::verif
