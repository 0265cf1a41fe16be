#pragma once

#include "driver/loaded_model.h"
#include "reference_model/model_runner.h"

namespace tosakit {

// The value that a layer took.
struct LayerValue {
  const ModelTensor* layer;
  size_t repetition;  // How many values it took earlier in the run, as in a loop.
  Tensor value;

  // What files call it: the layer's stem, and from the second time on such as "t17-1".
  [[nodiscard]] std::string stem() const;
};

// The time spent in one operator of the model's file.
struct OperatorTime {
  std::string description;
  double seconds = 0;
};

struct Inference {
  std::vector<Tensor> outputs;
  std::vector<LayerValue> layers;   // In the order in which they were computed.
  std::vector<OperatorTime> times;  // The same.
};

// What a session records besides the outputs. Either turns the fusing of operators off.
enum class Record : uint8_t { nothing, layers, times };

// Runs a model again and again, keeping its state. Tensors are in the graph's form: see ModelTensor. The
// model must outlive the session.
class Session {
 public:
  // Fails with a list of every operator that has no kernel.
  static Result<Session> open(const LoadedModel& model, RunOptions options = {},
                              Record record = Record::nothing);

  Result<Inference> run(std::vector<Tensor> inputs);
  [[nodiscard]] ModelRunner& runner() { return runner_; }

 private:
  struct Recorder;

  Session(const LoadedModel& model, ModelRunner runner, std::shared_ptr<Recorder> recorder)
      : model_(&model), runner_(std::move(runner)), recorder_(std::move(recorder)) {}

  const LoadedModel* model_;
  ModelRunner runner_;
  std::shared_ptr<Recorder> recorder_;
};

// One line for each CUSTOM operator that neither `kernels` nor the model provides, with the reason.
std::vector<std::string> unsupported_operators(const LoadedModel& model, CustomOps kernels = {});

// Checks every block against the specification, whether or not its CUSTOM operators can run.
Verdict validate(const LoadedModel& model, Features features = feature::kAll,
                 const Level& level = kLevelNone);

}  // namespace tosakit
