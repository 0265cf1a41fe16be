#pragma once

#include <nlohmann/json_fwd.hpp>

#include "verif/check/criterion.h"

// A criterion as an entry of `meta.compliance.tensors` in a desc.json.
namespace tosakit::verif {

// Throws VerdictError.
Criterion criterion_from_json(const nlohmann::json& entry);
// `scales` names the entry of a block-scaled output's scales.
std::string criterion_as_json(const Criterion& criterion, std::string_view scales = {});

// As a desc.json spells it, such as "FP32".
std::string json_name(DType type);

}  // namespace tosakit::verif
