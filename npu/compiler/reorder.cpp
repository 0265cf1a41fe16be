#include <algorithm>
#include <numeric>

#include "npu/compiler/allocate.h"
#include "npu/compiler/tune.h"

namespace tosakit::npu {
namespace {

using Order = std::vector<size_t>;

// Each layer comes just before the first that needs it. A layer waits only for earlier writers of a storage,
// since one part of a concatenation may be computed from another.
Order on_demand(const Program& program, std::span<const StorageUse> uses, bool newest_first) {
  Order order;
  std::vector<bool> is_done(program.layers.size());
  Order pending;
  const auto ask = [&](std::vector<size_t> storages, size_t reader) {
    const auto is_awaited = [&](size_t writer) { return writer < reader && !is_done[writer]; };
    std::erase_if(storages,
                  [&](size_t storage) { return std::ranges::none_of(uses[storage].writers, is_awaited); });
    std::ranges::sort(storages, {}, [&](size_t storage) { return uses[storage].writers.back(); });
    if (storages.empty()) return false;
    const std::vector<size_t>& writers = uses[newest_first ? storages.back() : storages.front()].writers;
    std::copy_if(writers.rbegin(), writers.rend(), std::back_inserter(pending), is_awaited);
    return true;
  };
  for (const size_t output : program.outputs) {
    for (ask({output}, program.layers.size()); !pending.empty();) {
      const size_t layer = pending.back();
      std::vector<size_t> inputs;
      for (const View* input : program.layers[layer].inputs()) inputs.push_back(input->storage);
      if (ask(std::move(inputs), layer)) continue;
      if (!is_done[layer]) order.push_back(layer);
      is_done[layer] = true;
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
