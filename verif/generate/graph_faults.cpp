// Negative cases for the rules on how a graph fits together.
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"

namespace tosakit::verif {
namespace {

// Spoils a legal graph that computes "sum" = "input-0" + "input-0", and "result" = "sum" - "input-0".
void add_fault(Emitter& emitter, std::string_view name, Rule rule, FunctionRef<void(CaseBuilder&)> spoil,
               Features extensions = 0) {
  CaseBuilder builder;
  const std::string input = builder.input(Tensor::of(DType::int32, {2}, {1, 2}));
  builder.main().add(Op::add, {input, input}, DType::int32, {2}, {}, "sum");
  builder.output(builder.main().add(Op::sub, {"sum", input}, DType::int32, {2}, {}, "result"));
  spoil(builder);
  Case test = builder.finish({extensions, extensions == 0 ? feature::kProfiles : feature::kProInt});
  if (rule == Rule::input_mismatch) test.inputs[0].value = Tensor::zeros(DType::int32, {3});
  emitter.negative(std::move(test), name, rule);
}

Operator& operator_at(CaseBuilder& builder, size_t position) {
  return builder.main().block().operators[position];
}

void redeclare_variable(CaseBuilder& builder) {
  const auto read_variable = [](BlockBuilder& block, int64_t size) {
    return block.add(Op::identity, {block.variable(Tensor::zeros(DType::int8, {size}), "state")}, DType::int8,
                     {size});
  };
  builder.output(read_variable(builder.main(), 2));
  const auto branch = [&](BlockBuilder& block, const Names&) { return Names{read_variable(block, 3)}; };
  builder.output(builder.cond_if(builder.main(), builder.input(Tensor::zeros(DType::boolean, {})), {}, branch,
                                 branch)[0]);
}

}  // namespace

void add_graph_faults(Emitter& emitter) {
  add_fault(emitter, "tensor", Rule::duplicate_name, [](CaseBuilder& b) {
    b.main().declare({DType::int32, {2}}, "sum");
  });
  add_fault(emitter, "tensor", Rule::unknown_name,
            [](CaseBuilder& b) { operator_at(b, 1).inputs[1] = "nothing"; });
  add_fault(emitter, "tensor", Rule::no_producer, [](CaseBuilder& b) {
    operator_at(b, 1).inputs[1] = b.main().declare({DType::int32, {2}});
  });
  add_fault(emitter, "tensor", Rule::two_producers, [](CaseBuilder& b) { b.main().add(operator_at(b, 0)); });
  add_fault(emitter, "two_operators", Rule::cycle,
            [](CaseBuilder& b) { operator_at(b, 0).inputs[1] = "result"; });
  add_fault(emitter, "size", Rule::input_mismatch, [](CaseBuilder&) {});
  add_fault(
      emitter, "shape", Rule::variable_redeclared, [](CaseBuilder& b) { redeclare_variable(b); },
      feature::kVariable | feature::kControlFlow);
}

}  // namespace tosakit::verif
