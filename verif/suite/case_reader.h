#pragma once

#include "core/function_ref.h"
#include "verif/suite/case.h"

// Reads our suites and Arm's, and changes nothing in them. These functions throw VerdictError.
namespace tosakit::verif {

struct CaseLocation {
  std::string name;  // The folder's path within the suite, or from the first of several suites' own paths.
  std::string descriptor;
};

// Each path is a desc.json, or a folder that is searched for them. The cases are sorted by name.
std::vector<CaseLocation> find_cases(std::span<const Path> paths);

Buffer read_descriptor(const CaseLocation& location);

// Fills `test` as far as it can, so that a broken case still has what labels were found. `wanted` is asked
// once the descriptor is read, and again with the graph; reading stops, and gives false, if it says no.
bool read_case(const CaseLocation& location, Case& test, FunctionRef<bool(const Case&)> wanted);

// A .npy file or, if that is missing, the .json file of the same name.
Tensor read_tensor(const Path& path, const Graph& graph, const TensorDef& def);

// The criterion of one of a descriptor's outputs. `name` may be empty if there is only one.
Criterion read_criterion(const Path& descriptor, const std::string& name);

}  // namespace tosakit::verif
