#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "tflite/model.h"

namespace tosakit::tflite {

// The domain of the CUSTOM operators that stand for operators with no lowering. Their operator_name is
// Operation::name.
inline constexpr std::string_view kCustomDomain = "tflite";

// The names of the tensors within an operator's lowering begin with this.
inline constexpr char kTemporaryPrefix = '%';

// TOSA has no unsigned or 64-bit types. An int64 is lowered to int32. A uint8 is lowered to int8: it keeps
// its bits at the main block's inputs and outputs and at CUSTOM operators, and is 128 lower everywhere else.
std::optional<DType> lowered_type(Type type);

// A TOSA tensor that holds a tensor of the model.
struct LoweredTensor {
  std::string name;  // Unique in the graph: the model's name for it wherever possible.
  std::string block;
  DType type = DType::unknown;
  Shape shape;
  int32_t subgraph = 0;
  int32_t tensor = 0;
  int32_t producer = -1;  // The position of the operator, in the subgraph.
};

// An operator with no lowering.
struct CustomNode {
  int32_t subgraph = 0;
  int32_t position = 0;
  std::string location;  // Of the CUSTOM operator.
  std::string reason;
  // The model's tensors that are the CUSTOM operator's operands. Inputs that have no value, such as scratch
  // memory, are left out. Each variable among the inputs is added to the outputs, and is then written back.
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

struct Lowered {
  Graph graph;
  std::vector<LoweredTensor> inputs;
  std::vector<LoweredTensor> outputs;
  std::vector<LoweredTensor> intermediates;  // The outputs of every operator, in order.
  std::vector<CustomNode> custom_nodes;
};

// Whose reference kernels to match. LiteRT changed how a few operators round, and `micro_lstm` is 2.19 with
// TFLite Micro's LSTM: see docs/tflite.md.
enum class Release : uint8_t { tflite_2_19, litert_2_4, micro_lstm };

// From "tflite", "litert" or "micro-lstm". Throws VerdictError for any other name.
Release parse_release(std::string_view name);

struct LoweringOptions {
  // All shapes follow from those of the inputs. If there are none here, they are the model's own.
  std::vector<Shape> input_shapes;
  Release release = Release::tflite_2_19;
  // Off if the caller lists every variable tensor among the inputs and outputs, and so keeps their values.
  bool keeps_state = true;
};

// Throws VerdictError only if the model as a whole makes no sense; a faulty operator becomes a CUSTOM one.
Lowered lower(const Model& model, const LoweringOptions& options = {});

// Such as "t17", or "s2_t17" in subgraph 2.
std::string tensor_label(int32_t subgraph, int32_t tensor);

// Such as "operator 3 CONV_2D -> tensor 17 'conv1'". It is also the location of the TOSA operators.
std::string describe_operator(const Model& model, int32_t subgraph, int32_t position);

// The builtin operators that have a lowering, in alphabetical order.
std::vector<std::string_view> lowered_operators();

}  // namespace tosakit::tflite
