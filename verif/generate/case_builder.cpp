#include "verif/generate/case_builder.h"

#include "graph/versions.h"

namespace tosakit::verif {
namespace {

// Adds an operator whose results are like the tensors that `like` declares under those names.
Names add_with_results(BlockBuilder& block, Operator op, const BlockBuilder& like, const Names& names) {
  for (const std::string& name : names) {
    const Tensor& model = like.tensor(name);
    op.outputs.push_back(block.declare({model.type(), model.shape()}));
  }
  block.add(op);
  return op.outputs;
}

}  // namespace

std::string CaseBuilder::input(const Tensor& value) {
  std::string name = main().input(value.type(), value.shape(), text("input-{}", case_.inputs.size()));
  case_.inputs.push_back({name, name + ".npy", value});
  return name;
}

void CaseBuilder::output(const std::string& name, std::optional<Criterion> criterion) {
  main().output(name);
  const Tensor& declared = main().tensor(name);
  if (!criterion) criterion = {.type = declared.type(), .shape = declared.shape()};
  case_.outputs.push_back(
      {.name = name, .file = text("result-{}.npy", case_.outputs.size()), .criterion = std::move(criterion)});
}

BlockBuilder& CaseBuilder::nested(const BlockBuilder& parent, const Names& values, Body body) {
  BlockBuilder& block = blocks_.emplace_back(text("block{}", blocks_.size()));
  Names inputs;
  for (const std::string& name : values)
    inputs.push_back(block.input(parent.tensor(name).type(), parent.tensor(name).shape()));
  for (const std::string& name : body(block, inputs)) block.output(name);
  return block;
}

Names CaseBuilder::cond_if(BlockBuilder& parent, const std::string& condition, const Names& values,
                           Body then_body, Body else_body) {
  Operator op{.op = Op::cond_if, .inputs = values};
  op.inputs.insert(op.inputs.begin(), condition);
  BlockBuilder& then_block = nested(parent, values, then_body);
  op.attributes.then_graph = then_block.block().name;
  op.attributes.else_graph = nested(parent, values, else_body).block().name;
  return add_with_results(parent, op, then_block, then_block.block().outputs);
}

Names CaseBuilder::while_loop(BlockBuilder& parent, const Names& values, Body condition, Body body) {
  Operator op{.op = Op::while_loop, .inputs = values};
  op.attributes.cond_graph = nested(parent, values, condition).block().name;
  op.attributes.body_graph = nested(parent, values, body).block().name;
  return add_with_results(parent, op, parent, values);
}

Names CaseBuilder::counted_loop(BlockBuilder& parent, DType counter, int trips, const Names& values,
                                Body body) {
  Names carried = values;
  carried.push_back(parent.scalar(counter, trips));
  const auto is_unfinished = [&](BlockBuilder& block, const Names& inputs) {
    return Names{block.add(Op::greater, {inputs.back(), block.scalar(counter, 0)}, DType::boolean, {1})};
  };
  const auto step = [&](BlockBuilder& block, const Names& inputs) {
    Names outputs = body(block, {inputs.begin(), inputs.end() - 1});
    outputs.push_back(block.add(Op::sub, {inputs.back(), block.scalar(counter, 1)}, counter, {1}));
    return outputs;
  };
  Names results = while_loop(parent, carried, is_unfinished, step);
  results.pop_back();
  return results;
}

Case CaseBuilder::finish(Support needs, Edition edition) {
  Graph graph;
  for (BlockBuilder& block : blocks_) graph.blocks.push_back(block.finish());
  if (edition == Edition::v1_1) {
    graph.version = kDraftVersion;
    graph.version = lowest_version(graph);
  }
  case_.graph = std::make_shared<const Graph>(std::move(graph));
  case_.needs = needs;
  return std::move(case_);
}

Names add_draft(BlockBuilder& block, const Draft& draft, FunctionRef<std::string(size_t)> source,
                std::string_view stem) {
  Operator op{.op = draft.op(), .attributes = draft.attributes};
  for (size_t input = 0; input < draft.inputs.size(); ++input)
    op.inputs.push_back(input == 1 && draft.binding == Binding::same_input ? op.inputs[0] : source(input));
  for (const Tensor& output : draft.outputs)
    op.outputs.push_back(block.declare(output, stem.empty() ? "" : text("{}-{}", stem, op.outputs.size())));
  Names outputs = op.outputs;
  block.add(std::move(op));
  return outputs;
}

Case case_of(const Draft& draft) {
  CaseBuilder builder;
  const auto source = [&](size_t input) {
    return draft.is_constant(input) ? builder.main().constant(draft.inputs[input])
                                    : builder.input(draft.inputs[input]);
  };
  const Names outputs = add_draft(builder.main(), draft, source, "result");
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::optional<Criterion> criterion;
    if (draft.data != Data::ones) {
      criterion = criterion_for(draft.op(), draft.attributes, draft.inputs, draft.outputs[i], draft.data_set,
                                draft.edition());
      // The dot-product rule would let any result stand for an infinity.
      if (criterion->mode == Mode::dot_product && draft.data == Data::special)
        criterion->mode = Mode::fp_special;
    }
    builder.output(outputs[i], std::move(criterion));
  }
  return builder.finish(draft.needs(), draft.edition());
}

}  // namespace tosakit::verif
