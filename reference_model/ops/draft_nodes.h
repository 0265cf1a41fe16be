#pragma once

#include "reference_model/graph_node.h"

// The nodes that only the 1.1 draft needs.
namespace tosakit {

// Whether a convolution or matrix product has types and shapes that 1.0 allows.
bool is_plain_dot_product(const NodeSetup& setup);
// Whether it is a cast of unsigned or block-scaled values.
bool is_draft_cast(const NodeSetup& setup);

NodePtr make_adaptive_pool(NodeSetup setup);
NodePtr make_blockwise_dot_product(NodeSetup setup);
NodePtr make_draft_cast(NodeSetup setup);
NodePtr make_mixed_dot_product(NodeSetup setup);
NodePtr make_shape_operator(NodeSetup setup);

}  // namespace tosakit
