#pragma once

#include "verif/data/random.h"
#include "verif/generate/generator.h"

namespace tosakit::verif {

// Names, checks and counts the cases of one operator, or of whole graphs, on their way to the sink.
class Emitter {
 public:
  Emitter(const GenerateOptions& chosen, Op op, FunctionRef<void(const Case&)> sink);

  // Each case draws from its own stream, so that adding a case changes no other.
  [[nodiscard]] Random random_for(std::string_view name) const { return Random(digest(name, seed_)); }

  // Both drop a case that needs more than the options allow, and throw if the model disagrees with it.
  void positive(Case test, std::string_view name, std::string_view tag, const TypeRow* row = nullptr);
  void negative(Case test, std::string_view name, Rule rule);

  const GenerateOptions& options;
  OperatorCoverage coverage;

 private:
  Verdict label_and_check(Case& test, std::string_view name, std::string_view tag) const;

  std::string op_;
  std::string prefix_;
  uint64_t seed_;
  FunctionRef<void(const Case&)> sink_;
};

// Such as "int8_int32".
std::string label_of(const OpDecl& decl, const TypeRow& row);

// The families of cases.
void add_operator_cases(Emitter& emitter, const OpDecl& decl);
void add_control_flow_cases(Emitter& emitter, const OpDecl& decl);
void add_variable_cases(Emitter& emitter, const OpDecl& decl);
void add_shape_cases(Emitter& emitter, const OpDecl& decl);
void add_graph_faults(Emitter& emitter);
void add_random_graph(Emitter& emitter, uint64_t number);

}  // namespace tosakit::verif
