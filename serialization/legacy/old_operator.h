#pragma once

#include <unordered_map>

#include "core/flat_table.h"
#include "graph/builder.h"

namespace tosakit::legacy {

// An operator's attribute table, read by field name. It throws VerdictError for a field that it lacks.
class OldAttributes {
 public:
  explicit OldAttributes(const FlatTable& op);

  explicit operator bool() const { return !fields_.empty(); }
  [[nodiscard]] int32_t integer(std::string_view name) const {
    return table_.scalar<int32_t>(position(name));
  }
  [[nodiscard]] bool flag(std::string_view name) const { return table_.scalar<bool>(position(name)); }
  [[nodiscard]] std::string string(std::string_view name) const { return table_.string(position(name)); }
  template <class T = int32_t>
  [[nodiscard]] std::vector<T> list(std::string_view name) const {
    return table_.vector<T>(position(name));
  }

 private:
  [[nodiscard]] size_t position(std::string_view name) const;

  FlatTable table_;
  std::string_view fields_;
};

struct OldOperator {
  std::string_view name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  OldAttributes attributes;
};

// A tensor with today's type, and what it was before.
struct OldTensor {
  TensorDef def;
  bool is_unsigned = false;
  bool is_shape = false;
};

// The block that is being written, and the tensors that its operators may name.
struct Scope {
  using Tensors = std::unordered_map<std::string, const OldTensor*>;

  BlockBuilder& block;
  const Tensors& own;
  const Tensors& anywhere;  // The first tensor of each name in the graph.
};

// Adds the TOSA 1.0 operators that do the same. Faults that 1.0's checks will find are passed on to them;
// the others throw VerdictError.
void upgrade(const OldOperator& old, const Scope& scope);

// The type for one of type_names(), and `unknown` past their end.
DType upgraded_type(uint32_t number);

}  // namespace tosakit::legacy
