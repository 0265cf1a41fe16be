#pragma once

#include "tflite/lower/emitter.h"

namespace tosakit::tflite {

// The state of a model. TOSA's variables are int8 or float, so a wider integer is kept as one plane of int8
// for each of its bytes, lowest first.
class Variables {
 public:
  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }
  // A new variable, with or without a first value.
  void declare(const std::string& name, Tensor initial) { entries_.emplace(name, std::move(initial)); }

  Value read(Emitter& emitter, const std::string& name) const;
  // Fails if the value's type or shape is not the variable's.
  void write(const std::string& name, const Value& value) const;

  // Gives the variables' tensors their first values.
  void initialize(Graph& graph) const;

 private:
  [[nodiscard]] Value stored(Emitter& emitter, const std::string& name) const;

  std::map<std::string, Tensor> entries_;
};

}  // namespace tosakit::tflite
