#include "graph/graph_index.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace tosakit {
namespace {

using Names = std::vector<std::string_view>;

uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>{}(name)); }

// Adds to a sorted set, and says whether it grew.
bool absorb(Names& set, Names added) {
  std::ranges::sort(added);
  added.erase(std::unique(added.begin(), added.end()), added.end());
  Names both;
  std::ranges::set_union(set, added, std::back_inserter(both));
  both.swap(set);
  return set.size() > both.size();
}

// Adds the names, as seen from inside the block, to its reach.
bool add_uses(BlockReach& reach, const BlockIndex& index, const Names& names, Names variable_keys) {
  Names outer_names;
  for (const std::string_view name : names) {
    const std::optional<size_t> position = index.find(name);
    if (!position) {
      outer_names.push_back(name);
    } else if (const TensorDef& def = index.block().tensors[*position]; def.variable) {
      variable_keys.emplace_back(def.variable_key());
    }
  }
  const bool more_names = absorb(reach.outer_names, std::move(outer_names));
  return absorb(reach.variable_keys, std::move(variable_keys)) || more_names;
}

Names used_names(const Block& block) {
  Names names(block.outputs.begin(), block.outputs.end());
  for (const Operator& op : block.operators) {
    names.insert(names.end(), op.inputs.begin(), op.inputs.end());
    names.insert(names.end(), op.outputs.begin(), op.outputs.end());
  }
  return names;
}

}  // namespace

BlockIndex::BlockIndex(const Block& block)
    : block_(block), buckets_(std::bit_ceil(2 * block.tensors.size() + 1)) {
  for (size_t position = 0; position < block.tensors.size(); ++position) {
    const std::string& name = block.tensors[position].name;
    const uint32_t hash = hash_of(name);
    Bucket& bucket = buckets_[bucket_of(name, hash)];
    if (bucket.count != 0)
      violate(Rule::duplicate_name, "block '{}' declares tensor '{}' twice", block.name, name);
    bucket = {hash, static_cast<uint32_t>(position + 1)};
  }
}

size_t BlockIndex::bucket_of(std::string_view name, uint32_t hash) const {
  for (size_t probe = hash;; ++probe) {
    const size_t at = probe & (buckets_.size() - 1);
    const Bucket bucket = buckets_[at];
    if (bucket.count == 0 || (bucket.hash == hash && block_.tensors[bucket.count - 1].name == name))
      return at;
  }
}

std::optional<size_t> BlockIndex::find(std::string_view name) const {
  const uint32_t count = buckets_[bucket_of(name, hash_of(name))].count;
  return count == 0 ? std::nullopt : std::optional<size_t>(count - 1);
}

GraphIndex::GraphIndex(const Graph& graph) {
  entries_.reserve(graph.blocks.size());
  std::unordered_map<std::string_view, Entry*> regions;
  const auto add = [](auto& names, std::string_view name, Entry* named) {
    if (!names.try_emplace(name, named).second) names[name] = nullptr;
  };
  for (const Block& block : graph.blocks) {
    const bool begins_region = entries_.empty() || entries_.back().block->region != block.region;
    entries_.push_back({&block});
    add(names_, block.name, &entries_.back());
    if (begins_region) add(regions, block.region, &entries_.back());
  }
  for (const auto& [name, first] : regions) {
    if (names_[name] == nullptr && (first == nullptr || first->block->name != name)) names_[name] = first;
  }
}

GraphIndex::Entry& GraphIndex::entry(std::string_view name) {
  const auto found = names_.find(name);
  if (found == names_.end()) violate(Rule::unknown_name, "the graph has no block named '{}'", name);
  if (found->second == nullptr) violate(Rule::duplicate_name, "two blocks are named '{}'", name);
  return *found->second;
}

const BlockIndex& GraphIndex::index_of(Entry& indexed) {
  if (!indexed.index) indexed.index = std::make_unique<BlockIndex>(*indexed.block);
  return *indexed.index;
}

const BlockIndex& GraphIndex::block(std::string_view name) { return index_of(entry(name)); }

const BlockReach& GraphIndex::reach(std::string_view name) {
  Entry& found = entry(name);
  if (!found.reach) find_reaches(found);
  return *found.reach;
}

// Blocks may run each other in a cycle, so reaches flow from each block to its callers until none grows.
void GraphIndex::find_reaches(Entry& root) {
  std::vector<Entry*> pending;
  const auto start = [&](Entry& entered) {
    const BlockIndex& index = index_of(entered);
    entered.reach = std::make_unique<BlockReach>();
    add_uses(*entered.reach, index, used_names(*entered.block), {});
    pending.push_back(&entered);
  };
  start(root);
  std::vector<Entry*> grown;
  while (!pending.empty()) {
    Entry* caller = pending.back();
    pending.pop_back();
    for (const Operator& op : caller->block->operators) {
      for (const std::string_view name : called_blocks(op)) {
        const auto callee = names_.find(name);
        // A bad name is reported if that operator is ever checked.
        if (callee == names_.end() || callee->second == nullptr) continue;
        if (!callee->second->reach) start(*callee->second);
        std::vector<Entry*>& callers = callee->second->callers;
        if (!callers.empty() && callers.back() == caller) continue;
        callers.push_back(caller);
        const BlockReach inner = *callee->second->reach;
        if (add_uses(*caller->reach, *caller->index, inner.outer_names, inner.variable_keys))
          grown.push_back(caller);
      }
    }
  }
  while (!grown.empty()) {
    const Entry* callee = grown.back();
    grown.pop_back();
    const BlockReach inner = *callee->reach;
    for (Entry* caller : callee->callers) {
      if (add_uses(*caller->reach, *caller->index, inner.outer_names, inner.variable_keys))
        grown.push_back(caller);
    }
  }
}

}  // namespace tosakit
