#pragma once

#include <optional>

#include "core/shape.h"
#include "npu/isa/operation.h"

namespace tosakit::npu {

inline constexpr ElementType kInt8{1, true};
inline constexpr ElementType kInt16{2, true};
inline constexpr ElementType kInt32{4, true};
// An int48. No layer keeps one: a sum of this type lasts only until the scaling that follows is fused.
inline constexpr ElementType kWideSum{8, true};

// Elements of a storage, each of which stands for itself less the zero point. The offset and strides count
// elements. A stride may be 0 or negative.
struct View {
  size_t storage = 0;
  ElementType type;
  int32_t zero_point = 0;
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  [[nodiscard]] int64_t rank() const { return std::ssize(shape); }
  [[nodiscard]] int64_t size() const { return element_count(shape); }
  [[nodiscard]] bool is_dense() const;
  // Whether neighbours along the last axis are neighbours in memory, as the NPU needs of channels.
  [[nodiscard]] bool has_dense_channels() const {
    return shape.empty() || shape.back() == 1 || strides.back() == 1;
  }

  void slice(int64_t axis, int64_t first, int64_t count, int64_t step = 1);
  void permute(const Shape& order);
  // Repeats axes of length 1, and adds leading ones.
  void broadcast(const Shape& target);
  // False, with no change, if strides cannot express the new shape.
  bool reshape(const Shape& target);
};

// Joins the neighbouring axes that all the views, which have one shape, step through evenly, and drops those
// of length 1. The last `kept` axes stay as they are.
void merge_axes(std::span<View* const> views, int64_t kept = 0);

// Where `view` would lie if the whole of its storage, in order, were moved to the elements of `place`.
// Nothing, if strides cannot express that.
std::optional<View> relocated(View view, View place);

}  // namespace tosakit::npu
