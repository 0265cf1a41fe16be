#pragma once

#include <string>

#include "graph/profile.h"

// The operator declarations and rules, as documents.
namespace tosakit {

std::string operators_as_json(Edition edition = Edition::v1_0);
std::string operators_as_markdown();

}  // namespace tosakit
