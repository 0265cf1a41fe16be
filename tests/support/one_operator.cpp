#include "support/one_operator.h"

#include <algorithm>

#include "graph/declaration.h"

namespace tosakit::test {
namespace {

bool is_constant(Op op, size_t index) {
  const OperandDecl* operand = declaration(op).input(index);
  return operand != nullptr && operand->is_constant();
}

Result<std::vector<Tensor>> run_twice(const std::shared_ptr<const Graph>& graph,
                                      const std::vector<Tensor>& inputs, const RunOptions& options) {
  Result<ModelRunner> runner = ModelRunner::load(graph, options);
  if (!runner.ok()) return runner.verdict();
  Result<std::vector<Tensor>> first = runner.value().run(inputs);
  // The second run keeps what it prepares, and the third uses that.
  for (int again = 0; again < 2 && first.ok() && options.target == best_target(); ++again) {
    REQUIRE(runner.value().reset_variables().ok());
    CHECK((runner.value().run(inputs).value() == first.value()));
  }
  return first;
}

}  // namespace

Tensor row(DType type, const Values& values) { return Tensor::of(type, {std::ssize(values)}, values); }

Tensor filled(DType type, Shape shape, double value) {
  const Values values(element_count(shape), value);
  return Tensor::of(type, std::move(shape), values);
}

Tensor random_tensor(std::mt19937& random, DType type, Shape shape, double scale) {
  Tensor tensor = Tensor::uninitialized(type, std::move(shape));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto bits = static_cast<int64_t>(random() << 32 | random());
    if (is_float(type)) {
      tensor.set_real(i, static_cast<double>(bits) * 0x1p-63 * scale);
    } else {
      tensor.set_integer(i, type == DType::boolean ? bits & 1 : bits);
    }
  }
  return tensor;
}

Graph OneOperator::graph() const {
  BlockBuilder block;
  Operator only{.op = op, .attributes = attributes, .location = "model.py:7"};
  for (size_t i = 0; i < inputs.size(); ++i) {
    only.inputs.push_back(is_constant(op, i) ? block.constant(inputs[i])
                                             : block.input(inputs[i].type(), inputs[i].shape()));
  }
  for (const Tensor& output : outputs) block.output(only.outputs.emplace_back(block.declare(output)));
  block.add(only);
  return graph_of({block.finish()});
}

std::vector<Tensor> OneOperator::graph_inputs() const {
  std::vector<Tensor> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_constant(op, i)) given.push_back(inputs[i]);
  }
  return given;
}

Result<std::vector<Tensor>> OneOperator::run(const RunOptions& options) const {
  Result<std::vector<Tensor>> result = run_everywhere(graph(), graph_inputs(), options);
  if (const std::optional<Rule> broken = result.verdict().rule) {
    CHECK_MESSAGE(std::ranges::count(rules_of(declaration(op)), *broken) == 1, "the declaration lacks ",
                  outcome(result));
  }
  return result;
}

Values OneOperator::values(const RunOptions& options) const {
  Result<std::vector<Tensor>> result = run(options);
  REQUIRE(result.verdict().message() == "");
  return result.value()[0].reals();
}

OneOperator rescale(Tensor input, DType output, int32_t multiplier, int shift, double input_zp,
                    double output_zp) {
  const Tensor result(output, input.shape());
  const Tensor first_zp = row(input.type(), {input_zp});
  return {Op::rescale,
          {std::move(input), row(DType::int32, {1.0 * multiplier}), row(DType::int8, {1.0 * shift}), first_zp,
           row(output, {output_zp})},
          {result},
          {.scale32 = true, .rounding_mode = RoundingMode::single_round}};
}

Result<std::vector<Tensor>> run_everywhere(const Graph& graph, const std::vector<Tensor>& inputs,
                                           RunOptions options) {
  const auto shared = std::make_shared<const Graph>(graph);
  options.target = Target::literal;
  Result<std::vector<Tensor>> expected = run_twice(shared, inputs, options);
  for (const Target target : supported_targets()) {
    if (target == Target::literal) continue;
    for (options.threads = 1; options.threads <= 2; ++options.threads) {
      options.target = target;
      INFO(std::string(name_of(target)), " on ", options.threads, " threads");
      Result<std::vector<Tensor>> found = run_twice(shared, inputs, options);
      CHECK(found.verdict().message() == expected.verdict().message());
      if (found.ok() && expected.ok()) CHECK((found.value() == expected.value()));
    }
  }
  return expected;
}

Graph graph_of(std::vector<Block> blocks) { return {.blocks = std::move(blocks)}; }

std::string outcome(const Verdict& verdict) {
  if (verdict.ok()) return "valid";
  return verdict.rule ? std::string(info(*verdict.rule).name) : verdict.message();
}

bool same(const Values& found, const Values& expected) {
  const bool equal = std::ranges::equal(found, expected, [](double a, double b) {
    return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
  });
  if (!equal) MESSAGE("found ", join(found), ", expected ", join(expected));
  return equal;
}

}  // namespace tosakit::test
