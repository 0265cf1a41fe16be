#include "graph/versions.h"

#include <algorithm>
#include <unordered_map>

#include "graph/checker.h"

namespace tosakit {
namespace {

// Operators, types and attributes for which 1.0 has no number.
std::string new_word(const Block& block) {
  for (const Operator& op : block.operators) {
    if (edition_of(op.op) != Edition::v1_0) return std::string(name_of(op.op));
    if (op.op == Op::cast && op.attributes.input_unsigned) return "an unsigned CAST";
  }
  for (const TensorDef& def : block.tensors) {
    if (edition_of(def.tensor.type()) != Edition::v1_0) return std::string(name_of(def.tensor.type()));
  }
  return "";
}

// Whether the draft gives the operator more than rows of new types.
bool is_extended(Op op) {
  const OpDecl& old = declaration(op, Edition::v1_0);
  const OpDecl& draft = declaration(op, Edition::v1_1);
  const auto is_old = [](DType type) { return edition_of(type) == Edition::v1_0; };
  return old.check != draft.check ||
         std::ranges::any_of(draft.type_rows.subspan(old.type_rows.size()),
                             [&](const TypeRow& row) { return std::ranges::all_of(row.types, is_old); });
}

// An operator of 1.0's on which the two editions' verdicts differ, or may.
std::string new_use(const Block& block) {
  std::unordered_map<std::string_view, const Tensor*> tensors;
  for (const TensorDef& def : block.tensors) {
    if (def.unranked || std::ranges::count(def.tensor.shape(), kUnknownSize) != 0) return "a dynamic shape";
    tensors.emplace(def.name, &def.tensor);
  }
  for (const Operator& op : block.operators) {
    if (!is_extended(op.op)) continue;
    Signature signature;
    bool is_local = true;
    for (const auto& [names, operands] :
         {std::pair(&op.inputs, &signature.inputs), {&op.outputs, &signature.outputs}}) {
      for (const std::string& name : *names) {
        const auto found = tensors.find(name);
        is_local &= found != tensors.end();
        if (is_local) operands->push_back({found->second->type(), found->second});
      }
    }
    const auto broken_rule = [&](const SpecVersion& version) {
      return verdict_of([&] { check_operator(op, signature, {.version = version}); }).rule;
    };
    if (!is_local || broken_rule({}) != broken_rule(kDraftVersion))
      return text("a {} with these types and shapes", name_of(op.op));
  }
  return "";
}

}  // namespace

std::string draft_feature(const Block& block) {
  std::string found = new_word(block);
  return found.empty() ? new_use(block) : found;
}

SpecVersion lowest_version(const Graph& graph) {
  const bool is_draft = graph.version.edition() == Edition::v1_1;
  for (const Block& block : graph.blocks) {
    if (!(is_draft ? draft_feature(block) : new_word(block)).empty())
      return graph.version.minor == kDraftVersion.minor ? graph.version : kDraftVersion;
  }
  return is_draft ? SpecVersion() : graph.version;
}

}  // namespace tosakit
