#include "core/strided_copy.h"

#include <algorithm>
#include <bit>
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

// Vectors of 16 bytes, which every target has.
template <class T>
struct VectorOf {
  using Type [[gnu::vector_size(16)]] = T;
};
template <class T>
using Vector = typename VectorOf<T>::Type;
template <class T>
constexpr int64_t kLanes = 16 / sizeof(T);

template <class T>
Vector<T> load(const T* source) {
  Vector<T> value;
  std::memcpy(&value, source, sizeof(value));
  return value;
}

template <class T>
void store(Vector<T> value, T* target) {
  std::memcpy(target, &value, sizeof(value));
}

// Calls `visit` with the start of each of the pieces that cover `count` elements. The last may overlap.
template <class Visit>
[[gnu::always_inline]] inline void cover(int64_t count, int64_t piece, const Visit& visit) {
  for (int64_t first = 0; first < count; first += piece) visit(std::min(first, count - piece));
}

// For a short line, calling memcpy costs more than the copy.
[[gnu::always_inline]] inline void copy_bytes(const void* source, void* target, int64_t size) {
  const auto in_pieces = [&](int64_t piece) __attribute__((always_inline)) {
    cover(
        size, piece, [&](int64_t first) __attribute__((always_inline)) {
          std::memcpy(static_cast<char*>(target) + first, static_cast<const char*>(source) + first, piece);
        });
  };
  if (size > 128) {
    std::memcpy(target, source, size);
  } else if (size >= 16) {
    size >= 32 ? in_pieces(32) : in_pieces(16);
  } else {
    size >= 4 ? in_pieces(4) : in_pieces(1);
  }
}

template <class T>
Vector<T> reversed(Vector<T> value) {
  if constexpr (sizeof(T) == 8) {
    return __builtin_shufflevector(value, value, 1, 0);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_shufflevector(value, value, 3, 2, 1, 0);
  } else {  // SSE2 cannot shuffle narrower lanes at will.
    using Pair = std::conditional_t<sizeof(T) == 2, uint32_t, uint16_t>;
    const Vector<Pair> pairs = reversed<Pair>(std::bit_cast<Vector<Pair>>(value));
    return std::bit_cast<Vector<T>>(pairs << 8 * sizeof(T) | pairs >> 8 * sizeof(T));
  }
}

template <class T>
[[gnu::always_inline]] inline void copy_line(const T* source, T* target, CopyAxis line) {
  const bool fills_vectors = line.target_step == 1 && line.count >= kLanes<T>;
  if (line.target_step == 1 && line.source_step == 1) {
    copy_bytes(source, target, line.count * sizeof(T));
  } else if (fills_vectors && line.source_step == 0) {
    const Vector<T> value = Vector<T>{} + *source;
    cover(line.count, kLanes<T>, [&](int64_t first) { store(value, target + first); });
  } else if (fills_vectors && line.source_step == -1) {
    cover(line.count, kLanes<T>,
          [&](int64_t first) { store(reversed<T>(load(source - first - (kLanes<T> - 1))), target + first); });
  } else {
    for (int64_t i = 0; i < line.count; ++i) target[i * line.target_step] = source[i * line.source_step];
  }
}

// Takes turns between the lanes of two vectors, from `kFirst` on.
template <class T, size_t kFirst, size_t... kLane>
Vector<T> zip(Vector<T> a, Vector<T> b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

// A square of as many vectors as each has lanes. Zipping the halves often enough transposes it.
template <class T>
void transpose_square(const T* source, int64_t source_step, T* target, int64_t target_step) {
  constexpr int64_t kSide = kLanes<T>;
  constexpr int kStages = std::countr_zero(size_t{kSide});
  constexpr auto kEachLane = std::make_index_sequence<kSide>();
  Vector<T> stages[kStages + 1][kSide];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kSide; ++i) stages[0][i] = load(source + i * source_step);
#pragma GCC unroll 4
  for (int stage = 0; stage < kStages; ++stage) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSide / 2; ++i) {
      stages[stage + 1][2 * i] = zip<T, 0>(stages[stage][i], stages[stage][i + kSide / 2], kEachLane);
      stages[stage + 1][2 * i + 1] =
          zip<T, kSide / 2>(stages[stage][i], stages[stage][i + kSide / 2], kEachLane);
    }
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kSide; ++i) store(stages[kStages][i], target + i * target_step);
}

// The source is dense along `rows`, and the target along `line`. Both are at least a vector long.
template <class T>
void transpose_plane(const T* source, T* target, CopyAxis rows, CopyAxis line) {
  // Each band of the source is read from the cache, and leaves whole cache lines in the target.
  const int64_t band = std::min<int64_t>(line.count, 64);
  cover(line.count, band, [&](int64_t first) {
    cover(rows.count, kLanes<T>, [&](int64_t top) {
      const T* from = source + top + first * line.source_step;
      T* to = target + top * rows.target_step + first;
      for (int64_t left = band; left > 0; left -= kLanes<T>) {
        const int64_t overlap = std::max<int64_t>(kLanes<T> - left, 0);
        if (overlap > 0) [[unlikely]] {
          from -= overlap * line.source_step;
          to -= overlap;
        }
        transpose_square(from, line.source_step, to, rows.target_step);
        from += kLanes<T> * line.source_step;
        to += kLanes<T>;
      }
    });
  });
}

template <class T>
void copy_plane(const T* source, T* target, CopyAxis rows, CopyAxis line) {
  if (std::min(rows.count, line.count) >= kLanes<T>) {
    if (rows.target_step == 1 && line.source_step == 1) std::swap(rows, line);
    if (rows.source_step == 1 && line.target_step == 1 && line.source_step != 0)
      return transpose_plane(source, target, rows, line);
  }
  constexpr int64_t kSide = 32;
  constexpr int64_t kShortLine = 4;  // Too short to be worth a loop of its own.
  if (line.count <= kShortLine && line.count < kLanes<T> && rows.count > kShortLine) std::swap(rows, line);
  // Works in squares, so that each cache line is used fully on both sides.
  const int64_t width = std::abs(line.source_step) > 1 || line.target_step > 1
                            ? kSide * kSide / std::min(kSide, rows.count)
                            : line.count;
  for (int64_t top = 0; top < rows.count; top += kSide) {
    for (int64_t left = 0; left < line.count; left += width) {
      const CopyAxis part{std::min(width, line.count - left), line.source_step, line.target_step};
      for (int64_t row = top; row < std::min(top + kSide, rows.count); ++row) {
        copy_line(source + row * rows.source_step + left * line.source_step,
                  target + row * rows.target_step + left * line.target_step, part);
      }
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

void gather_lines(const std::byte* source, std::span<const int64_t> lines, size_t line_size,
                  std::byte* target) {
  const auto gather = [&](auto size) {
    for (const int64_t line : lines) {
      copy_bytes(source + line * size, target, static_cast<int64_t>(size));
      target += size;
    }
  };
  // Single elements are common, and with a size that is known here each is one instruction.
  if (line_size == 1) return gather(std::integral_constant<size_t, 1>());
  line_size == 4 ? gather(std::integral_constant<size_t, 4>()) : gather(line_size);
}

}  // namespace tosakit
