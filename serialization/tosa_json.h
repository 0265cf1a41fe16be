#pragma once

#include <string>
#include <string_view>

#include "core/buffer.h"

// Between the two forms of a TOSA FlatBuffer. These functions throw VerdictError.
namespace tosakit {

Buffer json_to_binary(std::string_view json);
// `binary` must be sound, as one from write_tosa() is.
std::string binary_to_json(const Buffer& binary);

}  // namespace tosakit
