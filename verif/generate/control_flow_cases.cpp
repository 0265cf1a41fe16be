// The cases of COND_IF and WHILE_LOOP. Their arithmetic is on small whole numbers, so it is exact in fp32
// too.
#include "verif/data/values.h"
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"

namespace tosakit::verif {
namespace {

std::string combine(BlockBuilder& block, Op op, const std::string& a, const std::string& b) {
  return block.add(op, {a, b}, block.tensor(a).type(), block.tensor(a).shape());
}

constexpr auto pass_through = [](BlockBuilder& block, const Names& inputs) {
  Names outputs;
  for (const std::string& name : inputs)
    outputs.push_back(block.add(Op::identity, {name}, block.tensor(name).type(), block.tensor(name).shape()));
  return outputs;
};

// (a, b) becomes (b, a + b), so a system that updates its values one at a time goes wrong.
constexpr auto advance = [](BlockBuilder& block, const Names& in) -> Names {
  return {pass_through(block, {in[1]})[0], combine(block, Op::add, in[0], in[1])};
};

constexpr auto retreat = [](BlockBuilder& block, const Names& in) -> Names {
  return {combine(block, Op::sub, in[0], in[1]), pass_through(block, {in[0]})[0]};
};

class ControlFlowCases {
 public:
  ControlFlowCases(Emitter& emitter, const OpDecl& decl, DType type)
      : emitter_(emitter), decl_(decl), is_loop_(decl.op == Op::while_loop), type_(type) {}

  void add_positive() {
    for (int rank = 0; rank <= kLevel8K.max_rank; ++rank) {
      for (const int times : {0, 1, 5}) {
        if (times <= 1 || is_loop_)
          emit(text("rank{}_{}{}", rank, is_loop_ ? "trips" : "condition", times), rank, 2,
               [&](const Names& values) { return wrap(builder_.main(), values, times, advance); });
      }
    }
    for (const int64_t depth : {int64_t{2}, int64_t{3}, kLevel8K.max_nesting}) {
      for (const bool mixed : {false, true})
        emit(text("{}{}", mixed ? "mixed" : "nested", depth), 2, 2,
             [&](const Names& values) { return nest(builder_.main(), values, depth, is_loop_, mixed); });
    }
    // A loop's counter is one of its list.
    emit("list_limit", 1, kLevel8K.max_tensor_list_size - (is_loop_ ? 1 : 0),
         [&](const Names& values) { return wrap(builder_.main(), values, 1, pass_through); });
    if (is_loop_)
      return emit("data_dependent", 0, 2, [&](const Names& values) { return until_large(values); });
    for (const int times : {0, 1}) {
      emit(text("constant_branches{}", times), 1, 0, [&](const Names&) {
        const auto constant = [&](BlockBuilder& block, const Names&) {
          return Names{block.constant(small_values({4}))};
        };
        return builder_.cond_if(builder_.main(), condition(builder_.main(), times), {}, constant, constant);
      });
    }
  }

  void add_negative() {
    for (const size_t block : {1, 2}) {
      emit_fault(text("block{}", block), Rule::block_inputs,
                 [&] { builder_.block(block).input(type_, {2}); });
      // A loop's first block is its condition.
      if (is_loop_ && block == 1) continue;
      emit_fault(text("block{}", block), Rule::block_outputs,
                 [&] { replace_output(builder_.block(block), small_values({3})); });
    }
    emit_fault("pair", Rule::condition_size, [&] { replace_condition(Tensor::zeros(DType::boolean, {2})); });
    emit_fault("int8", Rule::condition_type, [&] { replace_condition(Tensor::zeros(DType::int8, {1})); });
    emit_fault("empty", Rule::dimension_below_one, [] {}, {0});
    if (is_loop_) {
      emit_fault("shape", Rule::loop_outputs, [&] {
        subject().outputs.back() = builder_.main().declare({type_, {2}});
      });
    } else {
      emit_fault("no_condition", Rule::operand_count, [&] { subject().inputs.clear(); });
    }
    // Deeper than any level allows.
    start("deep");
    const Names values = {builder_.input(small_values({2})), builder_.input(small_values({2}))};
    emitter_.negative(finish(nest(builder_.main(), values, kLevelNone.max_nesting + 1, is_loop_, false)),
                      name_, Rule::nesting_too_deep);
  }

 private:
  Tensor small_values(const Shape& shape) {
    return tabulate({type_, shape}, [&](int64_t) { return random_.between(1, 9); });
  }

  // In the main block it is an input, which a compiler cannot fold away.
  std::string condition(BlockBuilder& block, int value) {
    const Tensor tensor = Tensor::of(DType::boolean, {}, {static_cast<double>(value)});
    return &block == &builder_.main() ? builder_.input(tensor) : block.constant(tensor);
  }

  // Runs `body` that many times, by the operator under test.
  Names wrap(BlockBuilder& parent, const Names& values, int times, CaseBuilder::Body body) {
    if (is_loop_) return builder_.counted_loop(parent, type_, times, values, body);
    return builder_.cond_if(parent, condition(parent, times), values, body,
                            values.size() == 2 ? CaseBuilder::Body(retreat) : pass_through);
  }

  Names nest(BlockBuilder& parent, const Names& values, int64_t depth, bool as_loop, bool alternates) {
    if (depth == 0) return advance(parent, values);
    const auto inner = [&](BlockBuilder& block, const Names& inputs) {
      return nest(block, inputs, depth - 1, as_loop != alternates, alternates);
    };
    if (as_loop) return builder_.counted_loop(parent, type_, depth <= 3 ? 2 : 1, values, inner);
    return builder_.cond_if(parent, condition(parent, 1), values, inner, retreat);
  }

  Names until_large(const Names& values) {
    const auto is_small = [&](BlockBuilder& block, const Names& inputs) {
      return Names{block.add(Op::greater, {block.constant(Tensor::of(type_, {}, {1000})), inputs[1]},
                             DType::boolean, {})};
    };
    return builder_.while_loop(builder_.main(), values, is_small, advance);
  }

  Operator& subject() { return builder_.main().block().operators.back(); }

  static void replace_output(BlockBuilder& block, const Tensor& value) {
    const std::string name = block.constant(value);
    block.block().outputs[0] = name;
  }

  void replace_condition(const Tensor& value) {
    if (is_loop_) return replace_output(builder_.block(1), value);
    subject().inputs[0] = builder_.input(value);
  }

  void start(std::string_view variant) {
    name_ = text("{}_{}", name_of(type_), variant);
    random_ = emitter_.random_for(name_);
    builder_ = {};
  }

  Case finish(const Names& results) {
    for (const std::string& name : results) builder_.output(name);
    return builder_.finish(
        {decl_.type_rows.begin()->support.all_of, is_float(type_) ? feature::kProFp : feature::kProInt});
  }

  void emit(std::string_view variant, int rank, int64_t count, FunctionRef<Names(const Names&)> build) {
    start(variant);
    Shape shape(rank);
    for (int64_t& size : shape) size = random_.between(1, 4);
    Names values;
    for (int64_t i = 0; i < count; ++i) values.push_back(builder_.input(small_values(shape)));
    emitter_.positive(finish(build(values)), name_, "control_flow", decl_.type_rows.data());
  }

  void emit_fault(std::string_view variant, Rule rule, FunctionRef<void()> spoil, const Shape& shape = {2}) {
    start(variant);
    const Names results = wrap(builder_.main(), {builder_.input(small_values(shape))}, 1, pass_through);
    spoil();
    emitter_.negative(finish(results), name_, rule);
  }

  Emitter& emitter_;
  const OpDecl& decl_;
  bool is_loop_;
  DType type_;
  std::string name_;
  Random random_{0};
  CaseBuilder builder_;
};

}  // namespace

void add_control_flow_cases(Emitter& emitter, const OpDecl& decl) {
  for (const DType type : {DType::int32, DType::fp32}) {
    ControlFlowCases cases(emitter, decl, type);
    cases.add_positive();
    cases.add_negative();
  }
}

}  // namespace tosakit::verif
