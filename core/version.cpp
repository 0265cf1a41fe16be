#include "core/version.h"

namespace tosakit {

std::string_view release() { return TOSAKIT_VERSION; }

}  // namespace tosakit
