#include "verif/generate/emitter.h"

#include <bit>

#include "reference_model/model_runner.h"

namespace tosakit::verif {

Emitter::Emitter(const GenerateOptions& chosen, Op op, FunctionRef<void(const Case&)> sink)
    : options(chosen),
      op_(op == Op::unknown ? "GRAPH" : name_of(op)),
      prefix_(text("{0}/{0}_", lower_case(op_))),
      seed_(digest(op_, Random(chosen.seed).bits())),
      sink_(sink) {}

Verdict Emitter::label_and_check(Case& test, std::string_view name, std::string_view tag) const {
  test.name = prefix_ + std::string(name);
  test.op = op_;
  test.tags = {std::string(tag), text("seed-{}", options.seed)};
  // A positive case gets only what it says that it needs.
  const Features features =
      test.expects_error ? feature::kAll : test.needs.all_of | std::bit_floor(test.needs.one_of);
  return verdict_of([&] {
    ModelRunner runner = ModelRunner::load(test.graph, {.level = kLevel8K, .features = features}).value();
    runner.validate_all_blocks().throw_unless_ok();
    if (test.expects_error) runner.run(input_values(test)).value();
  });
}

void Emitter::positive(Case test, std::string_view name, std::string_view tag, const TypeRow* row) {
  if (!options.positive || !test.needs.met_by(options.features)) return;
  const Verdict verdict = label_and_check(test, name, tag);
  if (!verdict.ok()) fail("the generator made {}, which is not legal: {}", test.name, verdict.message());
  sink_(test);
  ++coverage.positive;
  if (row != nullptr) coverage.rows.insert(row);
}

void Emitter::negative(Case test, std::string_view name, Rule rule) {
  if (!options.negative || !test.needs.met_by(options.features)) return;
  test.expects_error = true;
  test.rule = info(rule).name;
  for (CaseOutput& output : test.outputs) output.criterion.reset();
  const Verdict verdict = label_and_check(test, text("ERRORIF_{}_{}", test.rule, name), "negative");
  if (verdict.rule != rule)
    fail("the generator made {}, which does not break that rule: {}", test.name, verdict.message());
  test.fault = text("{}: {}", test.rule, info(rule).meaning);
  sink_(test);
  ++coverage.negative;
  coverage.rules.insert(rule);
}

std::string label_of(const OpDecl& decl, const TypeRow& row) {
  if (decl.type_columns.size() == 0) return "any";
  const bool is_unscaled = &decl == declaration(decl.op).unscaled;
  return (is_unscaled ? "unscaled_" : "") + join(std::span(row.types).first(decl.type_columns.size()), "_",
                                                 [](DType type) { return name_of(type); });
}

}  // namespace tosakit::verif
