#include "core/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace tosakit {
namespace {

// Drops loops of one step, and joins neighbours that walk both sides as one loop would.
std::span<CopyAxis> merge(std::span<CopyAxis> axes) {
  size_t kept = 0;
  for (const CopyAxis axis : axes) {
    if (axis.count == 1) continue;
    if (kept > 0 && axes[kept - 1].source_step == axis.count * axis.source_step &&
        axes[kept - 1].target_step == axis.count * axis.target_step) {
      axes[kept - 1] = {axes[kept - 1].count * axis.count, axis.source_step, axis.target_step};
    } else {
      axes[kept++] = axis;
    }
  }
  return axes.first(kept);
}

template <class T>
void copy_line(const T* source, T* target, CopyAxis line) {
  if (line.target_step == 1 && line.source_step == 1) {
    std::memcpy(target, source, line.count * sizeof(T));
  } else if (line.target_step == 1 && line.source_step == 0) {
    std::fill_n(target, line.count, *source);
  } else {
    for (int64_t i = 0; i < line.count; ++i) target[i * line.target_step] = source[i * line.source_step];
  }
}

// Transposes four rows of four words at a time. Returns how many elements of each row it copied.
int64_t transpose_four_rows(const uint32_t* source, uint32_t* target, int64_t target_step, CopyAxis line) {
  using Four = uint32_t __attribute__((vector_size(16)));
  int64_t done = 0;
  for (; done + 4 <= line.count; done += 4) {
    const auto in = [&](int i) {
      Four value;
      std::memcpy(&value, source + (done + i) * line.source_step, sizeof(value));
      return value;
    };
    const auto out = [&](int i, Four value) {
      std::memcpy(target + i * target_step + done, &value, sizeof(value));
    };
    const Four low[] = {__builtin_shufflevector(in(0), in(1), 0, 4, 1, 5),
                        __builtin_shufflevector(in(2), in(3), 0, 4, 1, 5)};
    const Four high[] = {__builtin_shufflevector(in(0), in(1), 2, 6, 3, 7),
                         __builtin_shufflevector(in(2), in(3), 2, 6, 3, 7)};
    out(0, __builtin_shufflevector(low[0], low[1], 0, 1, 4, 5));
    out(1, __builtin_shufflevector(low[0], low[1], 2, 3, 6, 7));
    out(2, __builtin_shufflevector(high[0], high[1], 0, 1, 4, 5));
    out(3, __builtin_shufflevector(high[0], high[1], 2, 3, 6, 7));
  }
  return done;
}

template <class T>
void copy_square(const T* source, T* target, CopyAxis rows, CopyAxis line) {
  int64_t row = 0;
  if constexpr (std::is_same_v<T, uint32_t>) {
    for (; rows.source_step == 1 && line.target_step == 1 && row + 4 <= rows.count; row += 4) {
      const int64_t done =
          transpose_four_rows(source + row, target + row * rows.target_step, rows.target_step, line);
      for (int64_t i = row; done < line.count && i < row + 4; ++i) {
        copy_line(source + i + done * line.source_step, target + i * rows.target_step + done,
                  {line.count - done, line.source_step, 1});
      }
    }
  }
  for (; row < rows.count; ++row)
    copy_line(source + row * rows.source_step, target + row * rows.target_step, line);
}

// Works in squares, so that a transposition uses each cache line fully on both sides.
template <class T>
void copy_plane(const T* source, T* target, CopyAxis rows, CopyAxis line) {
  constexpr int64_t kSide = 32;
  constexpr int64_t kShortLine = 4;  // Too short to be worth a loop of its own.
  if (line.count <= kShortLine && rows.count > kShortLine) std::swap(rows, line);
  const int64_t width = std::abs(line.source_step) > 1 || line.target_step > 1
                            ? kSide * kSide / std::min(kSide, rows.count)
                            : line.count;
  for (int64_t top = 0; top < rows.count; top += kSide) {
    for (int64_t left = 0; left < line.count; left += width) {
      copy_square(source + top * rows.source_step + left * line.source_step,
                  target + top * rows.target_step + left * line.target_step,
                  {std::min(kSide, rows.count - top), rows.source_step, rows.target_step},
                  {std::min(width, line.count - left), line.source_step, line.target_step});
    }
  }
}

template <class T>
void copy_axes(const T* source, T* target, std::span<const CopyAxis> axes) {
  if (axes.size() <= 1) return copy_line(source, target, axes.empty() ? CopyAxis{1, 1, 1} : axes[0]);
  if (axes.size() == 2) return copy_plane(source, target, axes[0], axes[1]);
  for (int64_t i = 0; i < axes[0].count; ++i) {
    copy_axes(source + i * axes[0].source_step, target + i * axes[0].target_step, axes.subspan(1));
  }
}

template <class T>
void copy_as(const std::byte* source, std::byte* target, std::span<const CopyAxis> axes) {
  copy_axes(reinterpret_cast<const T*>(source), reinterpret_cast<T*>(target), axes);
}

}  // namespace

void strided_copy(const std::byte* source, std::byte* target, size_t element_size, std::span<CopyAxis> axes) {
  if (const auto words = static_cast<int64_t>(element_size / sizeof(uint64_t)); words > 1) {
    std::vector<CopyAxis> in_words;
    for (const CopyAxis& axis : axes)
      in_words.push_back({axis.count, axis.source_step * words, axis.target_step * words});
    in_words.push_back({words, 1, 1});
    return strided_copy(source, target, sizeof(uint64_t), in_words);
  }
  axes = merge(axes);
  if (axes.size() > 2) {
    // The innermost plane should have the axis along which the source is dense, but must not be tiny.
    const auto move_inward = [&](auto axis) {
      if (axis < axes.end() - 2) std::rotate(axis, axis + 1, axes.end() - 1);
    };
    move_inward(std::ranges::find(axes, 1, &CopyAxis::source_step));
    if (axes.back().count * axes[axes.size() - 2].count < 32)
      move_inward(std::ranges::max_element(axes, {}, &CopyAxis::count));
  }
  switch (element_size) {
    case 1: return copy_as<uint8_t>(source, target, axes);
    case 2: return copy_as<uint16_t>(source, target, axes);
    case 4: return copy_as<uint32_t>(source, target, axes);
    default: return copy_as<uint64_t>(source, target, axes);
  }
}

}  // namespace tosakit
