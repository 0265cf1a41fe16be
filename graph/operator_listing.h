#pragma once

#include <string>

// The operator declarations and rules, as documents.
namespace tosakit {

std::string operators_as_json();
std::string operators_as_markdown();

}  // namespace tosakit
