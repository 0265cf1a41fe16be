#pragma once

#include <functional>
#include <memory>

#include "driver/model_tensor.h"
#include "reference_model/run_options.h"
#include "tflite/lowering.h"

namespace tosakit {

struct NpuProgram;
namespace npu {
class Simulator;
}

// Is called just before a partition runs, with its inputs in place, and just after.
using NpuObserver = std::function<void(size_t partition, npu::Simulator&, bool is_after)>;

// A model of any format, as a TOSA graph together with what its file says of the tensors.
struct LoadedModel {
  Path path;
  std::shared_ptr<const Graph> graph;
  std::vector<ModelTensor> inputs;
  std::vector<ModelTensor> outputs;
  // The output of each operator of the file, in every block. Constants are not among them.
  std::vector<ModelTensor> layers;

  // For a .tflite.
  std::shared_ptr<const tflite::Model> source;
  std::vector<tflite::CustomNode> custom_nodes;

  // For a compiled model.
  std::shared_ptr<const NpuProgram> npu;
  std::shared_ptr<NpuObserver> npu_observer;  // Empty until its user sets it.

  // If set, each Session calls it once, to add the kernels of the model's CUSTOM operators.
  std::function<void(RunOptions&)> add_kernels;
  // If set, it gives the warnings that those kernels have collected.
  std::function<std::vector<std::string>()> notes;
  // If set, it gives a hazard that leaves the outputs as they should be, but would spoil them on the device.
  std::function<Verdict()> late_verdict;

  [[nodiscard]] std::vector<std::string> collected_notes() const {
    return notes ? notes() : std::vector<std::string>();
  }
  [[nodiscard]] Verdict collected_verdict() const { return late_verdict ? late_verdict() : Verdict(); }
};

// A name with every character but letters and digits made '_', and short enough for a file.
std::string file_stem(std::string_view name);

LoadedModel model_from_graph(Graph graph);
// Throws VerdictError.
LoadedModel model_from_tflite(tflite::Model source, const tflite::LoweringOptions& lowering = {});

}  // namespace tosakit
