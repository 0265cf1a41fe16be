#pragma once

#include "driver/loaded_model.h"
#include "driver/model_file.h"

// A compiled partition is a CUSTOM operator, and these make the simulator its kernel. All throw
// VerdictError.
namespace tosakit {

// Does nothing to a .tflite that was not compiled.
void attach_npu(LoadedModel& model);

// The same for a TOSA graph.
void attach_npu_to_graph(LoadedModel& model);

// From Vela's raw output.
LoadedModel model_from_archive(const ModelFile& file);

}  // namespace tosakit
