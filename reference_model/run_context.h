#pragma once

#include <map>

#include "core/thread_pool.h"
#include "graph/graph_index.h"
#include "reference_model/run_options.h"

namespace tosakit {

// State that outlives a run, shared by every block that declares it.
struct Variable {
  const TensorDef* def;  // The first declaration that has an initial value, or else the first.
  Tensor value;          // Has none until it is first written.

  [[nodiscard]] const Tensor& read() const {
    if (!value.has_value()) violate(Rule::variable_unwritten, "'{}'", def->variable_key());
    return value;
  }
};

// What all the blocks and nodes of one ModelRunner share.
class RunContext {
 public:
  RunContext(const Graph& graph, RunOptions chosen);

  [[nodiscard]] DType stored_type(DType declared) const {
    return options.precision != Precision::native ? precise_type(declared) : declared;
  }
  // The tensor, and its value if it has one, in its stored type.
  [[nodiscard]] Tensor stored(const Tensor& tensor) const;

  void reset_variables();

  const RunOptions options;
  const SpecVersion version;
  ThreadPool pool;
  GraphIndex index;
  size_t packed_bytes = 0;                         // Of the weights that nodes keep from run to run.
  uint64_t loop_iterations = 0;                    // In this run.
  std::map<std::string_view, Variable> variables;  // By TensorDef::variable_key().
};

// One element's cast applied to a whole tensor; the tensor itself if it has that type.
Tensor converted(const Tensor& tensor, DType type, Target target);

}  // namespace tosakit
