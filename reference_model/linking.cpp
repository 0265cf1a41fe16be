// The part of SubgraphTraverser that turns names into slots, and operators into an order.
#include <algorithm>
#include <functional>

#include "reference_model/subgraph_traverser.h"

namespace tosakit {
namespace {

// Keeps the accesses to one variable in their listed order, but for reads between the same two writes.
class AccessOrder {
 public:
  void read(size_t position, std::vector<std::vector<size_t>>& successors) {
    if (last_write_) successors[*last_write_].push_back(position);
    reads_.push_back(position);
  }

  void write(size_t position, std::vector<std::vector<size_t>>& successors) {
    if (last_write_) reads_.push_back(*last_write_);
    for (const size_t earlier : reads_) {
      if (earlier != position) successors[earlier].push_back(position);
    }
    reads_.clear();
    last_write_ = position;
  }

 private:
  std::optional<size_t> last_write_;
  std::vector<size_t> reads_;
};

}  // namespace

void SubgraphTraverser::open_slot(Slot& opened, const TensorDef& def) {
  if (def.defect) def.defect->throw_unless_ok();
  if (def.unranked) fail("tensor '{}' has no rank: resolve the graph's shapes with infer_shapes", def.name);
  if (std::ranges::any_of(def.tensor.shape(), [](int64_t size) { return size > INT32_MAX; })) {
    fail("tensor '{}' has shape {}, and a dimension cannot pass {}", def.name, to_string(def.tensor.shape()),
         INT32_MAX);
  }
  opened = {
      .def = &def, .owner = this, .value = {context_.stored_type(def.tensor.type()), def.tensor.shape()}};
  if (!def.variable) return;
  opened.variable = &context_.variables.at(def.variable_key());
  const Tensor& first = opened.variable->def->tensor;
  if (!same_type_and_shape(first, def.tensor)) {
    violate(Rule::variable_redeclared, "'{}' is {} and {}", def.variable_key(), describe(first),
            describe(def.tensor));
  }
}

SubgraphTraverser::Slot* SubgraphTraverser::find_slot(std::string_view name) {
  const std::optional<size_t> position = index_.find(name);
  if (!position) return parent_ != nullptr ? parent_->find_slot(name) : nullptr;
  Slot& found = slots_[*position];
  if (found.def == nullptr) open_slot(found, block_.tensors[*position]);
  return &found;
}

SubgraphTraverser::Slot& SubgraphTraverser::slot(std::string_view name) {
  Slot* found = find_slot(name);
  if (found == nullptr) violate(Rule::unknown_name, "no tensor is named '{}'", name);
  return *found;
}

SubgraphTraverser::Slot& SubgraphTraverser::readable_slot(std::string_view name) {
  Slot& found = slot(name);
  if (found.owner == this) ++found.readers;
  return found;
}

void SubgraphTraverser::link_inputs() {
  for (const std::string& name : block_.inputs) {
    Slot& input = slot(name);
    if (input.owner != this || input.is_input || input.variable != nullptr) {
      violate(Rule::two_producers, "input '{}' is listed twice, is a variable, or is an enclosing block's",
              name);
    }
    input.is_input = true;
    inputs_.push_back(&input);
  }
}

void SubgraphTraverser::link_results(Step& step) {
  const Operator& op = block_.operators[step.position];
  for (const std::string& name : op.outputs) {
    Slot* result = &slot(name);
    const bool is_constant = op.op == Op::constant || op.op == Op::const_shape;
    // Arm's conformance suite leaves a constant's data out of the graph, and lists it as an input.
    const bool is_supplied = is_constant && result->is_input && result->def->tensor.bytes().empty();
    if (result->variable != nullptr) {
      open_slot(variable_writes_.emplace_back(), *result->def);
      result = &variable_writes_.back();
      step.uses_variables = op.op != Op::variable;
    } else if (result->owner != this || (result->is_input && !is_supplied) || result->producer != kNone) {
      violate(Rule::two_producers, "'{}' is also {}", name,
              result->owner != this ? "an enclosing block's"
              : result->is_input    ? "an input"
                                    : "an earlier operator's output");
    }
    result->producer = step.position;
    if (is_constant && !is_supplied) {
      result->value = context_.stored(result->def->tensor);
      result->constant = true;
    }
    step.outputs.push_back(result);
  }
}

void SubgraphTraverser::link_arguments(Step& step) {
  const Operator& op = block_.operators[step.position];
  for (const std::string& name : op.inputs) {
    step.inputs.push_back(&readable_slot(name));
    step.uses_variables |= step.inputs.back()->variable != nullptr;
  }
  for (const std::string_view callee : called_blocks(op)) {
    for (const std::string_view name : context_.index.reach(callee).outer_names) {
      // A name that nothing declares is reported when its block is built.
      if (find_slot(name) != nullptr) step.captured.push_back(&readable_slot(name));
    }
  }
}

std::vector<SubgraphTraverser::Step> SubgraphTraverser::link() {
  link_inputs();
  std::vector<Step> linked(block_.operators.size());
  std::set<const Variable*> declared;
  for (size_t position = 0; position < linked.size(); ++position) {
    Step& step = linked[position];
    step.position = position;
    at_operator(block_, position, [&] {
      link_results(step);
      link_arguments(step);
      if (block_.operators[position].op != Op::variable) return;
      for (const Slot* result : step.outputs) {
        if (result->variable != nullptr && !declared.insert(result->variable).second) {
          violate(Rule::variable_declared_twice, "'{}'", result->def->name);
        }
      }
    });
  }
  for (const std::string& name : block_.outputs) outputs_.push_back(&readable_slot(name));
  return linked;
}

std::vector<std::vector<size_t>> SubgraphTraverser::find_successors(const std::vector<Step>& linked) {
  std::vector<std::vector<size_t>> successors(linked.size());
  std::map<const Variable*, AccessOrder> accesses;
  for (const Step& step : linked) {
    for (const auto* sources : {&step.inputs, &step.captured}) {
      for (const Slot* source : *sources) {
        if (source->variable != nullptr) {
          accesses[source->variable].read(step.position, successors);
        } else if (source->owner == this && source->producer != kNone) {
          successors[source->producer].push_back(step.position);
        }
      }
    }
    // A nested block may write any variable that it uses.
    for (const auto* targets : {&step.outputs, &step.captured}) {
      for (const Slot* target : *targets) {
        if (target->variable != nullptr) accesses[target->variable].write(step.position, successors);
      }
    }
    for (const std::string_view callee : called_blocks(block_.operators[step.position])) {
      for (const std::string_view key : context_.index.reach(callee).variable_keys) {
        accesses[&context_.variables.at(key)].write(step.position, successors);
      }
    }
  }
  return successors;
}

// The worklist gives up its earliest-listed node first, so a block that is already in order keeps it.
void SubgraphTraverser::order(std::vector<Step> linked) {
  const std::vector<std::vector<size_t>> successors = find_successors(linked);
  std::vector<size_t> awaited(linked.size());
  for (const std::vector<size_t>& list : successors) {
    for (const size_t successor : list) ++awaited[successor];
  }
  std::vector<size_t> ready;  // A heap; an ascending list is one already.
  for (size_t position = 0; position < linked.size(); ++position) {
    if (awaited[position] == 0) ready.push_back(position);
  }

  steps_.reserve(linked.size());
  while (!ready.empty()) {
    std::ranges::pop_heap(ready, std::greater());
    const size_t taken = ready.back();
    ready.pop_back();
    steps_.push_back(std::move(linked[taken]));
    for (const size_t successor : successors[taken]) {
      if (--awaited[successor] != 0) continue;
      ready.push_back(successor);
      std::ranges::push_heap(ready, std::greater());
    }
    if (context_.options.on_ordered) context_.options.on_ordered(block_, taken, ready);
  }
  if (steps_.size() == linked.size()) return;
  const auto stuck = std::ranges::find_if(awaited, [](size_t count) { return count != 0; });
  at_operator(block_, stuck - awaited.begin(), [&] {
    violate(Rule::cycle, "this operator is one of {} that can never be ready", linked.size() - steps_.size());
  });
}

}  // namespace tosakit
