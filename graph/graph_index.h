#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tosakit {

// Finds a block's tensors by name.
class BlockIndex {
 public:
  // Throws VerdictError if two tensors have one name.
  explicit BlockIndex(const Block& block);

  [[nodiscard]] const Block& block() const { return block_; }
  // The position in Block::tensors.
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;

 private:
  struct Bucket {
    uint32_t hash = 0;
    uint32_t count = 0;  // The position plus one.
  };

  [[nodiscard]] size_t bucket_of(std::string_view name, uint32_t hash) const;

  const Block& block_;
  // Open addressing: a node for each name would be most of a large graph's load time.
  std::vector<Bucket> buckets_;
};

// What running a block, and the blocks that it runs, can touch outside them.
struct BlockReach {
  std::vector<std::string_view> outer_names;  // Used without being declared, so found in an enclosing block.
  std::vector<std::string_view> variable_keys;  // Of the variables that are declared and used.
};

// Look-ups by name over a graph that must outlive it. Each answer is worked out when first asked for.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  // A name is that of a block, or else of the region that it begins, which is how MLIR writes control flow.
  // Both throw VerdictError unless it means one block.
  const BlockIndex& block(std::string_view name);
  const BlockReach& reach(std::string_view name);

 private:
  struct Entry {
    const Block* block;
    std::unique_ptr<BlockIndex> index;
    std::unique_ptr<BlockReach> reach;
    std::vector<Entry*> callers;
  };

  Entry& entry(std::string_view name);
  static const BlockIndex& index_of(Entry& indexed);
  void find_reaches(Entry& root);

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> names_;  // Null where a name is ambiguous.
};

}  // namespace tosakit
