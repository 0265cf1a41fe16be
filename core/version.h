#pragma once

#include <string_view>

namespace tosakit {

// The release of tosakit itself, such as "0.1.0".
std::string_view release();

}  // namespace tosakit
