// Blocks, variables, dynamic operands and the runner's own promises.
#include <algorithm>
#include <thread>

#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using enum DType;

std::string add(BlockBuilder& block, DType type, const std::string& a, const std::string& b) {
  return block.add(Op::add, {a, b}, type, {1});
}

// A loop over one int32 counter, which ends at `limit`. The body may do more.
std::vector<Block> counting_loop(double limit, const std::function<void(BlockBuilder&)>& more = {}) {
  BlockBuilder condition("condition");
  const std::string counter = condition.input(int32, {1});
  condition.output(condition.add(Op::greater, {condition.scalar(int32, limit), counter}, boolean, {1}));
  BlockBuilder body("body");
  body.output(add(body, int32, body.input(int32, {1}), body.scalar(int32, 1)));
  if (more) more(body);
  return {condition.finish(), body.finish()};
}

std::string run_loop(BlockBuilder& main) {
  return main.add(Op::while_loop, {main.scalar(int32, 0)}, int32, {1},
                  {.cond_graph = "condition", .body_graph = "body"});
}

Graph with_main(BlockBuilder& main, std::vector<Block> others = {}) {
  others.insert(others.begin(), main.finish());
  return graph_of(std::move(others));
}

// Each of `depth` blocks branches to the next; the last one negates.
Graph nested_branches(int depth) {
  std::vector<Block> blocks;
  for (int level = 0; level <= depth; ++level) {
    BlockBuilder block(level == 0 ? "main" : text("level{}", level));
    const std::string value = block.input(fp32, {1});
    const std::string next = text("level{}", level + 1);
    block.output(level == depth
                     ? block.add(Op::negate, {value, block.scalar(fp32, 0), block.scalar(fp32, 0)}, fp32, {1})
                     : block.add(Op::cond_if, {block.scalar(boolean, level % 2), value}, fp32, {1},
                                 {.then_graph = next, .else_graph = next}));
    blocks.push_back(block.finish());
  }
  return graph_of(std::move(blocks));
}

// total += x, through the VARIABLE opcodes.
Graph running_total(Tensor initial) {
  BlockBuilder main;
  const std::string total = main.variable(std::move(initial), "total");
  main.add({Op::variable, {}, {total}});
  const std::string sum =
      add(main, fp32, main.add(Op::variable_read, {total}, fp32, {1}), main.input(fp32, {1}));
  main.add({Op::variable_write, {sum}, {total}});
  main.output(main.add(Op::cast, {main.add(Op::variable_read, {total}, fp32, {1})}, int32, {1}));
  return with_main(main);
}

TEST_CASE("a loop has no cap on its iterations") {
  BlockBuilder main;
  main.output(run_loop(main));
  CHECK(same(ModelRunner::load(with_main(main, counting_loop(200'001))).value().run({}).value()[0].reals(),
             {200'001}));
}

TEST_CASE("a cap on iterations holds for each run, and passing it is a failure") {
  BlockBuilder main;
  main.output(run_loop(main));
  const Graph graph = with_main(main, counting_loop(5));
  CHECK(outcome(run_everywhere(graph, {}, {.max_loop_iterations = 5})) == "valid");
  CHECK(run_everywhere(graph, {}, {.max_loop_iterations = 4}).verdict().status == Status::failure);
}

TEST_CASE("control flow nests to the level's limit and no further") {
  for (const Level& level : {kLevel8K, kLevelNone}) {
    const auto depth = static_cast<int>(level.max_nesting);
    CHECK(same(run_everywhere(nested_branches(depth), {row(fp32, {3})}, {.level = level}).value()[0].reals(),
               {-3}));
    CHECK(outcome(run_everywhere(nested_branches(depth + 1), {row(fp32, {3})}, {.level = level})) ==
          "nesting_too_deep");
  }
}

TEST_CASE("a block's signature must fit its caller") {
  const auto loop_with = [](void (*change)(Graph&)) {
    BlockBuilder main;
    main.output(run_loop(main));
    Graph graph = with_main(main, counting_loop(2));
    change(graph);
    return outcome(run_everywhere(graph, {}));
  };
  CHECK(loop_with([](Graph&) {}) == "valid");
  CHECK(loop_with([](Graph& g) { g.blocks[0].tensors.back().tensor = {int32, {2}}; }) == "loop_outputs");
  CHECK(loop_with([](Graph& g) { g.blocks[1].inputs.clear(); }) == "block_inputs");
  CHECK(loop_with([](Graph& g) { g.blocks[2].outputs.clear(); }) == "block_outputs");
  CHECK(loop_with([](Graph& g) { g.blocks[1].tensors.back().tensor = {boolean, {2}}; }) == "condition_size");
  CHECK(loop_with([](Graph& g) { g.blocks[1].outputs = g.blocks[1].inputs; }) == "condition_type");
  CHECK(loop_with([](Graph& g) { g.blocks.pop_back(); }) == "unknown_name");
  CHECK(loop_with([](Graph& g) { g.blocks.push_back(g.blocks[1]); }) == "duplicate_name");
  CHECK(loop_with([](Graph& g) { g.blocks[1].name = g.blocks[2].name = "named by its region"; }) == "valid");
}

TEST_CASE("an illegal operator counts only if it is run, or if every block is validated") {
  BlockBuilder main;
  main.output(run_loop(main));
  const auto illegal = [](BlockBuilder& body) {
    add(body, int8, body.scalar(int8, 1), body.scalar(int8, 1));
  };
  const Block caller = main.finish();
  std::vector<Block> blocks = counting_loop(0, illegal);
  blocks.push_back(caller);
  ModelRunner runner = ModelRunner::load(graph_of(blocks)).value();
  CHECK(outcome(runner.run({})) == "valid");
  const Verdict verdict = runner.validate_all_blocks();
  CHECK(outcome(verdict) == "operand_type");
  CHECK(verdict.block == "body");
}

TEST_CASE("a nested block reads the tensors of those that enclose it, whatever the listed order") {
  BlockBuilder main;
  const std::string x = main.input(fp32, {1});
  main.output(main.add(Op::cond_if, {main.scalar(boolean, 1)}, fp32, {1},
                       {.then_graph = "middle", .else_graph = "middle"}));
  main.add(Op::add, {x, x}, fp32, {1}, {}, "doubled");
  BlockBuilder middle("middle");
  middle.output(middle.add(Op::cond_if, {middle.scalar(boolean, 0)}, fp32, {1},
                           {.then_graph = "inner", .else_graph = "inner"}));
  BlockBuilder inner("inner");
  inner.output(add(inner, fp32, "doubled", x));
  CHECK(same(
      run_everywhere(with_main(main, {middle.finish(), inner.finish()}), {row(fp32, {5})}).value()[0].reals(),
      {15}));
}

TEST_CASE("faults in a block's wiring") {
  const auto with = [](void (*change)(Block&)) {
    BlockBuilder main;
    const std::string x = main.input(fp32, {1}, "x");
    main.output(main.add(Op::abs, {main.add(Op::abs, {x}, fp32, {1}, {}, "t")}, fp32, {1}, {}, "y"));
    change(main.block());
    return outcome(run_everywhere(with_main(main), {row(fp32, {1})}));
  };
  CHECK(with([](Block& b) { std::ranges::reverse(b.operators); }) == "valid");
  CHECK(with([](Block& b) { b.tensors.push_back({"unused", {unknown, {-1, 1LL << 40}}}); }) == "valid");
  CHECK(with([](Block& b) { b.operators[0].inputs = {"y"}; }) == "cycle");
  CHECK(with([](Block& b) { b.operators[0].inputs = {"t"}; }) == "cycle");
  CHECK(with([](Block& b) { b.operators[0].outputs = {"y"}; }) == "two_producers");
  CHECK(with([](Block& b) { b.operators[0].outputs = {"x"}; }) == "two_producers");
  CHECK(with([](Block& b) { b.operators[0].inputs = {"z"}; }) == "unknown_name");
  CHECK(with([](Block& b) { b.operators.erase(b.operators.begin()); }) == "no_producer");
  CHECK(with([](Block& b) { b.tensors.push_back(b.tensors[0]); }) == "duplicate_name");
  CHECK(with([](Block& b) { b.operators[0] = {Op::constant, {}, {"t"}}; }) == "constant_data");
  CHECK(with([](Block& b) { b.inputs.push_back("t"), b.operators.erase(b.operators.begin()); }) ==
        "input_mismatch");
}

TEST_CASE("variables keep their state, and a run that is not valid leaves it alone") {
  ModelRunner runner = ModelRunner::load(running_total(row(fp32, {10}))).value();
  CHECK(same(runner.run({row(fp32, {1})}).value()[0].reals(), {11}));
  CHECK(same(runner.run({row(fp32, {2})}).value()[0].reals(), {13}));
  CHECK(outcome(runner.run({row(fp32, {kNan})})) == "cast_nan");
  CHECK(same(runner.variable("total").value().reals(), {13}));
  CHECK(outcome(runner.set_variable("total", row(fp32, {1, 2}))) == "input_mismatch");
  CHECK(runner.set_variable("total", row(fp32, {100})).ok());
  CHECK(same(runner.run({row(fp32, {1})}).value()[0].reals(), {101}));
  CHECK(runner.reset_variables().ok());
  CHECK(same(runner.run({row(fp32, {1})}).value()[0].reals(), {11}));
}

TEST_CASE("faults in the use of a variable") {
  const auto with = [](void (*change)(Block&)) {
    Graph graph = running_total(row(fp32, {0}));
    change(graph.blocks[0]);
    return outcome(run_everywhere(graph, {row(fp32, {1})}));
  };
  CHECK(with([](Block& b) { b.tensors[0].tensor.release(); }) == "variable_unwritten");
  CHECK(with([](Block& b) { b.tensors[0].tensor = row(fp32, {0, 0}); }) == "variable_mismatch");
  CHECK(with([](Block& b) { b.operators.push_back(b.operators[0]); }) == "variable_declared_twice");
  CHECK(with([](Block& b) { b.operators[1].inputs = b.inputs; }) == "variable_undeclared");
}

TEST_CASE("a loop body writes a variable twice, between two reads outside it") {
  const auto twice = [](BlockBuilder& body) {
    const std::string state = body.variable({fp32, {1}}, "inner name");
    body.block().tensors.back().variable_name = "state";
    body.add({Op::add, {state, state}, {state}});
    body.add({Op::add, {state, body.scalar(fp32, 1)}, {state}});
  };
  BlockBuilder main;
  const std::string state = main.variable(row(fp32, {1}), "state");
  main.output(main.add(Op::identity, {state}, fp32, {1}));
  run_loop(main);
  // This read waits for nothing, and the loop for its constant, which is now listed last.
  main.output(main.add(Op::identity, {state}, fp32, {1}));
  std::vector<Operator>& operators = main.block().operators;
  std::rotate(operators.begin() + 1, operators.begin() + 2, operators.end());
  Graph graph = with_main(main, counting_loop(3, twice));
  const std::vector<Tensor> outputs = run_everywhere(graph, {}).value();
  CHECK(same(outputs[0].reals(), {1}));
  CHECK(same(outputs[1].reals(), {15}));

  graph.blocks[0].tensors[0].tensor = row(fp16, {1});
  graph.blocks[0].tensors[1].tensor = graph.blocks[0].tensors.back().tensor = {fp16, {1}};
  CHECK(outcome(run_everywhere(graph, {})) == "variable_redeclared");
}

TEST_CASE("a normally constant operand may be an input, and is then checked in every run") {
  BlockBuilder main;
  const std::string x = main.input(int32, {1});
  main.output(main.add(Op::mul, {x, x, main.input(int8, {1})}, int32, {1}));
  const Graph graph = with_main(main);
  ModelRunner runner = ModelRunner::load(graph).value();
  CHECK(same(runner.run({row(int32, {10}), row(int8, {0})}).value()[0].reals(), {100}));
  CHECK(outcome(runner.run({row(int32, {10}), row(int8, {64})})) == "mul_shift");
  CHECK(same(runner.run({row(int32, {10}), row(int8, {3})}).value()[0].reals(), {13}));
  CHECK(outcome(ModelRunner::load(graph, {.features = feature::kProfiles})) == "operand_not_constant");
}

TEST_CASE("a CONST without data takes its value from the inputs, if it is listed among them") {
  BlockBuilder main;
  const std::string shift = main.input(int8, {1});
  main.add({Op::constant, {}, {shift}});
  main.output(main.add(Op::mul, {main.scalar(int32, 6), main.scalar(int32, 6), shift}, int32, {1}));
  Graph graph = with_main(main);
  CHECK(
      same(run_everywhere(graph, {row(int8, {2})}, {.features = feature::kProInt}).value()[0].reals(), {9}));
  graph.blocks[0].tensors[0].tensor = row(int8, {1});
  CHECK(outcome(run_everywhere(graph, {row(int8, {2})})) == "two_producers");
}

TEST_CASE("weights that are inputs are packed afresh in every run") {
  const OneOperator op{
      Op::matmul,
      {filled(fp32, {1, 1, 2}, 1), filled(fp32, {1, 2, 1}, 1), row(fp32, {0}), row(fp32, {0})},
      {{fp32, {1, 1, 1}}}};
  ModelRunner runner = ModelRunner::load(op.graph()).value();
  for (const double weight : {1, 2, 3, 4}) {
    CHECK(same(runner.run({op.inputs[0], filled(fp32, {1, 2, 1}, weight)}).value()[0].reals(), {2 * weight}));
  }
}

TEST_CASE("runners share a graph and run on separate threads, each with its own state") {
  const auto graph = std::make_shared<const Graph>(running_total(row(fp32, {0})));
  Values totals(4);
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < totals.size(); ++i) {
    threads.emplace_back([&, i] {
      ModelRunner runner = ModelRunner::load(graph).value();
      for (int run = 0; run < 1000; ++run)
        totals[i] = runner.run({row(fp32, {static_cast<double>(i)})}).value()[0].real_at(0);
    });
  }
  threads.clear();
  CHECK(same(totals, {0, 1000, 2000, 3000}));
}

TEST_CASE("a CUSTOM operator runs even if nothing reads it, and must be registered") {
  BlockBuilder main;
  const std::string x = main.input(int32, {2});
  main.output(main.add(Op::custom, {x}, int32, {1},
                       {.operator_name = "pick", .domain_name = "test", .implementation_attrs = {1}}));
  main.add({Op::custom, {x}, {}, {.operator_name = "count", .domain_name = "test"}});
  const Graph graph = with_main(main);
  CHECK(ModelRunner::load(graph).verdict().status == Status::failure);

  int calls = 0;
  RunOptions options;
  options.custom_ops.add("test", "count", [&](const CustomCall&) { return ++calls, Verdict(); });
  options.custom_ops.add("test", "pick", [](const CustomCall& call) {
    call.outputs[0]->set_integer(0, call.inputs[0]->integer_at(call.op.attributes.implementation_attrs[0]));
    return Verdict();
  });
  CHECK(same(ModelRunner::load(graph, options).value().run({row(int32, {4, 9})}).value()[0].reals(), {9}));
  CHECK(calls == 1);
}

}  // namespace
}  // namespace tosakit::test
