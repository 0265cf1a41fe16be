#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reference_model/run_options.h"

namespace tosakit {

// Loads a graph once and runs it many times. Variables keep their values from run to run. One thread at a
// time may use a runner; separate runners may share a graph and run at once.
class ModelRunner {
 public:
  // An input, output or variable.
  struct Port {
    std::string name;
    DType type;  // As declared. Floats come back as fp64 unless the precision is native.
    Shape shape;
    std::string npy_descr;  // As in TensorDef.
  };

  // Checks and prepares the main block. Other blocks follow when they are first run.
  static Result<ModelRunner> load(std::shared_ptr<const Graph> graph, RunOptions options = {});
  static Result<ModelRunner> load(Graph graph, RunOptions options = {});

  ModelRunner(ModelRunner&&) noexcept;
  ModelRunner& operator=(ModelRunner&&) noexcept;
  ~ModelRunner();

  [[nodiscard]] const Graph& graph() const;
  [[nodiscard]] const RunOptions& options() const;
  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;
  [[nodiscard]] std::vector<Port> variables() const;

  // Checks every block that could be run, whether or not an input would lead there.
  Verdict validate_all_blocks();

  // Whether an input or variable can take the value. The shapes may differ in axes of length 1.
  Verdict check_value(const Port& port, const Tensor& value) const;

  // Takes the inputs in the graph's order. The outputs may share elements with the inputs, constants or
  // variables. A run that is not valid leaves the variables as they were.
  Result<std::vector<Tensor>> run(std::vector<Tensor> inputs);

  // A variable goes by the name of its tensor in any block, or by its variable_name.
  [[nodiscard]] Result<Port> variable_port(std::string_view name) const;
  [[nodiscard]] Result<Tensor> variable(std::string_view name) const;
  Verdict set_variable(std::string_view name, const Tensor& value);
  Verdict reset_variables();

 private:
  struct State;

  explicit ModelRunner(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tosakit
