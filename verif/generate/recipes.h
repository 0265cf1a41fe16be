#pragma once

#include "core/window.h"
#include "verif/generate/draft.h"

namespace tosakit::verif {

// How to draw a legal instance of the operators that share a shape rule. An operator is matched by the check
// in its declaration, so one that is added with an existing check needs no recipe of its own.
struct Recipe {
  void (*check)(Checker&);
  void (*draw)(Draft&);  // Null if the declaration says all.
  // Applies the rule's formula and checks nothing, so that a faulty draft has no second fault.
  Shape (*output_shape)(const Draft&);
  bool elementwise = false;
};

// Null if there is none.
const Recipe* find_recipe(const OpDecl& decl);

// The windows of a convolution or pool; none for other operators. `output` is not filled in.
std::vector<WindowAxis> windows_of(const Draft& draft);
// Sets the attributes, the weights' size and the input's size.
void set_window(Draft& draft, size_t axis, const WindowAxis& window);
// The distance from the first output's position to the last one's.
int64_t travel_of(const WindowAxis& window);

// One axis of a RESIZE.
struct ResizeAxis {
  int64_t input;
  int64_t numerator = 1;
  int64_t denominator = 1;
  int64_t offset = 0;
  int64_t border = 0;
};
void set_resize_axis(Draft& draft, size_t axis, const ResizeAxis& resize);

// Draws a RESCALE's multipliers, shifts and zero points to suit its attributes.
void draw_scales(Draft& draft);
void set_clamp_bounds(Draft& draft, double min, double max);

}  // namespace tosakit::verif
