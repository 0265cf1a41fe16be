#include "npu/compiler/view.h"

#include <algorithm>

namespace tosakit::npu {

bool View::is_dense() const {
  const Shape dense = dense_strides(shape);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

void View::slice(int64_t axis, int64_t first, int64_t count, int64_t step) {
  offset += first * strides[axis];
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
}

void View::permute(const Shape& order) {
  const View before = *this;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    shape[axis] = before.shape[order[axis]];
    strides[axis] = before.strides[order[axis]];
  }
}

void View::broadcast(const Shape& target) {
  strides.insert(strides.begin(), target.size() - shape.size(), 0);
  shape.insert(shape.begin(), target.size() - shape.size(), 1);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != target[axis]) strides[axis] = 0;
  }
  shape = target;
}

bool View::reshape(const Shape& target) {
  View runs = *this;
  merge_axes(std::array{&runs});
  Shape steps(target.size(), 1);
  for (size_t axis = target.size(); axis-- > 0;) {
    if (target[axis] == 1) continue;
    if (runs.shape.back() % target[axis] != 0) return false;
    steps[axis] = runs.strides.back();
    runs.strides.back() *= target[axis];
    runs.shape.back() /= target[axis];
    if (runs.shape.back() > 1) continue;
    runs.shape.pop_back();
    runs.strides.pop_back();
  }
  shape = target;
  strides = std::move(steps);
  return true;
}

void merge_axes(std::span<View* const> views, int64_t kept) {
  const Shape& shape = views[0]->shape;
  int64_t end = std::ssize(shape) - kept;
  for (int64_t axis = end - 1; axis >= 0; --axis) {
    const int64_t length = shape[axis];
    const bool joins = axis + 1 < end && std::ranges::all_of(views, [&](const View* view) {
                         return view->strides[axis] == view->strides[axis + 1] * shape[axis + 1];
                       });
    if (length > 1 && !joins) continue;
    for (View* view : views) {
      if (length > 1) view->shape[axis + 1] *= length;
      view->shape.erase(view->shape.begin() + axis);
      view->strides.erase(view->strides.begin() + axis);
    }
    --end;
  }
}

std::optional<View> relocated(View view, View place) {
  merge_axes(std::array{&place});
  const Shape dense = dense_strides(place.shape);
  Shape lowest = index_at(place.shape, view.offset);
  Shape highest = lowest;
  view.storage = place.storage;
  view.offset = place.offset;
  for (int64_t axis = 0; axis < place.rank(); ++axis) view.offset += lowest[axis] * place.strides[axis];
  for (int64_t axis = 0; axis < view.rank(); ++axis) {
    int64_t& stride = view.strides[axis];
    if (view.shape[axis] == 1 || stride == 0) continue;
    // Each axis of the view must move along one axis of the place, without carrying into another.
    const auto along =
        std::ranges::find_if(dense, [&](int64_t unit) { return stride % unit == 0; }) - dense.begin();
    const int64_t step = stride / dense[along];
    (step > 0 ? highest : lowest)[along] += step * (view.shape[axis] - 1);
    if (lowest[along] < 0 || highest[along] >= place.shape[along]) return {};
    stride = step * place.strides[along];
  }
  return view;
}

}  // namespace tosakit::npu
