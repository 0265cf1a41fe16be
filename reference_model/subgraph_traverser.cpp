#include "reference_model/subgraph_traverser.h"

#include <algorithm>

#include "graph/shape_operators.h"
#include "reference_model/op_factory.h"

namespace tosakit {

SubgraphTraverser::SubgraphTraverser(RunContext& context, std::string_view block_name,
                                     SubgraphTraverser* parent)
    : context_(context),
      index_(context.index.block(block_name)),
      block_(index_.block()),
      parent_(parent),
      checks_{context.options.level, context.options.features,
              parent != nullptr ? parent->checks_.nesting_depth + 1 : 0,
              [this](std::string_view name) { return nested_signature(name); }, context.version},
      slots_(block_.tensors.size()) {
  at_operator(block_, {}, [&] {
    order(link());
    // An operator with a missing operand explains more than the tensor that it leaves without a value.
    for (Step& step : steps_) at_operator(block_, step.position, [&] { prepare(step); });
    for (const Slot& used : slots_) {
      if (used.readers > 0 && used.producer == kNone && !used.is_input && used.variable == nullptr) {
        violate(Rule::no_producer, "'{}'", used.def->name);
      }
    }
  });
  if (!context.options.on_evaluated) {
    std::erase_if(steps_,
                  [](const Step& step) { return !step.node && !step.dynamic && !step.uses_variables; });
    if (context.options.target != Target::literal) fuse();
  }
  plan_lifetimes();
}

Signature SubgraphTraverser::nested_signature(std::string_view block_name) {
  const BlockIndex& callee = context_.index.block(block_name);
  const auto operands = [&](const std::vector<std::string>& names) {
    std::vector<Operand> found;
    for (const std::string& name : names) {
      const std::optional<size_t> position = callee.find(name);
      const Tensor& declared = (position ? callee.block().tensors[*position] : *slot(name).def).tensor;
      found.push_back({declared.type(), &declared});
    }
    return found;
  };
  return {operands(callee.block().inputs), operands(callee.block().outputs)};
}

void SubgraphTraverser::prepare(Step& step) {
  const Operator& op = block_.operators[step.position];
  Signature operands;
  std::vector<Tensor*> results;
  operands.inputs.reserve(step.inputs.size());
  for (const Slot* input : step.inputs) operands.inputs.push_back(input->operand());
  for (Slot* output : step.outputs) {
    operands.outputs.push_back(output->operand());
    results.push_back(&output->value);
  }
  const TypeRow& row = check_operator(op, operands, checks_);

  bool ready = true;
  for (size_t i = 0; i < operands.inputs.size(); ++i) {
    if (!declaration(op.op, Edition::v1_0, op.inputs.size()).input(i)->is_constant()) continue;
    step.dynamic |= !operands.inputs[i].constant;
    ready &= operands.inputs[i].known();
  }
  if (ready)
    step.node = OpFactory::create({op, row, std::move(operands), std::move(results), context_, *this});
  // A shape that follows from constants and declared shapes is a constant itself.
  if (computes_shape(op.op) && step.outputs[0]->variable == nullptr &&
      (op.op == Op::dim || std::ranges::all_of(step.inputs, &Slot::constant))) {
    step.node->eval();
    step.outputs[0]->constant = true;
  }
}

// Only neighbours are fused, so that no other operator's verdict can come between theirs.
void SubgraphTraverser::fuse() {
  const auto is_plain = [](const Step& step) { return step.node && !step.dynamic && !step.uses_variables; };
  const auto feeds = [](const Step& step, const Step& next) {
    return step.outputs.size() == 1 && step.outputs[0]->readers == 1 && !next.inputs.empty() &&
           next.inputs[0] == step.outputs[0];
  };
  for (size_t head = 0; head < steps_.size(); head += 1 + steps_[head].absorbed) {
    Step& first = steps_[head];
    Stream stream;
    for (size_t next = head;
         next < steps_.size() && is_plain(steps_[next]) && steps_[next].outputs.size() == 1; ++next) {
      if (!stream.append(*steps_[next].node, steps_[next].outputs[0]->readers)) break;
    }
    if (stream.size() > 1) {
      first.absorbed = stream.size() - 1;
      first.stream = std::make_unique<Stream>(std::move(stream));
      continue;
    }
    for (size_t next = head + 1; next < steps_.size() && is_plain(first); ++next, ++first.absorbed) {
      if (!is_plain(steps_[next]) || !feeds(steps_[next - 1], steps_[next]) ||
          !first.node->absorb(*steps_[next].node))
        break;
    }
  }
}

void SubgraphTraverser::plan_lifetimes() {
  const auto is_temporary = [&](const Slot* used) {
    return used->owner == this && !used->constant && used->variable == nullptr;
  };
  for (Step& step : steps_) {
    for (const auto* sources : {&step.inputs, &step.captured}) {
      for (Slot* source : *sources) {
        if (is_temporary(source) && --source->readers == 0) step.dying.push_back(source);
      }
    }
    for (Slot* result : step.outputs) {
      if (is_temporary(result) && result->readers == 0) step.dying.push_back(result);
    }
  }
}

void SubgraphTraverser::evaluate(Step& step) {
  for (size_t i = 0; step.uses_variables && i < step.inputs.size(); ++i) {
    if (const Variable* variable = step.inputs[i]->variable) step.inputs[i]->value.share(variable->read());
  }
  if (step.dynamic) prepare(step);
  if (step.node) step.node->eval();
  for (size_t i = 0; step.uses_variables && i < step.outputs.size(); ++i) {
    if (Variable* variable = step.outputs[i]->variable) variable->value.share(step.outputs[i]->value);
  }
  if (!context_.options.on_evaluated) return;
  std::vector<Tensor*> results;
  results.reserve(step.outputs.size());
  for (Slot* result : step.outputs) results.push_back(&result->value);
  context_.options.on_evaluated(block_, step.position, results);
}

std::vector<Tensor> SubgraphTraverser::run(std::vector<Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) inputs_[i]->value.share(inputs[i]);
  inputs.clear();

  size_t already_done = 0;
  for (Step& step : steps_) {
    at_operator(block_, step.position, [&] {
      if (already_done > 0) {
        --already_done;
      } else if (step.absorbed > 0 &&
                 (step.stream ? step.stream->eval(context_.pool) : step.node->eval_fused())) {
        already_done = step.absorbed;
      } else {
        evaluate(step);
      }
    });
    for (Slot* dead : step.dying) dead->value.release();
  }

  std::vector<Tensor> results = std::move(inputs);
  at_operator(block_, {}, [&] {
    for (const Slot* output : outputs_)
      results.push_back(output->variable != nullptr ? output->variable->read() : output->value);
  });
  for (Slot* output : outputs_) {
    if (output->owner == this && !output->constant) output->value.release();
  }
  return results;
}

SubgraphTraverser& SubgraphTraverser::nested(std::string_view block_name) {
  std::unique_ptr<SubgraphTraverser>& child = nested_[block_name];
  if (!child) child = std::make_unique<SubgraphTraverser>(context_, block_name, this);
  return *child;
}

void SubgraphTraverser::prepare_nested(std::set<std::pair<const Block*, int64_t>>& visited) {
  if (!visited.emplace(&block_, checks_.nesting_depth).second) return;
  for (const Operator& op : block_.operators) {
    for (const std::string_view callee : called_blocks(op)) nested(callee).prepare_nested(visited);
  }
}

}  // namespace tosakit
