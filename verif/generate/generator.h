#pragma once

#include <map>
#include <set>

#include "core/function_ref.h"
#include "graph/declaration.h"
#include "verif/suite/case.h"

namespace tosakit::verif {

struct GenerateOptions {
  uint64_t seed = 0;
  std::set<Op> operators;  // All, if empty. Op::unknown stands for whole graphs.
  Features features = feature::kAll;
  Edition edition =
      Edition::v1_0;  // The draft's suite is 1.0's and more. Each case has the lowest stamp that it can.
  bool positive = true;
  bool negative = true;
  uint64_t rounds = 1;  // How many times the random shapes of each type row are drawn.
  uint64_t graphs = 200;
  uint64_t jobs = 1;  // 0 means one for each CPU.

  [[nodiscard]] bool selects(Op op) const { return operators.empty() || operators.contains(op); }
};

// What the cases of one operator test.
struct OperatorCoverage {
  size_t positive = 0;
  size_t negative = 0;
  std::set<const TypeRow*> rows;
  std::set<Rule> rules;
};

// Whole graphs are under Op::unknown.
using Coverage = std::map<Op, OperatorCoverage>;

// Gives `sink` each case, from `jobs` threads at once. A case's name, such as "add/add_int32_rank2", and the
// seed decide its bytes, whatever the other options.
Result<Coverage> generate(const GenerateOptions& options, FunctionRef<void(const Case&)> sink);

// Writes the cases, and a suite.json, into a folder that is empty or new, or that holds an earlier suite if
// `replace` is set. No case appears unless all could be written.
Result<Coverage> write_suite(const GenerateOptions& options, const Path& folder, bool replace);

// The ERROR_IF rules that a file can break with this operator.
std::vector<Rule> expressible_rules(const OpDecl& decl);

// A table for people: the type rows and ERROR_IF rules that are covered, and those that are not, with why.
std::string describe(const Coverage& coverage, const GenerateOptions& options);

}  // namespace tosakit::verif
