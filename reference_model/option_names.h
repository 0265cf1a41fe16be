#pragma once

#include <span>

#include "core/verdict.h"
#include "graph/profile.h"
#include "kernels/target.h"

// The words in which users give options. Each function throws VerdictError, with the choices, for any other.
namespace tosakit {

// "tuned", or one of this CPU's targets.
Target target_named(std::string_view name);
Level level_named(std::string_view name);
// One of the features in `among`, or "all" or "none" of them.
Features features_named(std::string_view name, Features among);

size_t position_among(std::string_view name, std::span<const std::string_view> names);

// The names are in the order of the enumeration's values.
template <class Choice>
Choice choice_named(std::string_view name, std::span<const std::string_view> names) {
  return static_cast<Choice>(position_among(name, names));
}

}  // namespace tosakit
