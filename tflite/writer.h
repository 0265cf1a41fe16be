#pragma once

#include "core/flat_writer.h"
#include "tflite/model.h"

namespace tosakit::tflite {

// The operator's builtin options, or nothing if it has none.
FlatWriter::Ref copy_options(FlatWriter& writer, const Operation& op);

// A .tflite file that holds one operator of a model, with its options and the descriptions of its tensors,
// but not their data. It is what a CUSTOM operator carries. The options of StableHLO operators are left out.
Buffer write_operator(const Model& model, int32_t subgraph, int32_t position);

}  // namespace tosakit::tflite
