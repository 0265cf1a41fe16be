#pragma once

#include <unordered_set>

#include "tflite/lower/emitter.h"
#include "tflite/lower/variables.h"
#include "tflite/lowering.h"

namespace tosakit::tflite {

// What a tensor of the model has become: a value, or the handle of a resource variable.
struct Binding {
  std::optional<Value> value;
  std::string resource;
};

// What all the blocks of a model share while they are written.
struct Translation {
  const Model& model;
  Release release;
  Lowered result;
  InitialValues variables;
  std::unordered_set<std::string> names;
  std::map<std::string, std::string> variable_names;
  size_t nested_blocks = 0;

  // Makes a name unique in the graph.
  std::string claim_name(const std::string& wanted);
  // The name of the variable that `key` identifies, made from `wanted` the first time.
  const std::string& variable_name(const std::string& key, const std::string& wanted);
};

// Lowers one subgraph to one block.
class Scope {
 public:
  Scope(Translation& translation, int32_t subgraph, std::string block_name);

  void lower_main(const std::vector<Shape>& input_shapes, bool keeps_state);

  // A nested block is written in these four steps. Its inputs are the values among `arguments`.
  std::unique_ptr<Scope> enter(int32_t subgraph, const std::vector<Binding>& arguments);
  void lower_operators();
  std::vector<Binding> emit_outputs();
  // Returns the block's name. See Variables::pass_through().
  std::string leave(const std::vector<std::string>& variables, bool returns_them);

  [[nodiscard]] Translation& translation() const { return translation_; }
  [[nodiscard]] Emitter& emitter() { return emitter_; }
  [[nodiscard]] Variables& variables() { return variables_; }
  [[nodiscard]] int32_t index() const { return index_; }
  [[nodiscard]] const TensorInfo& info(int32_t tensor) const { return subgraph_.tensors[tensor]; }

  [[nodiscard]] bool has_value(int32_t tensor) const;
  Binding read(int32_t tensor);
  // Sets a tensor that is marked as a variable.
  void write_state(int32_t tensor, const Value& value);

 private:
  const std::string& name_of_tensor(int32_t tensor);
  std::string next_name(int32_t tensor);
  std::string state_name(int32_t tensor);
  void bind(int32_t tensor, Binding binding, int32_t producer);
  std::vector<Binding> lower_as_custom(int32_t position, std::string reason);
  [[nodiscard]] LoweredTensor record(int32_t tensor, const Value& value, std::string name,
                                     int32_t producer = -1) const;

  Translation& translation_;
  int32_t index_;
  const Subgraph& subgraph_;
  Emitter emitter_;
  Variables variables_;
  std::vector<std::optional<Binding>> bindings_;
  std::vector<std::string> names_;
  std::unordered_set<int32_t> named_;
  const Scope* caller_ = nullptr;
};

// What a variable holds before anything is assigned to it.
Tensor blank_state(const TensorInfo& info, const Shape& shape);

// A constant's elements in its lowered type. int64 becomes `wide_type`, and must fit.
Tensor constant_tensor(const TensorInfo& info, DType wide_type = DType::int32);

}  // namespace tosakit::tflite
