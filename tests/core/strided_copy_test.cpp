#include "core/strided_copy.h"

#include <algorithm>
#include <numeric>

#include "support/one_operator.h"

namespace tosakit::test {
namespace {

TEST_CASE("any permutation, with any axes reversed, of elements of any size") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 400; ++trial) {
    Shape shape(1 + trial % 4);
    for (int64_t& size : shape) size = 1 + static_cast<int64_t>(random() % (shape.size() <= 2 ? 70 : 9));
    const DType type = std::array{DType::int8, DType::int16, DType::int32, DType::int48}[trial / 4 % 4];
    const Tensor source = random_tensor(random, type, shape);
    std::vector<size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);

    Shape permuted;
    Shape steps;
    int64_t start = 0;
    for (const size_t axis : order) {
      permuted.push_back(shape[axis]);
      steps.push_back(dense_strides(shape)[axis] * (random() % 4 == 0 ? -1 : 1));
      if (steps.back() < 0) start -= (shape[axis] - 1) * steps.back();
    }
    std::vector<CopyAxis> axes;
    for (size_t i = 0; i < order.size(); ++i)
      axes.push_back({permuted[i], steps[i], dense_strides(permuted)[i]});
    Tensor target = Tensor::zeros(type, permuted);
    strided_copy(source.data() + start * element_size(type), target.mutable_data(), element_size(type), axes);

    int wrong = 0;
    for (int64_t offset = 0; offset < target.size(); ++offset) {
      const Shape index = index_at(permuted, offset);
      wrong += target.integer_at(offset) !=
               source.integer_at(std::inner_product(index.begin(), index.end(), steps.begin(), start));
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace tosakit::test
