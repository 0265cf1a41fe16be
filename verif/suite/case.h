#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/file.h"
#include "graph/profile.h"
#include "serialization/npy.h"
#include "verif/check/criterion.h"

namespace tosakit::verif {

inline constexpr std::string_view kDescriptorFile = "desc.json";

struct CaseInput {
  std::string name;
  std::string file;  // Where write_case() puts it: a plain name, unique in the case.
  Tensor value;      // May be missing in a negative case.
  Path source;       // The .npy file that it came from, if any.
};

struct CaseOutput {
  std::string name;
  std::string file;
  bool variable = false;  // Its value after the run is the result.
  std::optional<Criterion> criterion;
  Path recorded;  // The suite's own expected result, if it has one.
};

// A conformance case in memory, whether it was generated or read from a desc.json folder.
struct Case {
  std::string name;
  std::string op;  // The operator under test, or "GRAPH".
  std::vector<std::string> tags;
  // One of the profiles, and all of the extensions.
  Support needs;
  std::vector<std::string> unknown_needs;  // Extensions of a later specification.

  bool expects_error = false;
  std::string rule;  // The ERROR_IF that a negative case breaks, and what is wrong with it.
  std::string fault;

  std::shared_ptr<const Graph> graph;
  std::vector<CaseInput> inputs;
  std::vector<CaseOutput> outputs;

  // Of a case that was read.
  Path folder;
  std::string descriptor;
  std::string graph_file = "test.tosa";
  Buffer graph_bytes;  // In binary, as the file has them.
};

// Writes a desc.json folder, making it if need be. Its files must not exist. Throws VerdictError.
void write_case(const Case& test, const Path& folder);

// The input values in the order of the graph's inputs. Throws VerdictError if one is missing.
std::vector<Tensor> input_values(const Case& test);

// Throws VerdictError if the graph has no such tensor.
const TensorDef& declaration_of(const Case& test, const CaseOutput& output);

// Whether the output's criterion takes the next output as its scales. Throws VerdictError if there is none.
bool has_scales_apart(const Case& test, const CaseOutput& output);

// What a .npy file for one of the graph's tensors may hold, beyond the tensor's own type.
NpyLeeway leeway_for(const Graph& graph, const TensorDef& def);

// The main block's operators, other than constants.
std::vector<const Operator*> working_operators(const Graph& graph);

// The name of the only one of those, or of the only constant; otherwise "GRAPH".
std::string subject_of(const Graph& graph);

// The type of the data that the operator under test reads, for sorting results.
DType data_type_of(const Case& test);

}  // namespace tosakit::verif
