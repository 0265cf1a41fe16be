#pragma once

#include <optional>
#include <set>
#include <vector>

#include "npu/simulator/memory_plan.h"
#include "tflite/model.h"

namespace tosakit {

inline constexpr std::string_view kNpuOperatorName = "ethos-u";

inline bool is_npu_operator(const tflite::Operation& op) {
  return op.is_custom() && op.name == kNpuOperatorName;
}

int64_t byte_size(const tflite::TensorInfo& tensor);

// WHILE's condition and body, IF's branches, or CALL_ONCE's subgraph. Throws VerdictError if one is missing.
std::vector<int32_t> callees_of(const tflite::Model& model, const tflite::Operation& op);

struct TensorId {
  int32_t subgraph;
  int32_t tensor;

  friend auto operator<=>(const TensorId&, const TensorId&) = default;
};

// Where a model's OfflineMemoryAllocation puts its tensors, and when each is live as TFLite Micro runs them.
// All subgraphs share the one arena.
class Arena {
 public:
  // Throws VerdictError if the metadata is missing or does not suit the model.
  explicit Arena(const tflite::Model& model);

  // None for a constant, or a tensor that is left to the run-time's own planner.
  [[nodiscard]] std::optional<npu::ByteRange> bytes_of(TensorId id) const;
  [[nodiscard]] int64_t size(const std::set<TensorId>& excluded) const;

  // The tensors whose values must outlast an operator that does not produce them.
  [[nodiscard]] std::vector<npu::Placement> bystanders(int32_t subgraph, int32_t position) const;

  // What the CPU writes between an NPU operator and the one before it in its subgraph.
  [[nodiscard]] std::vector<npu::ByteRange> cpu_writes_before(int32_t subgraph, int32_t position) const;

  // Throws the hazard if the CPU would write a tensor over one that is still needed.
  void check() const;

 private:
  // A tensor has a value after operator `first`, and until operator `last` has read it.
  struct Life {
    int32_t first = INT32_MAX;
    int32_t last = -1;
  };

  void find_lives(int32_t subgraph);
  void inherit_lives();
  [[nodiscard]] std::vector<TensorId> live_across(int32_t subgraph, int32_t position) const;
  [[nodiscard]] std::string describe(TensorId id) const;
  // Whether the operator's output is its input under another shape, in the same bytes.
  [[nodiscard]] bool is_alias(int32_t subgraph, const tflite::Operation& op) const;
  void expect_apart(TensorId written, TensorId live) const;
  void check_copy(std::span<const TensorId> sources, std::span<const TensorId> targets) const;
  void check_operator(int32_t subgraph, int32_t position) const;

  const tflite::Model& model_;
  std::vector<std::vector<int32_t>> offsets_;
  std::vector<std::vector<Life>> lives_;
  std::vector<TensorId> variables_;
  std::vector<std::set<TensorId>> callers_lives_;  // For each subgraph, what is live wherever it is called.
};

}  // namespace tosakit
