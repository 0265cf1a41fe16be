#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace tosakit {

// Whether a tensor has no rank, or a dimension of kUnknownSize, in a graph whose version allows that.
bool has_dynamic_shapes(const Graph& graph);

// The graph for inputs of the given shapes, by name. Inputs whose shapes are fixed may be left out. Every
// tensor gets its shape, and each shape operator whose result is then known becomes a CONST_SHAPE.
Result<Graph> infer_shapes(Graph graph, const std::map<std::string, Shape>& input_shapes);

}  // namespace tosakit
