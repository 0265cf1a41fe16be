#pragma once

#include <span>
#include <string_view>

#include "verif/generate/draft.h"

namespace tosakit::verif {

// A change to a draft, in up to `count` forms. `apply` gives false if that form is not for this operator.
struct Variation {
  std::string_view name;
  size_t count;
  bool (*apply)(Draft&, size_t form);
  // For a fault, the rules that it can break. The operator and the form decide which.
  ShortList<Rule, 6> rules;
  bool by_declaration = false;  // It needs no recipe, so it can follow respell().
};

// Changes that leave an operator legal: the edges of its attributes, shapes and data.
std::span<const Variation> edges();
// The same, at the limits of level 8K.
std::span<const Variation> limits();
// Changes that make a plain draft illegal in one way.
std::span<const Variation> faults();

}  // namespace tosakit::verif
