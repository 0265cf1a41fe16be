#pragma once

#include <deque>

#include "graph/builder.h"
#include "verif/generate/draft.h"
#include "verif/suite/case.h"

namespace tosakit::verif {

using Names = std::vector<std::string>;

// Writes a case's graph together with its input data.
class CaseBuilder {
 public:
  // Adds operators to a nested block, given the names of its inputs, and returns those of its outputs.
  using Body = FunctionRef<Names(BlockBuilder&, const Names&)>;

  BlockBuilder& main() { return blocks_.front(); }
  // The nested blocks are numbered from 1, in the order that they were begun.
  BlockBuilder& block(size_t index) { return blocks_[index]; }

  std::string input(const Tensor& value);
  // Exact, unless a criterion is given.
  void output(const std::string& name, std::optional<Criterion> criterion = {});

  // Each returns the names of its results.
  Names cond_if(BlockBuilder& parent, const std::string& condition, const Names& values, Body then_body,
                Body else_body);
  Names while_loop(BlockBuilder& parent, const Names& values, Body condition, Body body);
  // `counter` is int32 or fp32, as the profile can compare.
  Names counted_loop(BlockBuilder& parent, DType counter, int trips, const Names& values, Body body);

  // Stamped with the lowest version that has the same verdict as `edition`.
  Case finish(Support needs, Edition edition = Edition::v1_0);

 private:
  BlockBuilder& nested(const BlockBuilder& parent, const Names& values, Body body);

  std::deque<BlockBuilder> blocks_ = std::deque<BlockBuilder>(1);
  Case case_;
};

// Adds a filled draft, and returns the names of its outputs, which begin with `stem` if there is one.
// `source` gives the name of each input.
Names add_draft(BlockBuilder& block, const Draft& draft, FunctionRef<std::string(size_t)> source,
                std::string_view stem = {});

// A filled draft as a case of its own. A faulty one gets no criteria.
Case case_of(const Draft& draft);

}  // namespace tosakit::verif
