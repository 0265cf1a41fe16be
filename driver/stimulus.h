#pragma once

#include <optional>

#include "driver/loaded_model.h"

namespace tosakit {

// Where the inputs of consecutive runs come from: files, a folder, or else a seed.
struct InputSource {
  std::vector<Path> files;  // One for each input, run after run.
  std::optional<Path> folder;
  std::optional<uint64_t> seed;
  uint64_t runs = 1;  // For a seed.

  [[nodiscard]] bool given() const { return !files.empty() || folder || seed; }
};

// What every command that runs a model is told.
struct RunSetup {
  Path model;
  InputSource inputs;
  RunOptions options;
  tflite::Release release = tflite::Release::tflite_2_19;
};

// Such as "run00_" and "run00_in1".
std::string run_prefix(size_t run);
std::string port_stem(size_t run, std::string_view direction, size_t index);

// A model together with the inputs to run it on. Its dynamic axes take the lengths that the first run's files
// have. The methods throw VerdictError.
class Stimulus {
 public:
  explicit Stimulus(const RunSetup& setup);

  [[nodiscard]] const LoadedModel& model() const { return model_; }
  [[nodiscard]] std::vector<Shape> input_shapes() const;
  [[nodiscard]] size_t runs() const { return runs_; }
  [[nodiscard]] std::vector<Tensor> inputs(size_t run) const;

 private:
  LoadedModel model_;
  std::vector<Path> files_;
  uint64_t seed_;
  size_t runs_;
};

// The same on every host.
std::vector<Tensor> random_inputs(const LoadedModel& model, uint64_t seed, size_t run);

// Adds runNN_inK.npy or runNN_outK.npy for each tensor. `direction` is "in" or "out".
void add_ports(OutputFiles& files, const Path& folder, size_t run, std::string_view direction,
               const std::vector<ModelTensor>& ports, const std::vector<Tensor>& values);

// The names of a folder's entries, sorted.
std::vector<std::string> list_folder(const Path& folder);
void make_folder(const Path& folder);

}  // namespace tosakit
