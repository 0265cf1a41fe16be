// The cases of the operators that compute shapes. DIM has those of an ordinary operator too.
#include <algorithm>

#include "graph/shape_operators.h"
#include "verif/data/values.h"
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"

namespace tosakit::verif {
namespace {

Tensor shape_of(const Shape& values) { return Tensor::of(DType::shape, {std::ssize(values)}, values); }
Tensor int32_of(int64_t value) { return Tensor::of(DType::int32, {1}, std::array{value}); }

// One operator, whose inputs are constants.
struct Instance {
  Op op;
  Attributes attributes;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

  void settle() {
    if (op == Op::assert_equal_shape) return;
    std::vector<Operand> operands;
    for (const Tensor& input : inputs) operands.push_back({input.type(), &input});
    outputs = {computed_shape(op, attributes, operands, kLevel8K)};
  }
};

// A result of `length` values. With `largest` of 4, each is from 1 to 32.
Instance draw(const OpDecl& decl, int64_t length, int64_t largest, Random& random) {
  const auto values = [&](int64_t count, int64_t low, int64_t high) {
    return tabulate({DType::shape, {count}}, [&](int64_t) { return random.between(low, high); });
  };
  Instance drawn{decl.op};
  switch (decl.op) {
    case Op::dim:
      drawn.inputs = {counted_values({DType::boolean, {2, largest % 5 + 1}}, 0)}, drawn.attributes.axis = 1;
      break;
    case Op::concat_shape:
      for (int64_t left = length; left > 0; left -= drawn.inputs.back().size())
        drawn.inputs.push_back(values(random.between(1, left), 1, largest));
      break;
    case Op::slice_shape: {
      const int64_t whole = random.between(length, kLevel8K.max_shape_len);
      drawn.inputs = {values(whole, 1, largest), int32_of(random.between(0, whole - length)),
                      int32_of(length)};
      break;
    }
    case Op::exp2_shape:
      drawn.inputs = {values(length, 0, std::min(largest, kLevel8K.max_log2_size - 1))};
      break;
    case Op::log2_ceil_shape:
    case Op::log2_floor_shape: drawn.inputs = {values(length, 2, largest + 1)}; break;
    case Op::assert_equal_shape: {
      drawn.attributes.allow_broadcast = random.one_in(2);
      const Tensor whole = values(length, 1, largest);
      for (int i = 0; i < 2; ++i) {
        drawn.inputs.push_back(tabulate(whole, [&](int64_t at) {
          return drawn.attributes.allow_broadcast && random.one_in(3) ? 1 : whole.integer_at(at);
        }));
      }
      break;
    }
    default: drawn.inputs = {values(length, largest + 1, 2 * largest), values(length, 2, largest)};
  }
  drawn.settle();
  return drawn;
}

// The result is the graph's output or, if it `tiles`, says how often to repeat one element along each axis.
Case case_of(const Instance& instance, bool tiles = false) {
  CaseBuilder builder;
  BlockBuilder& main = builder.main();
  Operator op{.op = instance.op, .attributes = instance.attributes};
  for (const Tensor& input : instance.inputs) op.inputs.push_back(main.constant(input));
  for (const Tensor& output : instance.outputs)
    op.outputs.push_back(main.declare({output.type(), output.shape()}));
  main.add(op);
  const std::string shape = !op.outputs.empty()  ? op.outputs[0]
                            : !op.inputs.empty() ? op.inputs[0]
                                                 : main.shape({1});
  if (tiles) {
    const Shape multiples = (instance.outputs.empty() ? instance.inputs : instance.outputs)[0].integers();
    const std::string element =
        builder.input(counted_values({DType::boolean, Shape(multiples.size(), 1)}, 1));
    builder.output(main.add(Op::tile, {element, shape}, DType::boolean, multiples));
  } else {
    builder.output(shape);
  }
  return builder.finish({feature::kShape, feature::kProfiles}, Edition::v1_1);
}

struct Fault {
  std::string_view name;
  Rule rule;
  void (*apply)(Instance&);
};

constexpr Fault kFaults[] = {
    {"outputs", Rule::operand_count, [](Instance& i) { i.outputs.emplace_back(DType::shape, Shape{1}); }},
    {"tensor", Rule::operand_type,
     [](Instance& i) {
       i.inputs[0] = Tensor::of(DType::int32, i.inputs[0].shape(), i.inputs[0].integers());
     }},
    {"matrix", Rule::operand_rank,
     [](Instance& i) {
       i.inputs[0] = {DType::shape, {1, i.inputs[0].size()}, i.inputs[0].buffer()};
     }},
    {"length", Rule::output_shape,
     [](Instance& i) {
       i.outputs[0] = {DType::shape, {i.outputs[0].size() + 1}};
     }},
    {"length", Rule::operand_shape,
     [](Instance& i) {
       i.inputs[1] = Tensor::of(i.inputs[1].type(), {2}, {1, 1});
     }},
    {"list", Rule::concat_empty, [](Instance& i) { i.inputs.clear(); }},
    {"member", Rule::concat_empty, [](Instance& i) { i.inputs.push_back(shape_of({})); }},
    {"start", Rule::slice_negative_start, [](Instance& i) { i.inputs[1] = int32_of(-1); }},
    {"size", Rule::slice_empty, [](Instance& i) { i.inputs[2] = int32_of(0); }},
    {"start", Rule::slice_past_end, [](Instance& i) { i.inputs[1] = int32_of(i.inputs[0].size() - 2); }},
    {"exact", Rule::shapes_differ,
     [](Instance& i) {
       i = {i.op, {}, {shape_of({2, 3}), shape_of({2, 1})}};
     }},
    {"broadcast", Rule::shapes_differ,
     [](Instance& i) {
       i = {i.op, {.allow_broadcast = true}, {shape_of({2, 3}), shape_of({1, 4})}};
     }},
};

}  // namespace

void add_shape_cases(Emitter& emitter, const OpDecl& decl) {
  const TypeRow* row = decl.type_rows.data();
  for (uint64_t round = 0; round < emitter.options.rounds; ++round) {
    const std::string suffix = round == 0 ? "" : text("_round{}", round);
    for (const int64_t length : {int64_t{1}, int64_t{2}, int64_t{5}, kLevel8K.max_shape_len}) {
      const std::string name = text("length{}{}", length, suffix);
      Random random = emitter.random_for(name);
      if (decl.op != Op::dim) emitter.positive(case_of(draw(decl, length, 20000, random)), name, "rank", row);
    }
    Random random = emitter.random_for("tiles" + suffix);
    Instance small = draw(decl, 3, 4, random);
    while (!small.outputs.empty() && element_count(small.outputs[0].integers()) == 0)
      small = draw(decl, 3, 4, random);
    emitter.positive(case_of(small, true), "feeds_tile" + suffix, "computed_shape", row);
  }
  const std::vector<Rule> rules = expressible_rules(decl);
  for (const Fault& fault : kFaults) {
    if (decl.op == Op::dim || std::ranges::count(rules, fault.rule) == 0) continue;
    Random random(1);
    Instance instance = draw(decl, 3, 4, random);
    fault.apply(instance);
    emitter.negative(case_of(instance), fault.name, fault.rule);
  }
}

}  // namespace tosakit::verif
