#include "graph/graph.h"

#include <algorithm>

#include "graph/declaration.h"

namespace tosakit {

std::string to_string(const SpecVersion& version) {
  return text("{}.{}.{}{}", version.major, version.minor, version.patch, version.draft ? " draft" : "");
}

const TensorDef* Block::find_tensor(std::string_view tensor_name) const {
  const auto found = std::ranges::find(tensors, tensor_name, &TensorDef::name);
  return found == tensors.end() ? nullptr : &*found;
}

const Block& Graph::main() const {
  const auto found = std::ranges::find(blocks, kMainBlock, &Block::name);
  if (found == blocks.end()) violate(Rule::unknown_name, "the graph has no block named '{}'", kMainBlock);
  return *found;
}

std::vector<std::string_view> called_blocks(const Operator& op) {
  if (op.op == Op::cond_if) return {op.attributes.then_graph, op.attributes.else_graph};
  if (op.op == Op::while_loop) return {op.attributes.cond_graph, op.attributes.body_graph};
  return {};
}

void locate(Verdict& verdict, const Block& block, std::optional<size_t> index) {
  if (!verdict.block.empty()) return;
  verdict.block = block.name;
  if (!index) return;
  const Operator& op = block.operators[*index];
  const std::string output = op.outputs.empty() ? "" : text(", output '{}'", op.outputs[0]);
  verdict.op = text("{} (operator {}{})", name_of(op.op), *index, output);
  verdict.location = op.location;
}

}  // namespace tosakit
