#pragma once

#include "core/function_ref.h"
#include "verif/sweep/system.h"

namespace tosakit::verif {

// A part of a positive case's graph, fed with the values that it had in the whole, which `still_fails`, and
// from which no one operator can be taken. Nothing if no smaller case fails. Asks at most a few hundred
// times.
std::optional<Case> shrink(const Case& test, FunctionRef<bool(const Case&)> still_fails,
                           const std::atomic<bool>* stop = nullptr);

}  // namespace tosakit::verif
