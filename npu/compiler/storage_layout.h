#pragma once

#include "npu/compiler/program.h"

namespace tosakit::npu {

// How a storage lies in memory.
struct StorageLayout {
  Layout layout = Layout::nhwc;
  Extent size;        // Its rows. They have a width only if it can be in bricks.
  int64_t rows = 0;   // That a rolling buffer holds; 0 if the storage is whole.
  int64_t phase = 0;  // Where in that buffer the first row lies.

  [[nodiscard]] int64_t row_bytes(const Storage& storage) const;
  [[nodiscard]] int64_t bytes(const Storage& storage) const;
  // The registers for a flattened view, if the storage starts at `address`.
  [[nodiscard]] FeatureMap map(const View& view, int region, int64_t address) const;
};

struct StorageUse {
  std::vector<size_t> writers;  // Layers, in order.
  std::vector<size_t> readers;  // A layer is listed for each of its operands.
  std::optional<Extent> image;  // Its size, if every access would work in NHCWB16.
};

std::vector<StorageUse> find_uses(const Program& program, const Accelerator& accelerator);

}  // namespace tosakit::npu
