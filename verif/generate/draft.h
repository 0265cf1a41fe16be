#pragma once

#include <vector>

#include "graph/declaration.h"
#include "verif/check/criterion.h"
#include "verif/data/random.h"

namespace tosakit::verif {

// What fills the inputs that a draft leaves without a value.
enum class Data : uint8_t {
  ordinary,
  wide,     // Floats of every exponent.
  small,    // Whole numbers, on which float arithmetic is exact.
  ones,     // Meets every REQUIRE, so that a negative case has no other fault.
  lowest,   // Integers at the bottom of their range, for the largest sums.
  special,  // Drawn from special_values().
  pairs,    // The same, in every combination. The inputs must be squares of that size.
  mostly_nan,
  exhaustive,  // Every bit pattern in the first input.
  dot_product_set,
};

// Which inputs are constants of the graph.
enum class Binding : uint8_t {
  usual,   // Those that must be, and weights and biases.
  fewest,  // Those that must be.
  all,
  dynamic,     // Only shapes, as EXT-DYNAMIC allows.
  same_input,  // As usual, but one tensor is both the first input and the second.
};

struct Recipe;

// One operator on its way to becoming a case. Its outputs follow from the rest until it is settled.
class Draft {
 public:
  // Draws attributes and other inputs that suit the first input, which need not have a value. A plain draft
  // has no stride, padding or broadcast, so that a change to it breaks one rule only.
  Draft(const OpDecl& declared, const TypeRow& types, Tensor first, Random& source, bool is_plain = false);

  // Whether the operator's declaration is one that drafts can follow.
  static bool can_draw(const OpDecl& decl);
  // A small shape of that rank, or of the nearest that the operator allows.
  static Shape first_shape(const OpDecl& decl, int rank, Random& random);
  static DType first_type(const OpDecl& decl, const TypeRow& row);

  void redraw(Shape first, bool is_plain = false);
  // Works out the outputs, unless they are settled already. Later changes do not reach them.
  void settle();

  [[nodiscard]] Op op() const { return decl->op; }
  [[nodiscard]] Edition edition() const;
  // Whether the last axis must be whole blocks.
  [[nodiscard]] bool in_blocks() const;
  [[nodiscard]] DType type() const { return inputs.empty() ? outputs[0].type() : inputs[0].type(); }
  [[nodiscard]] const Shape& shape(size_t input = 0) const { return inputs[input].shape(); }
  [[nodiscard]] bool checked_by(void (*check)(Checker&)) const { return decl->check == check; }
  [[nodiscard]] bool is_elementwise() const;
  [[nodiscard]] bool is_dot_product() const { return kernel_size(op(), attributes, inputs) > 0; }
  // The number of inputs at the front that are tensors of data, not parameters.
  [[nodiscard]] size_t data_inputs() const;
  [[nodiscard]] bool is_constant(size_t input) const;
  [[nodiscard]] bool is_zero_point(size_t input) const { return decl->input(input)->name.ends_with("_zp"); }

  // These two drop the input's value.
  void set_shape(size_t input, Shape shape) { inputs[input] = {inputs[input].type(), std::move(shape)}; }
  void set_size(size_t input, size_t axis, int64_t size);
  // Makes the input a list of these values.
  void set_values(size_t input, const std::vector<int64_t>& values);
  void set_value(size_t input, size_t offset, int64_t value);

  // Whether the operator is legal at level 8K, and the rule that it breaks if not.
  [[nodiscard]] Verdict check();
  [[nodiscard]] Support needs() const;

  const OpDecl* decl;
  const TypeRow* row;
  Random* random;
  bool plain;
  Attributes attributes;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  Data data = Data::ordinary;
  int data_set = -1;
  Binding binding = Binding::usual;

 private:
  const Recipe* recipe_;
  bool settled_ = false;
};

// The profiles, of which one is needed, and the extensions.
Support needs_of(const TypeRow& row);

// Settles the draft, and gives every input a value. Unless the data is `ones`, the operator must be legal,
// and its result is then defined.
void fill_inputs(Draft& draft);

}  // namespace tosakit::verif
