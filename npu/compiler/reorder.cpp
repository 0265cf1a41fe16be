#include <algorithm>
#include <numeric>

#include "npu/compiler/allocate.h"
#include "npu/compiler/tune.h"

namespace tosakit::npu {
namespace {

using Order = std::vector<size_t>;

// Each layer comes just before the first that needs it.
Order on_demand(const Program& program, std::span<const StorageUse> uses, bool newest_first) {
  Order order;
  std::vector<bool> is_asked(uses.size());
  Order pending;
  const auto ask = [&](std::vector<size_t> storages) {
    std::erase_if(storages,
                  [&](size_t storage) { return is_asked[storage] || uses[storage].writers.empty(); });
    std::ranges::sort(storages, {}, [&](size_t storage) { return uses[storage].writers.back(); });
    if (storages.empty()) return false;
    const size_t next = newest_first ? storages.back() : storages.front();
    is_asked[next] = true;
    pending.insert(pending.end(), uses[next].writers.rbegin(), uses[next].writers.rend());
    return true;
  };
  for (const size_t output : program.outputs) {
    for (ask({output}); !pending.empty();) {
      std::vector<size_t> inputs;
      for (const View* input : program.layers[pending.back()].inputs()) inputs.push_back(input->storage);
      if (ask(std::move(inputs))) continue;
      order.push_back(pending.back());
      pending.pop_back();
    }
  }
  return order;
}

// With every map whole.
int64_t peak_of(const Program& program, const Order& order) {
  std::vector<Area> areas(program.storages.size());
  const auto use = [&](size_t storage, size_t step) {
    if (program.storages[storage].data) return;
    areas[storage].bytes = program.storages[storage].bytes();
    areas[storage].use(static_cast<int64_t>(step));
  };
  for (const size_t input : program.inputs) use(input, 0);
  for (size_t step = 0; step < order.size(); ++step) {
    const Layer& layer = program.layers[order[step]];
    for (const View* input : layer.inputs()) use(input->storage, step);
    use(layer.ofm.storage, step);
  }
  for (const size_t output : program.outputs) use(output, order.size());
  return peak_outside(areas, std::vector<bool>(order.size()));
}

}  // namespace

void reorder(Program& program, const Accelerator& accelerator) {
  const std::vector<StorageUse> uses = find_uses(program, accelerator);
  Order best(program.layers.size());
  std::iota(best.begin(), best.end(), 0);
  // The source's order keeps the layers of one operator together, so another has to be clearly better.
  int64_t least = peak_of(program, best) / 8 * 7;
  for (const bool newest_first : {true, false}) {
    Order order = on_demand(program, uses, newest_first);
    const int64_t peak = peak_of(program, order);
    if (peak >= least) continue;
    least = peak;
    best = std::move(order);
  }
  std::vector<Layer> layers = std::exchange(program.layers, {});
  for (const size_t index : best) program.layers.push_back(std::move(layers[index]));
}

}  // namespace tosakit::npu
