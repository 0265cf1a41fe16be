#pragma once

#include "tflite/lower/emitter.h"

namespace tosakit::tflite {

// The first value of each of a model's variables, by its name in the graph.
using InitialValues = std::map<std::string, Tensor>;

// The variables as one block sees them.
//
// Arm's reference model orders operators by their data alone, and lets a variable have one writer. So values
// are passed along as ordinary tensors, into nested blocks too, and only the main block touches a TOSA
// variable: it reads it once and writes it once. TOSA's variables are int8 or float, so a wider integer is
// kept as one plane of int8 for each of its bytes, lowest first.
class Variables {
 public:
  Variables(const InitialValues& initial, Emitter& emitter) : initial_(&initial), emitter_(&emitter) {}

  Value read(const std::string& name);
  // Fails if the value's type or shape is not the variable's.
  void write(const std::string& name, const Value& value);

  [[nodiscard]] std::vector<std::string> used() const;
  [[nodiscard]] bool any_written() const;

  // Ends a nested block: these variables become its last inputs and, if it `returns` them, its last outputs.
  void pass_through(const std::vector<std::string>& names, bool returns);
  // Ends the main block.
  void store() const;
  // Gives the finished main block's variables their first values.
  void initialize(Block& block) const;

 private:
  struct Use {
    std::optional<Value> on_entry;
    std::optional<Value> written;
  };

  [[nodiscard]] Value stored(const std::string& name) const;
  [[nodiscard]] Value load(const std::string& name) const;
  const Value& on_entry(const std::string& name);

  const InitialValues* initial_;
  Emitter* emitter_;
  std::map<std::string, Use> uses_;
};

}  // namespace tosakit::tflite
