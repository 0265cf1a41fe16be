#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "graph/graph.h"

namespace tosakit {

struct CustomCall {
  const Operator& op;
  std::span<const Tensor* const> inputs;
  std::span<Tensor* const> outputs;  // Allocated as the graph declares them, and zeroed.
};

// Each node runs its own copy, so a mutable one can keep what it prepares.
using CustomKernel = std::function<Verdict(const CustomCall&)>;

// The implementations of CUSTOM operators.
class CustomOps {
 public:
  // Replaces any earlier kernel for these names.
  void add(std::string domain_name, std::string operator_name, CustomKernel kernel);

  // Adds the operators of a shared library that implements custom_op_abi.h.
  Verdict load_library(const std::string& path);

  // Throws VerdictError if there is none.
  [[nodiscard]] const CustomKernel& find(const std::string& domain_name,
                                         const std::string& operator_name) const;

 private:
  std::map<std::pair<std::string, std::string>, CustomKernel> kernels_;
};

}  // namespace tosakit
