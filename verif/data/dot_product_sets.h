#pragma once

#include "graph/graph.h"

namespace tosakit::verif {

inline constexpr int kDotProductSets = 6;
// The statistics of a data set need this many results.
inline constexpr int64_t kMinDotProducts = 1000;

// An input of a float dot-product operator, as `dot_product_info` in a desc.json describes it.
struct DotProductInput {
  Op op;
  int position;  // Among the operator's inputs.
  int set;
  int64_t kernel_size;
  DType output_type;
  Shape kernel;  // The window of a convolution or pool.
  int64_t axis = 0;
};

// The specification's data set, from its Appendix A. Throws VerdictError if the description is inconsistent.
Tensor dot_product_values(const Tensor& like, const DotProductInput& input);

}  // namespace tosakit::verif
