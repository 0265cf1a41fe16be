#include "npu/simulator/convolution.h"

#include <algorithm>
#include <list>
#include <tuple>

#include "npu/simulator/dot_unit.h"

namespace tosakit::npu {
namespace {

std::string_view stream_of(const Machine& machine, const KernelOp& op, size_t core) {
  const ByteRange& bytes = op.weights.cores[core];
  return {reinterpret_cast<const char*>(machine.at(op.weights.region, bytes.begin)),
          static_cast<size_t>(bytes.size)};
}

// All that decides which weight of a stream goes where.
auto order_of(const KernelOp& op) {
  return std::tuple(op.function, op.size.depth, op.ifm_depth, op.ifm.type.size, op.block.depth, op.cores,
                    op.y.span, op.x.span, op.y.dilation, op.x.dilation, op.part_kernel, op.small_sub_kernels);
}

}  // namespace

class Convolutions::Filter {
 public:
  Filter(const Machine& machine, const KernelOp& op)
      : op_(op),
        streams_{std::string(stream_of(machine, op, 0)), std::string(stream_of(machine, op, 1))},
        weights_(read_weights(machine, op)) {}

  [[nodiscard]] bool matches(const Machine& machine, const KernelOp& op) const {
    return order_of(op) == order_of(op_) && stream_of(machine, op, 0) == streams_[0] &&
           stream_of(machine, op, 1) == streams_[1];
  }

  const DotUnit& unit_for(const Machine& machine, const KernelOp& op) {
    const auto found = std::ranges::find_if(units_, [&](const DotUnit& unit) { return unit.serves(op); });
    return found != units_.end() ? *found : units_.emplace_back(machine, op, weights_);
  }

 private:
  const KernelOp& op_;
  std::array<std::string, 2> streams_;
  Weights weights_;
  std::list<DotUnit> units_;
};

void Convolutions::run(const Machine& machine, const Step& step) {
  const auto& op = std::get<KernelOp>(step.operation);
  std::shared_ptr<Filter>& filter = by_step_[&step];
  if (!filter) {
    const size_t hash = std::hash<std::string_view>()(stream_of(machine, op, 0));
    for (auto [known, end] = by_hash_.equal_range(hash); known != end && !filter; ++known) {
      if (auto other = known->second.lock(); other && other->matches(machine, op)) filter = other;
    }
    if (!filter) by_hash_.emplace(hash, filter = std::make_shared<Filter>(machine, op));
  } else if (!filter->matches(machine, op)) {
    filter = std::make_shared<Filter>(machine, op);
  }
  filter->unit_for(machine, op).run(machine, step);
}

}  // namespace tosakit::npu
