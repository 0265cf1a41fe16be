#include "serialization/legacy/captures.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "graph/profile.h"

namespace tosakit::legacy {
namespace {

struct Nest {
  Block* block;
  const Nest* parent;
  int64_t depth;
  std::map<std::string, size_t> declared;  // Positions in Block::tensors.

  Nest(Block& nested, const Nest* caller)
      : block(&nested), parent(caller), depth(caller ? caller->depth + 1 : 0) {
    for (size_t i = 0; i < nested.tensors.size(); ++i) declared.emplace(nested.tensors[i].name, i);
  }

  [[nodiscard]] const TensorDef* visible(const std::string& name) const {
    if (const auto found = declared.find(name); found != declared.end())
      return &block->tensors[found->second];
    return parent != nullptr ? parent->visible(name) : nullptr;
  }

  [[nodiscard]] std::set<std::string> undeclared(std::vector<std::string> Operator::*side) const {
    std::set<std::string> names;
    if (side == &Operator::inputs) names.insert(block->outputs.begin(), block->outputs.end());
    for (const Operator& op : block->operators) names.insert((op.*side).begin(), (op.*side).end());
    std::erase_if(names, [&](const std::string& name) { return declared.contains(name); });
    return names;
  }

  // With `like`'s own name only if `same_name`, and else with one that hides no other.
  std::string declare(const TensorDef& like, bool same_name) {
    std::string name = like.name;
    while (!same_name && visible(name) != nullptr) name += "/passed";
    declared.emplace(name, block->tensors.size());
    block->tensors.push_back({.name = name, .tensor = {like.tensor.type(), like.tensor.shape()}});
    return name;
  }
};

void pass_to(std::span<Nest* const> callees, Operator& op, Nest& caller) {
  const bool is_loop = op.op == Op::while_loop;
  std::set<std::string> captures;
  for (const Nest* callee : callees) {
    const bool has_its_inputs = callee->block->inputs.size() + (is_loop ? 0 : 1) == op.inputs.size();
    if (!has_its_inputs || !callee->undeclared(&Operator::outputs).empty()) return;
    captures.merge(callee->undeclared(&Operator::inputs));
  }
  for (const std::string& name : captures) {
    const TensorDef* found = caller.visible(name);
    if (found == nullptr || found->variable) continue;
    const TensorDef outer = *found;
    op.inputs.push_back(name);
    for (Nest* callee : callees)
      callee->block->inputs.push_back(callee->declare(outer, !callee->declared.contains(name)));
    if (!is_loop) continue;
    Block& body = *callees[1]->block;
    body.outputs.push_back(callees[1]->declare(outer, false));
    body.operators.push_back({Op::identity, {body.inputs.back()}, {body.outputs.back()}});
    op.outputs.push_back(caller.declare(outer, false));
  }
}

}  // namespace

void pass_captures(Graph& graph) {
  std::map<std::string_view, Block*> waiting;
  for (Block& block : graph.blocks) {
    if (!waiting.emplace(block.name, &block).second) return;
  }
  if (waiting.size() < 2 || !waiting.contains(kMainBlock)) return;

  // Callers come before their callees.
  std::deque<Nest> nests;
  std::map<std::string_view, Nest*> named;
  nests.emplace_back(*waiting.extract(kMainBlock).mapped(), nullptr);
  for (size_t i = 0; i < nests.size(); ++i) {
    for (const Operator& op : nests[i].block->operators) {
      for (const std::string_view name : called_blocks(op)) {
        if (!waiting.contains(name) || nests[i].depth > kLevelNone.max_nesting) return;
        Nest& nest = nests.emplace_back(*waiting.extract(name).mapped(), &nests[i]);
        named[nest.block->name] = &nest;
      }
    }
  }
  for (auto caller = nests.rbegin(); caller != nests.rend(); ++caller) {
    for (Operator& op : caller->block->operators) {
      std::vector<Nest*> callees;
      for (const std::string_view name : called_blocks(op)) callees.push_back(named.at(name));
      if (!callees.empty()) pass_to(callees, op, *caller);
    }
  }
}

}  // namespace tosakit::legacy
