#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace tosakit::tflite {

class Emitter;

// A TOSA tensor in the block that is being written.
struct Value {
  Emitter* emitter = nullptr;
  size_t id = 0;
  DType type = DType::unknown;
  Shape shape;

  [[nodiscard]] int64_t rank() const { return std::ssize(shape); }
  [[nodiscard]] int64_t size() const { return element_count(shape); }
  // Counts a negative axis from the end. Both fail if there is no such axis.
  [[nodiscard]] int64_t axis(int64_t index) const;
  [[nodiscard]] int64_t dim(int64_t index) const { return shape[axis(index)]; }
};

// Writes one block. Tensors get their names last, and an operator is left out unless it has a side effect or
// leads to a named tensor, so a lowering may make values that it turns out not to need.
class Emitter {
 public:
  explicit Emitter(std::string block_name) : block_name_(std::move(block_name)) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  [[nodiscard]] const std::string& block_name() const { return block_name_; }
  void set_location(std::string location) { locations_.push_back(std::move(location)); }

  Value input(DType type, Shape shape);
  void move_to_last_input(const Value& input);
  Value variable(const std::string& name, DType type, Shape shape);
  // It may have no elements, but no operator can then take it.
  Value constant(Tensor value);
  Value shape(const Shape& values) {
    return constant(Tensor::of(DType::shape, {std::ssize(values)}, values));
  }
  // A constant that is made only the first time that `key` is asked for.
  Value shared_constant(const std::string& key, const std::function<Tensor()>& make);

  Value emit(Op op, const std::vector<Value>& inputs, DType type, Shape shape, Attributes attributes = {});
  // An operator that always runs, with a new tensor like each of `results`.
  std::vector<Value> emit_effect(Op op, const std::vector<Value>& inputs, const std::vector<Tensor>& results,
                                 Attributes attributes);
  void write(const Value& variable, const Value& value);

  // The elements of a CONST, or null.
  [[nodiscard]] const Tensor* literal(const Value& value) const;
  // Whether the value follows from constants alone.
  [[nodiscard]] bool is_known(const Value& value) const { return slots_[value.id].known; }
  [[nodiscard]] bool follows_from(const Value& value, const Value& source) const;
  // Computes a known value.
  Tensor evaluate(const Value& value);

  [[nodiscard]] const std::string& name(const Value& value) const { return slots_[value.id].name; }
  // Copies the value first if it has a name already, or is a constant.
  Value named(const Value& value, std::string name);
  // A constant, an input, or an output already cannot.
  [[nodiscard]] bool can_be_output(const Value& value) const;
  // Copies the value first if it has to.
  Value output(const Value& value);

  // Takes back the side effects that were emitted since mark().
  [[nodiscard]] size_t mark() const { return steps_.size(); }
  void discard_since(size_t mark);

  [[nodiscard]] Block finish() const;

 private:
  struct Slot {
    Tensor tensor;
    std::string name;
    std::optional<size_t> producer;
    bool known = false;
    bool variable = false;
    std::optional<Tensor> evaluated;
  };
  struct Step {
    Op op;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    Attributes attributes;
    size_t location;
    bool always_runs = false;
  };

  Value declare(Tensor tensor);
  Step& add_step(Op op, const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                 Attributes attributes = {});
  [[nodiscard]] std::vector<size_t> steps_leading_to(std::vector<size_t> wanted) const;
  [[nodiscard]] Block build(std::string name, const std::vector<size_t>& steps,
                            const std::vector<size_t>& inputs, const std::vector<size_t>& outputs) const;

  std::string block_name_;
  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  std::vector<std::string> locations_ = {""};
  std::vector<size_t> inputs_;
  std::vector<size_t> outputs_;
  std::map<std::string, Value> constants_;
  std::map<std::string, Value> variables_;
};

}  // namespace tosakit::tflite
