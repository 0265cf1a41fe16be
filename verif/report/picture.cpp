#include <algorithm>

#include "core/text.h"
#include "verif/report/results.h"

namespace tosakit::verif {

Picture picture_of(const Shape& shape, const std::vector<bool>& wrong) {
  constexpr int64_t kMostColumns = 96;
  constexpr int64_t kMostRows = 48;
  if (wrong.empty()) return {};
  // Images run along the width with their channels side by side, so that a fault at a border looks like one.
  const size_t inner_axes = std::min<size_t>(shape.size(), shape.size() >= 4 ? 2 : 1);
  const std::span<const int64_t> outer = std::span(shape).first(shape.size() - inner_axes);
  const int64_t height = element_count(outer);
  const int64_t width = std::ssize(wrong) / height;
  const int64_t cell_height = divide_up(height, kMostRows);
  const int64_t cell_width = divide_up(width, kMostColumns);

  Picture picture{text("Shape {}: {} down, {} across. A cell is {} by {} elements.", to_string(shape),
                       to_string(outer), to_string(std::span(shape).last(inner_axes)), cell_height,
                       cell_width)};
  for (int64_t top = 0; top < height; top += cell_height) {
    std::string& cells = picture.rows.emplace_back();
    for (int64_t left = 0; left < width; left += cell_width) {
      const int64_t rows = std::min(cell_height, height - top);
      const int64_t columns = std::min(cell_width, width - left);
      int64_t count = 0;
      for (int64_t y = top; y < top + rows; ++y)
        count +=
            std::count(wrong.begin() + y * width + left, wrong.begin() + y * width + left + columns, true);
      cells += static_cast<char>('0' + divide_up(9 * count, rows * columns));
    }
  }
  return picture;
}

}  // namespace tosakit::verif
