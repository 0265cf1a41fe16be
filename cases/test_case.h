#pragma once

#include <string>
#include <vector>

#include "reference_model/model_runner.h"
#include "serialization/test_descriptor.h"

// A case in Arm's layout: a desc.json that names a graph and .npy files.
namespace tosakit {

// Where a case is, and what the command line puts in place of its descriptor's fields.
struct CaseSource {
  Path descriptor = "desc.json";  // Need not exist if the overrides name the graph, inputs and outputs.
  TestDescriptor overrides;
  Path flatbuffer_dir;  // This and `output_dir` default to the descriptor's folder.
  Path output_dir;
};

struct NamedFile {
  std::string name;  // Of a tensor.
  Path file;         // As written; an absolute path is not under any folder.
};

struct TestCase {
  Path folder;  // Holds the graph, the inputs and the variables' state.
  Path output_dir;
  Path graph;
  std::vector<NamedFile> inputs;
  std::vector<NamedFile> outputs;
  std::vector<NamedFile> variables;
  bool bounds_file_required = false;
};

Result<TestCase> open_case(const CaseSource& source);

// Reads a .npy file for one of the runner's inputs or variables. Throws VerdictError.
Tensor read_port(const ModelRunner& runner, const ModelRunner::Port& port, const Path& path);

// The case's inputs, in the graph's order. Throws VerdictError.
std::vector<Tensor> read_case_inputs(const ModelRunner& runner, const TestCase& test);

// How far to take a case.
enum class CaseStage : uint8_t { validate, read_inputs, evaluate, write_outputs };

struct CaseOptions {
  RunOptions run;  // With Precision::precise, a case that requires a bounds file gets one.
  CaseStage last_stage = CaseStage::write_outputs;
  bool load_variables = false;  // From their files, not from the graph.
};

// What tosa_reference_model does. No file is written unless the verdict is valid. The runner is left in
// `runner`, so that a program that is about to end need not take it apart.
Verdict run_case(const TestCase& test, const CaseOptions& options, std::optional<ModelRunner>& runner);

}  // namespace tosakit
