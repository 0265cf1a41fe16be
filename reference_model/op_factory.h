#pragma once

#include "reference_model/graph_node.h"

namespace tosakit {

class OpFactory {
 public:
  // Null for an operator that has nothing to do at run time.
  static NodePtr create(NodeSetup setup);
};

}  // namespace tosakit
