#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "graph/builder.h"
#include "reference_model/model_runner.h"

namespace tosakit::test {

using Values = std::vector<double>;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A tensor of rank 1.
Tensor row(DType type, const Values& values);
Tensor filled(DType type, Shape shape, double value);
// Integers from the whole of the type's range, or floats between -`scale` and `scale`.
Tensor random_tensor(std::mt19937& random, DType type, Shape shape, double scale = 4);

// A graph of one operator. Operands that it declares constant become constants, and the others inputs.
struct OneOperator {
  Op op;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;  // Without values.
  Attributes attributes;

  [[nodiscard]] Graph graph() const;
  [[nodiscard]] std::vector<Tensor> graph_inputs() const;
  [[nodiscard]] Result<std::vector<Tensor>> run(const RunOptions& options = {}) const;
  // Of the first output; the run must be valid.
  [[nodiscard]] Values values(const RunOptions& options = {}) const;
};

// A RESCALE of a whole tensor by multiplier / 2^shift.
OneOperator rescale(Tensor input, DType output, int32_t multiplier, int shift, double input_zp = 0,
                    double output_zp = 0);

// Runs the graph twice with each kernel target, on one thread and two, and checks that all agree with the
// literal kernels in bytes and verdict.
Result<std::vector<Tensor>> run_everywhere(const Graph& graph, const std::vector<Tensor>& inputs,
                                           RunOptions options = {});

Graph graph_of(std::vector<Block> blocks);

// "valid", the broken rule's name, or the message of a failure.
std::string outcome(const Verdict& verdict);
template <class T>
std::string outcome(const Result<T>& result) {
  return outcome(result.verdict());
}

// Equal as numbers, with the same signs of zero, and NaN where `expected` has it.
bool same(const Values& found, const Values& expected);

inline bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

}  // namespace tosakit::test
