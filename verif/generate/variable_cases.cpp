// The cases of variables. Results leave as graph outputs, since Arm's schema for desc.json has no variables.
#include "verif/data/values.h"
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"

namespace tosakit::verif {
namespace {

constexpr const char* kVariable = "state";

// A graph with one variable. Files spell its accesses in two ways: with the specification's operators, or,
// as Arm's tools do, with IDENTITY.
class VariableGraph {
 public:
  VariableGraph(Tensor like, Random random, bool as_identity)
      : like_(std::move(like)), random_(random), as_identity_(as_identity) {}

  void declare(bool has_initial_value) {
    builder.main().variable(has_initial_value ? value() : like_, kVariable);
    if (!as_identity_) builder.main().add({.op = Op::variable, .outputs = {kVariable}});
  }
  std::string read(BlockBuilder& block) const {
    return block.add(as_identity_ ? Op::identity : Op::variable_read, {kVariable}, like_.type(),
                     like_.shape());
  }
  void write(BlockBuilder& block, const std::string& source) const {
    block.add(
        {.op = as_identity_ ? Op::identity : Op::variable_write, .inputs = {source}, .outputs = {kVariable}});
  }
  void output_value() { builder.output(read(builder.main())); }
  void write_input() { write(builder.main(), input()); }
  std::string input() { return builder.input(value()); }

  // Each trip exchanges the variable with the value that the loop carries.
  void exchange_in_loop() {
    const auto exchange = [&](BlockBuilder& block, const Names& carried) {
      block.variable(like_, kVariable);
      Names previous = {read(block)};
      write(block, carried[0]);
      return previous;
    };
    const DType counter = is_float(like_.type()) ? DType::fp32 : DType::int32;
    builder.output(builder.counted_loop(builder.main(), counter, 3, {input()}, exchange)[0]);
  }

  CaseBuilder builder;

 private:
  Tensor value() { return scattered_values(like_, 6, random_); }

  Tensor like_;
  Random random_;
  bool as_identity_;
};

// 'i' declares the variable with an initial value and 'd' without, 'r' outputs it, 'w' writes an input to
// it, and 'l' runs the loop.
struct Script {
  Op subject;
  std::string_view name;
  std::string_view steps;
};

constexpr Script kScripts[] = {
    {Op::variable, "initial_value", "ir"},          {Op::variable, "no_initial_value", "dwr"},
    {Op::variable_write, "overwrite", "iwr"},       {Op::variable_write, "twice", "dwwr"},
    {Op::variable_read, "around_writes", "irwrwr"}, {Op::variable_read, "in_loop", "ilr"},
};

void add_script(Emitter& emitter, const OpDecl& decl, const TypeRow& row, const Script& script, int rank,
                bool as_identity) {
  const std::string name =
      text("{}_{}_rank{}{}", label_of(decl, row), script.name, rank, as_identity ? "_as_identity" : "");
  VariableGraph graph({row.types[0], Shape(rank, 2)}, emitter.random_for(name), as_identity);
  Support needs = needs_of(row);
  for (const char step : script.steps) {
    if (step == 'i' || step == 'd') graph.declare(step == 'i');
    if (step == 'r') graph.output_value();
    if (step == 'w') graph.write_input();
    if (step == 'l') graph.exchange_in_loop();
    if (step == 'l') needs.all_of |= feature::kControlFlow;
  }
  emitter.positive(graph.builder.finish(needs), name, as_identity ? "variable_identity" : "variable_operator",
                   as_identity ? nullptr : &row);
}

// The operator under test is the graph's only variable operator.
void add_fault(Emitter& emitter, const OpDecl& decl, const TypeRow& row, Rule rule) {
  const Tensor like(rule == Rule::operand_type ? DType::int48 : row.types[0],
                    {rule == Rule::dimension_below_one ? 0 : 2});
  VariableGraph graph(like, Random(0), false);
  BlockBuilder& main = graph.builder.main();
  main.variable(Tensor::zeros(like.type(), like.shape()), kVariable);
  if (decl.op == Op::variable) main.add({.op = Op::variable, .outputs = {kVariable}});
  if (decl.op == Op::variable_write) graph.write_input();
  if (decl.op == Op::variable_read) graph.output_value();
  if (rule == Rule::operand_count) main.block().operators.back().inputs.push_back(graph.input());
  graph.builder.output(main.scalar(DType::int8, 0));
  emitter.negative(graph.builder.finish(needs_of(row)), label_of(decl, row), rule);
}

}  // namespace

void add_variable_cases(Emitter& emitter, const OpDecl& decl) {
  for (const TypeRow& row : decl.type_rows) {
    for (const Script& script : kScripts) {
      for (int rank = 0; rank <= kLevel8K.max_rank && script.subject == decl.op; ++rank) {
        add_script(emitter, decl, row, script, rank, false);
        if (rank == 2) add_script(emitter, decl, row, script, rank, true);
      }
    }
    for (const Rule rule : {Rule::operand_count, Rule::operand_type, Rule::dimension_below_one})
      add_fault(emitter, decl, row, rule);
  }
}

}  // namespace tosakit::verif
