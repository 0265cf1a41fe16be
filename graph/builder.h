#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tosakit {

// Writes a block in code. It checks nothing, so it can write illegal blocks too. Each method returns the
// name of the tensor that it declares; one is made up where `name` is empty.
class BlockBuilder {
 public:
  explicit BlockBuilder(std::string name = std::string(kMainBlock));

  std::string declare(Tensor tensor, std::string name = {});
  void adopt(TensorDef def);
  std::string input(DType type, Shape shape, std::string name = {});
  // `initial` need not have a value.
  std::string variable(Tensor initial, std::string name = {});

  // These three add a CONST or CONST_SHAPE operator.
  std::string constant(Tensor value, std::string name = {});
  std::string scalar(DType type, double value);  // With shape [1], as zero points are.
  std::string shape(const Shape& values);

  // An operator with one new output.
  std::string add(Op op, std::vector<std::string> inputs, DType type, Shape shape, Attributes attributes = {},
                  std::string name = {});
  // An operator whose outputs are already declared.
  void add(Operator op);

  void output(std::string name);

  // The location of the operators that are added from now on.
  void set_location(std::string location) { location_ = std::move(location); }

  // Valid until the next tensor is declared.
  [[nodiscard]] const Tensor& tensor(const std::string& name) const;
  [[nodiscard]] Block& block() { return block_; }
  [[nodiscard]] Block finish() { return std::move(block_); }

 private:
  Block block_;
  std::unordered_map<std::string, size_t> positions_;
  std::string location_;
};

}  // namespace tosakit
