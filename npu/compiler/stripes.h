#pragma once

#include "npu/compiler/storage_layout.h"

// Which rows of which storages each stripe of a layer touches, and the order of stripes that follows.
namespace tosakit::npu {

// How a partition's inputs and outputs may be treated.
struct Ports {
  std::vector<bool> kept_inputs;  // Something else reads them later.
  bool are_separate = false;      // They have regions of their own,
  size_t states = 0;              // but for so many of the last inputs and outputs.
};

// Some rows of a layer's output.
struct Stripe {
  size_t layer = 0;
  Interval rows;
};

// Neighbouring layers that take turns, a stripe at a time. A layer that runs alone is a cascade of one.
struct Cascade {
  size_t first = 0;
  Shape stripes;        // For each layer, the most rows that it makes at a time.
  bool upward = false;  // It starts with the last rows.
  int64_t bytes = 0;    // Of feature maps, at their peak.
  int64_t reserve = 0;  // More bytes, which it wants for weights.

  [[nodiscard]] size_t last() const { return first + stripes.size() - 1; }
};

// The rows of a storage that one step touches.
struct Touch {
  int64_t step;
  Interval rows;
};

class Dataflow {
 public:
  Dataflow(const Program& program, const Accelerator& accelerator, const Ports& ports);

  struct Life {
    Extent rows;         // The storage, cut into rows.
    int64_t first = -1;  // The layer that first writes it, or -1 for an input,
    int64_t last = -1;   // and the last that needs it, or the number of layers if it outlives them.

    [[nodiscard]] bool is_inside(const Cascade& cascade) const {
      return first >= static_cast<int64_t>(cascade.first) && last <= static_cast<int64_t>(cascade.last());
    }
  };

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const StorageUse& use(size_t storage) const { return uses_[storage]; }
  [[nodiscard]] const Life& life(size_t storage) const { return lives_[storage]; }
  [[nodiscard]] bool can_stripe(size_t layer) const;

  // Each layer makes a stripe only when a later one needs it.
  [[nodiscard]] std::vector<Stripe> interleave(const Cascade& cascade) const;
  // Quickly, and on the low side, the bytes of the rolling buffers that it needs.
  [[nodiscard]] int64_t least_rolling_bytes(const Cascade& cascade) const;
  // For each storage that the steps touch, but for constants.
  [[nodiscard]] std::vector<std::pair<size_t, std::vector<Touch>>> touches(
      std::span<const Stripe> steps) const;

  // The smallest rolling buffer for a storage that only these steps touch, or `whole` if that is no larger.
  [[nodiscard]] StorageLayout roll(size_t storage, const StorageLayout& whole,
                                   std::span<const Touch> touches) const;

 private:
  class Interleaver;

  // A view, as the elements that its first row spans and the distance to its next. If that is a whole number
  // of the storage's rows, they are counted instead.
  struct Access {
    size_t storage;
    int64_t low;
    int64_t high;
    int64_t stride;
    KernelAxis window;
    int64_t height = 1;
    int64_t pitch = 1;  // What a row of the storage counts as.
  };

  static Interval touched(const Access& access, Interval rows);

  const Program& program_;
  std::vector<StorageUse> uses_;
  std::vector<Life> lives_;
  std::vector<std::vector<Access>> accesses_;  // Of each layer: its output, then its inputs, newest first.
};

Interval hull(Interval a, Interval b);

}  // namespace tosakit::npu
