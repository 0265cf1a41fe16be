#include <doctest/doctest.h>

#include <algorithm>

#include "default_suite.h"
#include "graph/checker.h"
#include "verif/data/dot_product_sets.h"
#include "verif/data/values.h"

namespace tosakit::verif {
namespace {

// The type row of each of the main block's operators, as the checker finds it.
void add_rows(const Case& test, std::set<std::pair<Op, const TypeRow*>>& rows) {
  const Block& main = test.graph->main();
  for (const Operator& op : main.operators) {
    if (name_of(op.op) != test.op) continue;
    const auto operands = [&](const std::vector<std::string>& names) {
      std::vector<Operand> found;
      for (const std::string& name : names) {
        const TensorDef& def = *main.find_tensor(name);
        found.push_back({def.tensor.type(), &def.tensor, false, def.variable});
      }
      return found;
    };
    rows.emplace(op.op, called_blocks(op).empty()
                            ? &check_operator(op, {operands(op.inputs), operands(op.outputs)}, {})
                            : declaration(op.op).type_rows.data());
  }
}

// The names of the cases that the system does not pass, with why.
std::string failures(const std::vector<Case>& cases, const System& system) {
  std::string found;
  for (const Case& test : cases) {
    const Row row = judge(test, system).row;
    if (row.outcome != Outcome::passed && found.size() < 2000)
      found += text("{}: {}\n", test.name, row.detail);
  }
  return found;
}

}  // namespace

TEST_CASE("the default suite has every type row, and every ERROR_IF that a file can break") {
  std::set<std::pair<Op, const TypeRow*>> rows;
  std::set<std::pair<std::string, Rule>> pairs;
  std::set<Rule> rules;
  std::set<std::string> names;
  for (const Case& test : default_suite()) {
    CHECK(names.insert(test.name).second);
    if (!test.expects_error) {
      add_rows(test, rows);
      continue;
    }
    const Verdict verdict = interpret(test, {}, {}).verdict();
    REQUIRE(verdict.status == Status::error);
    CHECK(info(*verdict.rule).name == test.rule);
    pairs.emplace(test.op, *verdict.rule);
    rules.insert(*verdict.rule);
  }

  const auto is_testable = [](Rule rule) {
    return info(rule).kind == RuleKind::error_if && rule != Rule::outside_profile &&
           rule != Rule::operand_not_constant;
  };
  std::vector<std::string> missing;
  for (const OpDecl& decl : all_operators()) {
    if (decl.op == Op::custom) continue;
    for (const TypeRow& row : decl.type_rows) {
      if (!rows.contains({decl.op, &row}))
        missing.push_back(text("{} {}", decl.name, describe(decl, row.types)));
    }
    for (const Rule rule : rules_of(decl)) {
      if (is_testable(rule) && !pairs.contains({std::string(decl.name), rule}))
        missing.push_back(text("{} {}", decl.name, info(rule).name));
    }
  }
  for (const RuleInfo& rule : all_rules()) {
    if (is_testable(rule.rule) && edition_of(rule.rule) == Edition::v1_0 && !rules.contains(rule.rule))
      missing.emplace_back(rule.name);
  }
  // In a file, a shape operand is a list of any length.
  CHECK(join(missing) == "RESHAPE operand_rank, CONST_SHAPE dimension_below_one");
}

TEST_CASE("every case of other seeds is defined, and the interpreter passes it") {
  for (const uint64_t seed : {1, 2})
    CHECK(failures(generate_cases({.seed = seed}), built_in_systems().at("reference")) == "");
}

TEST_CASE("systems that use the specification's freedom pass") {
  const auto rounded_once = [](const Case& test, const Deadline& deadline) {
    const Precision precision = test.op == "RESCALE" ? Precision::native : Precision::precise;
    Response response = response_of(interpret(test, {.precision = precision}, deadline));
    for (size_t i = 0; i < response.results.size(); ++i) {
      Tensor& result = response.results[i];
      if (is_float(result.type()))
        result = Tensor::of(test.outputs[i].criterion->type, result.shape(), result.reals());
    }
    return response;
  };
  CHECK(failures(default_suite(), {rounded_once}) == "");

  const auto flushing = [](const Case& test, const Deadline& deadline) {
    Response response = response_of(interpret(with_subnormals_flushed(test).value_or(test), {}, deadline));
    for (Tensor& result : response.results) {
      if (!is_float(result.type()) || element_size(result.type()) == 1) continue;
      const double least = float_format(result.type()).normal_min;
      result = tabulate(result, [&](int64_t i) {
        return result.real_at(i) * (std::abs(result.real_at(i)) < least ? 0 : 1);
      });
    }
    return response;
  };
  CHECK(failures(default_suite(), {flushing}) == "");
}

TEST_CASE("a profile's suite needs nothing else") {
  for (const Features features : {feature::kProInt, feature::kProFp}) {
    const std::vector<Case> cases = generate_cases({.features = features});
    const auto limited = [features](const Case& test, const Deadline& deadline) {
      return response_of(interpret(test, {.level = kLevel8K, .features = features}, deadline));
    };
    CHECK(cases.size() > 2000);
    CHECK(failures(cases, {limited}) == "");
  }
}

TEST_CASE("random graphs have fan-out, reshapes, concatenations, branches and loops") {
  std::map<Op, int> graphs_with;
  int with_fan_out = 0;
  for (const Case& test : default_suite()) {
    if (test.tags[0] != "graph") continue;
    std::set<Op> ops;
    std::map<std::string, int> readers;
    for (const Operator* op : working_operators(*test.graph)) {
      ops.insert(op->op);
      for (const std::string& name : std::set(op->inputs.begin(), op->inputs.end())) ++readers[name];
    }
    for (const Op op : ops) ++graphs_with[op];
    with_fan_out += std::ranges::any_of(readers, [](const auto& entry) { return entry.second > 1; }) ? 1 : 0;
  }
  CHECK(with_fan_out >= 100);
  CHECK(graphs_with.size() >= 40);
  for (const Op op : {Op::reshape, Op::concat, Op::while_loop, Op::cond_if, Op::conv2d, Op::rescale})
    CHECK(graphs_with[op] >= 10);
}

TEST_CASE("each data set has enough results for its statistics") {
  int count = 0;
  for (const Case& test : default_suite()) {
    if (test.tags[0] != "data_set") continue;
    ++count;
    CHECK(element_count(*test.outputs[0].criterion->shape) >= 1000);
  }
  // Four convolutions, AVG_POOL2D and MATMUL have six float rows each, REDUCE_SUM three, and each FFT one.
  CHECK(count >= kDotProductSets * (6 * 6 + 3 + 2));
}

}  // namespace tosakit::verif
