#include "npu/compiler/cascades.h"

#include <algorithm>
#include <cmath>

namespace tosakit::npu {
namespace {

// Whether only the next layer reads this one's output, from the top down.
bool feeds_next(const Program& program, std::span<const StorageUse> uses, size_t index) {
  const Layer& writer = program.layers[index];
  const Layer& reader = program.layers[index + 1];
  const StorageUse& use = uses[writer.ofm.storage];
  if (!use.image || use.writers.size() != 1 || use.readers != std::vector{index + 1}) return false;
  const View& read = reader.ifm.storage == writer.ofm.storage ? reader.ifm : *reader.ifm2;
  return read.offset == 0 && read.shape[0] > 1 && writer.op.size == *use.image;
}

// Every cascade that ends with this layer.
std::vector<Cascade> cascades_to(const Program& program, std::span<const StorageUse> uses,
                                 const MemoryProfile& memory, size_t last) {
  constexpr size_t kLongest = 32;
  const int64_t height = program.layers[last].op.size.height;
  std::vector<Cascade> all{{last, {height}, memory.live[last] - memory.saved[last]}};
  for (int64_t stripe = 1; stripe < height; stripe *= 2) {
    Cascade cascade{last, {stripe}, memory.live[last]};
    while (cascade.first > 0 && cascade.stripes.size() < kLongest &&
           feeds_next(program, uses, cascade.first - 1)) {
      const Layer& reader = program.layers[cascade.first];
      const size_t link = program.layers[--cascade.first].ofm.storage;
      const Extent& image = *uses[link].image;
      const StorageLayout rolling{Layout::nhcwb16, image, rolling_rows(reader, cascade.stripes[0], image)};
      cascade.bytes +=
          memory.dying[cascade.first] + rolling.bytes(program.storages[link]) - memory.storage_bytes[link];
      cascade.stripes.insert(cascade.stripes.begin(),
                             std::min(cascade.stripes[0] * reader.op.y.stride, image.height));
      all.push_back(cascade);
    }
  }
  return all;
}

}  // namespace

int64_t rolling_rows(const Layer& reader, int64_t stripe, const Extent& image) {
  return std::min((stripe - 1) * reader.op.y.stride + reader.op.y.span, image.height);
}

std::vector<Cascade> choose_cascades(const Program& program, std::span<const StorageUse> uses,
                                     const MemoryProfile& memory, int64_t target,
                                     FunctionRef<double(size_t, int64_t)> cycles) {
  // Entry i of each table is about the first i layers.
  const size_t count = program.layers.size();
  std::vector<std::vector<Cascade>> endings(count);
  Shape least_peak(count + 1, INT64_MAX);
  least_peak[0] = 0;
  for (size_t last = 0; last < count; ++last) {
    endings[last] = cascades_to(program, uses, memory, last);
    for (const Cascade& cascade : endings[last])
      least_peak[last + 1] =
          std::min(least_peak[last + 1], std::max(least_peak[cascade.first], cascade.bytes));
  }
  const int64_t limit = std::max(target, least_peak[count]);

  std::vector<double> least_cycles(count + 1, HUGE_VAL);
  std::vector<const Cascade*> best(count + 1);
  least_cycles[0] = 0;
  // Stripes cost commands, so they are tried only where a layer is too large to run alone.
  std::optional<size_t> too_large;
  for (size_t last = 0; last < count; ++last) {
    if (endings[last][0].bytes > limit) too_large = last;
    for (const Cascade& cascade : endings[last]) {
      if (cascade.bytes > limit || (cascade.first < last && (!too_large || *too_large < cascade.first)))
        continue;
      double total = least_cycles[cascade.first];
      for (size_t i = cascade.first; i <= last && total < least_cycles[last + 1]; ++i)
        total += cycles(i, cascade.stripes[i - cascade.first]);
      if (total >= least_cycles[last + 1]) continue;
      least_cycles[last + 1] = total;
      best[last + 1] = &cascade;
    }
  }
  std::vector<Cascade> chosen;
  for (size_t end = count; end > 0; end = chosen.back().first) chosen.push_back(*best[end]);
  std::ranges::reverse(chosen);
  return chosen;
}

}  // namespace tosakit::npu
