#pragma once

#include "verif/generate/draft.h"

// Some of the 1.1 draft's operators are others with their operands spelled differently: a window as shapes,
// or scales as tensors of their own. Their cases are drawn for the other operator, and then respelled.
namespace tosakit::verif {

struct Model {
  const OpDecl* decl;
  const TypeRow* row;
};

// The operator and types to draw, which for most are their own.
Model model_for(const OpDecl& decl, const TypeRow& row);

// Settles the draft, and makes it one of `decl`, unless it is already. False if `decl` cannot express it.
bool respell(Draft& draft, const OpDecl& decl, const TypeRow& row);

}  // namespace tosakit::verif
