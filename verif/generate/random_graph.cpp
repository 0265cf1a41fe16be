// Random graphs of several operators. Each is run as it grows, and keeps only operators whose results are
// defined and exact, so that any compliant system must give the same values.
#include <algorithm>
#include <cmath>

#include "reference_model/model_runner.h"
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"
#include "verif/generate/recipes.h"

namespace tosakit::verif {
namespace {

constexpr int64_t kMaxElements = 1024;
constexpr int kAttempts = 40;

// Nothing if the result is undefined, or if compliant systems could differ on it.
std::optional<Tensor> exact_result(Draft draft) {
  draft.binding = Binding::all;
  const Case test = case_of(draft);
  const Criterion& criterion = *test.outputs[0].criterion;
  if (criterion.mode != Mode::exact && (criterion.mode != Mode::ulp || criterion.ulp > 0.5)) return {};
  const bool gives_floats = is_float(criterion.type);
  const RunOptions options{.precision = gives_floats ? Precision::precise : Precision::native};
  Result<Tensor> run =
      capture([&] { return ModelRunner::load(test.graph, options).value().run({}).value()[0]; });
  if (!run.ok() || !gives_floats) return run.ok() ? std::optional(run.value()) : std::nullopt;

  const std::vector<double> precise = run.value().reals();
  const Tensor rounded = Tensor::of(criterion.type, run.value().shape(), precise);
  const auto is_whole = [](double value) { return std::isfinite(value) && value == std::floor(value); };
  return rounded.reals() == precise && std::ranges::all_of(precise, is_whole) ? std::optional(rounded)
                                                                              : std::nullopt;
}

struct Value {
  std::string name;
  Tensor tensor;
  bool is_read = false;
};

// An operator that could be added, with its result.
struct Step {
  Draft draft;
  Tensor result;
  std::vector<std::optional<size_t>> sources;  // For each input, the existing value that it is, if any.
};

class GraphGrower {
 public:
  GraphGrower(Random random, Features features)
      : random_(random), features_(features), needs_{.one_of = features & feature::kProfiles} {}

  Case grow() {
    Shape shape(random_.one_in(2) ? 4 : random_.between(1, 5));
    for (int64_t& size : shape) size = random_.between(1, shape.size() > 2 ? 5 : 16);
    const OpDecl& identity = declaration(Op::identity);
    const DType type = has(feature::kProFp) ? (random_.one_in(3) ? DType::fp16 : DType::fp32) : DType::int8;
    Draft first(identity,
                *std::ranges::find(identity.type_rows, type, [](const TypeRow& row) { return row.types[0]; }),
                {type, shape}, random_);
    first.data = Data::small;
    fill_inputs(first);
    values_.push_back({builder_.input(first.inputs[0]), first.inputs[0]});

    for (const auto size = static_cast<size_t>(random_.between(4, 16)); values_.size() <= size;) {
      // Mostly a chain, with branches from earlier values.
      const size_t source =
          random_.one_in(3) ? random_.between(0, std::ssize(values_) - 1) : values_.size() - 1;
      has(feature::kControlFlow) && random_.one_in(5) ? add_control_flow(source) : add_operator(source);
    }
    // An output that is also read catches systems that reuse its memory.
    for (size_t i = 1; i < values_.size(); ++i) {
      if (!values_[i].is_read || random_.one_in(8)) builder_.output(values_[i].name);
    }
    return builder_.finish(needs_);
  }

 private:
  [[nodiscard]] bool has(Features wanted) const { return (features_ & wanted) != 0; }

  const OpDecl& pick_operator(const Tensor& input) {
    constexpr Op kFavoured[] = {Op::reshape, Op::concat,           Op::transpose,  Op::add,
                                Op::conv2d,  Op::depthwise_conv2d, Op::max_pool2d, Op::rescale};
    // Otherwise most of an integer graph would be 32 bits wide.
    if (bit_width(input.type()) >= 32 && !is_float(input.type()) && random_.one_in(3))
      return declaration(Op::rescale);
    return random_.one_in(3) ? declaration(random_.pick(kFavoured))
                             : all_operators()[random_.between(0, std::ssize(all_operators()) - 1)];
  }

  std::optional<Draft> draw(const Tensor& input) {
    const OpDecl& decl = pick_operator(input);
    if (!Draft::can_draw(decl) || decl.inputs.size() == 0 || decl.outputs.size() != 1) return {};
    if (input.rank() < decl.inputs[0].rank.min || input.rank() > decl.inputs[0].rank.max) return {};
    std::vector<const TypeRow*> rows;
    for (const TypeRow& row : decl.type_rows) {
      if (Draft::first_type(decl, row) == input.type() && needs_of(row).met_by(features_))
        rows.push_back(&row);
    }
    if (rows.empty()) return {};
    // A copy, since filling may change it to meet a REQUIRE.
    Draft draft(decl, *random_.pick(rows), {input.type(), input.shape(), Buffer::copy_of(input.bytes())},
                random_);
    if (draft.attributes.scale32 && has(feature::kDoubleRound))
      draft.attributes.rounding_mode = RoundingMode::double_round;
    if (!draft.check().ok() || draft.outputs[0].size() > kMaxElements) return {};
    draft.data = Data::small;
    fill_inputs(draft);
    return draft.inputs[0] == input ? std::optional(std::move(draft)) : std::nullopt;
  }

  // Inside a nested block, the result is like the input, and the other operands are new.
  std::optional<Step> find_step(const Tensor& input, bool is_nested) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      std::optional<Draft> draft = draw(input);
      if (!draft || (is_nested && !same_type_and_shape(draft->outputs[0], input))) continue;
      std::vector<std::optional<size_t>> sources(draft->inputs.size());
      for (size_t i = 1; i < draft->data_inputs() && !is_nested; ++i) {
        for (size_t value = 0; value < values_.size(); ++value) {
          if (same_type_and_shape(values_[value].tensor, draft->inputs[i]) && random_.one_in(2))
            sources[i] = value;
        }
        if (sources[i]) draft->inputs[i] = values_[*sources[i]].tensor;
      }
      std::optional<Tensor> result = exact_result(*draft);
      // A result that is all one value would hide the faults before it.
      if (!result ||
          (result->size() > 4 && std::ranges::count(result->reals(), result->real_at(0)) == result->size()))
        continue;
      needs_.all_of |= draft->needs().all_of;
      return Step{std::move(*draft), std::move(*result), std::move(sources)};
    }
    return {};
  }

  std::string read(size_t value) {
    values_[value].is_read = true;
    return values_[value].name;
  }

  void add_operator(size_t source) {
    std::optional<Step> step = find_step(values_[source].tensor, false);
    if (!step) return;
    step->sources[0] = source;
    const Names outputs = add_draft(builder_.main(), step->draft, [&](size_t i) {
      if (step->sources[i]) return read(*step->sources[i]);
      const Tensor& value = step->draft.inputs[i];
      return step->draft.is_constant(i) || random_.one_in(2) ? builder_.main().constant(value)
                                                             : builder_.input(value);
    });
    values_.push_back({outputs[0], step->result});
  }

  std::vector<Draft> find_chain(Tensor value) {
    std::vector<Draft> chain;
    for (int64_t length = random_.between(1, 3); length > 0; --length) {
      std::optional<Step> step = find_step(value, true);
      if (!step) break;
      value = step->result;
      chain.push_back(std::move(step->draft));
    }
    return chain;
  }

  static std::optional<Tensor> run_chain(std::vector<Draft> chain, std::optional<Tensor> value, int times) {
    for (size_t i = 0; value && i < times * chain.size(); ++i) {
      chain[i % chain.size()].inputs[0] = *value;
      value = exact_result(chain[i % chain.size()]);
    }
    return value;
  }

  static auto body_of(const std::vector<Draft>& chain) {
    return [&chain](BlockBuilder& block, Names names) {
      for (const Draft& draft : chain)
        names = add_draft(block, draft,
                          [&](size_t i) { return i == 0 ? names[0] : block.constant(draft.inputs[i]); });
      return names;
    };
  }

  void add_control_flow(size_t source) {
    const Tensor input = values_[source].tensor;
    const bool is_loop = !random_.one_in(3);
    const int times = is_loop ? random_.small(2, 4) : random_.small(0, 1);
    const std::vector<Draft> chain = find_chain(input);
    const std::vector<Draft> other = is_loop ? chain : find_chain(input);
    const std::optional<Tensor> result =
        times > 0 ? run_chain(chain, input, times) : run_chain(other, input, 1);
    if (chain.empty() || other.empty() || !result) return;
    BlockBuilder& main = builder_.main();
    const Names carried = {read(source)};
    const Names outputs =
        is_loop ? builder_.counted_loop(main, has(feature::kProFp) ? DType::fp32 : DType::int32, times,
                                        carried, body_of(chain))
                : builder_.cond_if(
                      main, builder_.input(Tensor::of(DType::boolean, {}, {static_cast<double>(times)})),
                      carried, body_of(chain), body_of(other));
    needs_.all_of |= feature::kControlFlow;
    values_.push_back({outputs[0], *result});
  }

  Random random_;
  Features features_;
  Support needs_;
  CaseBuilder builder_;
  std::vector<Value> values_;
};

}  // namespace

void add_random_graph(Emitter& emitter, uint64_t number) {
  using namespace feature;
  // Each graph keeps to one profile, and half of them to no extension, so that any system can run some.
  constexpr Features kKinds[] = {kProInt,
                                 kProFp,
                                 kProInt,
                                 kProInt | kControlFlow,
                                 kProInt | kDoubleRound | kInt16,
                                 kProFp | kControlFlow};
  const Features features = kKinds[number % std::size(kKinds)];
  const std::string name = text("{}_{:04}", (features & kProFp) != 0 ? "fp" : "int", number);
  emitter.positive(GraphGrower(emitter.random_for(name), features).grow(), name, "graph");
}

}  // namespace tosakit::verif
