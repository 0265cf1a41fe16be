#include "driver/difference.h"

#include <cmath>
#include <cstring>

namespace tosakit {

Difference compare(const ModelTensor& tensor, const Tensor& a, const Tensor& b, double tolerance) {
  Difference found{.total = a.size()};
  if (std::memcmp(a.data(), b.data(), a.byte_size()) == 0) return found;
  double allowed = 0;
  for (int64_t i = 0; is_float(tensor.type) && i < a.size(); ++i) {
    if (std::isfinite(a.real_at(i))) allowed = std::max(allowed, tolerance * std::abs(a.real_at(i)));
  }
  for (int64_t i = 0; i < a.size(); ++i) {
    const double first = tensor.number_at(a, i);
    const double second = tensor.number_at(b, i);
    if (first == second || (std::isnan(first) && std::isnan(second))) continue;
    const double distance = std::isnan(first - second) ? HUGE_VAL : std::abs(first - second);
    if (distance <= allowed) continue;
    if (found.count++ == 0) {
      found.first_index = index_at(tensor.shape, i);
      found.first_a = first;
      found.first_b = second;
    }
    found.largest = std::max(found.largest, distance);
    found.mean += distance;
  }
  if (found.count > 0) found.mean /= static_cast<double>(found.count);
  return found;
}

}  // namespace tosakit
