#pragma once

#include "npu/compiler/layer_cost.h"
#include "npu/compiler/stripes.h"

namespace tosakit::npu {

// Where each storage would be if it were whole.
struct Homes {
  std::vector<StorageLayout> layouts;
  std::vector<int> regions;

  [[nodiscard]] OperandHomes of(const Layer& layer) const;
};

// How many bytes a schedule may use.
struct Allowance {
  int64_t bytes = INT64_MAX;
  // Cascades that all come near the limit are hard to place, so this keeps them below it where that is cheap.
  bool is_thrifty = false;
};

// Cuts a program into cascades. Only the bytes in the fastest region count.
class CascadeSearch {
 public:
  CascadeSearch(const Dataflow& flow, CostModel& costs, Homes homes);

  // The fewest bytes that any cascades need.
  int64_t least_bytes();
  // The fastest that keep to the target or, if none do, to least_bytes().
  std::vector<Cascade> fastest(Allowance target);

  // The peak while a cascade runs. Its output may take the rows that its input has done with, and what it
  // passes between its layers is in rolling buffers.
  int64_t measure(const Cascade& cascade);
  // An input that dies with a pointwise layer, and is laid out as its output is.
  [[nodiscard]] std::optional<size_t> overwritable_input(size_t index) const;
  [[nodiscard]] const Homes& homes() const { return homes_; }

 private:
  // So many bytes for weights save so many cycles.
  struct Saving {
    int64_t bytes;
    double cycles;
  };

  // What is known of a cascade so far.
  struct Candidate {
    Cascade cascade;
    bool is_measured = false;  // Until then, its bytes are a lower bound.
    double cycles = 0;         // With its weights in flash.
    std::vector<Saving> savings;
  };

  // Bytes beyond those that are free have a price in cycles.
  struct Room {
    int64_t limit;
    int64_t free;
    double price;

    [[nodiscard]] double charge(int64_t bytes) const {
      return bytes > free ? price * static_cast<double>(bytes - free) : 0;
    }
  };

  struct Alone {
    int64_t bytes;
    double cycles;
    std::vector<Saving> savings;  // At most one applies.
    double least_cycles = 0;      // With all in fast memory.
    bool spills = false;          // It reads or writes a temporary in slow memory.
  };

  [[nodiscard]] int64_t counted_bytes(size_t storage) const;
  Alone rate_alone(size_t index);
  [[nodiscard]] Saving best_saving(size_t index, int64_t room) const;
  [[nodiscard]] size_t earliest_start(size_t last) const;
  [[nodiscard]] bool can_cascade(size_t first, size_t last) const;
  [[nodiscard]] int64_t bystanding_bytes(size_t first, size_t last) const;
  std::vector<Candidate>& candidates(size_t first, size_t last);
  bool fits(Candidate& candidate, int64_t limit);
  void rate(Candidate& candidate);
  void improve(size_t first, size_t last, const Room& room, Cascade& best, double& cycles);
  std::vector<Cascade> search(const Allowance& target);

  const Dataflow& flow_;
  const Program& program_;
  CostModel& costs_;
  Homes homes_;
  std::vector<LayerCost*> layer_costs_;
  Shape cuts_;  // The bytes that are live before each layer, and after the last.
  std::vector<Alone> alone_;
  std::map<std::pair<size_t, size_t>, std::vector<Candidate>> candidates_;
  std::optional<int64_t> least_bytes_;
  int64_t work_ = 0;  // Stripes that have been simulated.
};

}  // namespace tosakit::npu
