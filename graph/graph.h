#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "core/verdict.h"
#include "graph/attributes.h"
#include "graph/op.h"
#include "graph/profile.h"

namespace tosakit {

struct SpecVersion {
  int major = 1;
  int minor = 0;
  int patch = 0;
  bool draft = false;

  [[nodiscard]] constexpr Edition edition() const { return minor > 0 ? Edition::v1_1 : Edition::v1_0; }

  bool operator==(const SpecVersion&) const = default;
};

inline constexpr SpecVersion kDraftVersion{1, 1, 0, true};

// In a declared shape of the 1.1 draft, a dimension that follows from the inputs: see shape_inference.h.
inline constexpr int64_t kUnknownSize = -1;

std::string to_string(const SpecVersion& version);

// A named tensor or shape. Constants have a value, and variables may have an initial one. A shape is a
// rank-1 tensor of type `shape`.
struct TensorDef {
  std::string name;
  Tensor tensor;
  bool variable = false;
  std::string variable_name;
  // numpy's name for its type in .npy files, where its file's version had another than today's.
  std::string npy_descr;
  // What is wrong with it in its file, if anything. That matters only if the tensor is used.
  std::shared_ptr<const Verdict> defect;
  bool unranked = false;  // Not even its rank is known until shapes are inferred.

  // Blocks share the variables that have the same key.
  [[nodiscard]] const std::string& variable_key() const {
    return variable_name.empty() ? name : variable_name;
  }

  bool operator==(const TensorDef&) const = default;
};

struct Operator {
  Op op = Op::unknown;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::string location;
  // A RESHAPE of int4 or int48. Upgrading an old file can need one, but no file can hold it.
  bool beyond_specification = false;

  bool operator==(const Operator&) const = default;
};

struct Block {
  std::string name;
  std::string region;
  std::vector<TensorDef> tensors;
  std::vector<Operator> operators;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  // A linear search; null if there is none. GraphIndex serves repeated look-ups.
  [[nodiscard]] const TensorDef* find_tensor(std::string_view tensor_name) const;

  bool operator==(const Block&) const = default;
};

inline constexpr std::string_view kMainBlock = "main";

struct Graph {
  SpecVersion version;
  std::vector<Block> blocks;

  // Throws VerdictError if there is none.
  [[nodiscard]] const Block& main() const;

  bool operator==(const Graph&) const = default;
};

// The names of the blocks that a control-flow operator runs; none for other operators.
std::vector<std::string_view> called_blocks(const Operator& op);

// Says where in a graph a verdict arose, unless it already names a place. `index` counts the block's
// operators.
void locate(Verdict& verdict, const Block& block, std::optional<size_t> index = {});

}  // namespace tosakit
