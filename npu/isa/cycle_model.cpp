#include "npu/isa/cycle_model.h"

#include <algorithm>
#include <cmath>

namespace tosakit::npu {
namespace {

// When each operation of one kind ends. They end in order.
class Queue {
 public:
  void add(double end) { ends_.push_back(end); }
  // When at most `remaining` are left.
  [[nodiscard]] double down_to(size_t remaining) const {
    return ends_.size() > remaining ? ends_[ends_.size() - remaining - 1] : 0;
  }

 private:
  std::vector<double> ends_;
};

class Timeline {
 public:
  Timeline(const Accelerator& accelerator, const SystemConfig& system)
      : accelerator_(accelerator), system_(system) {}

  StepTiming add(const Wait& wait) {
    const double start = now_;
    now_ = std::max(now_, (wait.for_dma ? dmas_ : kernels_).down_to(wait.remaining));
    return timing(start, now_, {});
  }

  StepTiming add(const DmaOp& op) {
    now_ = std::max(now_, dmas_.down_to(accelerator_.dmas_in_flight() - 1));
    const int64_t bytes = op.length * op.runs();
    std::array<Traffic, 2> traffic{};
    const auto cross = [&](int region) -> Traffic& {
      const size_t port = system_.port_of(region);
      traffic[port].cycles += bytes / system_.ports[port].bytes_per_cycle;
      return traffic[port];
    };
    cross(op.source.region).read = bytes;
    if (op.target.region != kShram) cross(op.target.region).written = bytes;
    const double first_byte = now_ + system_.ports[system_.port_of(op.source.region)].read_latency;
    const double end = std::max(use_ports(traffic, std::max(first_byte, dmas_.down_to(0))), dmas_.down_to(0));
    dmas_.add(end);
    return timing(now_, end, traffic);
  }

  StepTiming add(const KernelOp& op) {
    now_ = std::max(now_, kernels_.down_to(kKernelsInFlight - 1));
    const KernelCost cost = estimate_kernel(op, accelerator_, system_);
    // While the last operation drains, this one can fetch. A convolution can start on its sums as well, but
    // the others have little to do without the output unit. The more jobs may start early, the more is
    // hidden.
    const double previous_end = kernels_.down_to(0);
    const double overlap = op.has_weights() ? drain_ + cost.fill : std::min(drain_, cost.fill);
    const double hidden = overlap * op.blockdep / field::blockdep.mask();
    const double start = std::max(now_, previous_end - hidden);
    const double end = std::max(
        {start + cost.fill + cost.steady + cost.drain, previous_end, use_ports(cost.traffic, start)});
    drain_ = cost.drain;
    kernels_.add(end);
    StepTiming result = timing(start, end, cost.traffic);
    result.macs = op.macs();
    return result;
  }

  [[nodiscard]] int64_t end() const { return end_; }

 private:
  // A port serves its transfers in turn. Returns when the last of these is done.
  double use_ports(const std::array<Traffic, 2>& traffic, double start) {
    double end = start;
    for (size_t port = 0; port < traffic.size(); ++port) {
      if (traffic[port].cycles == 0) continue;
      port_free_[port] = std::max(port_free_[port], start) + traffic[port].cycles;
      end = std::max(end, port_free_[port]);
    }
    return end;
  }

  StepTiming timing(double start, double end, const std::array<Traffic, 2>& traffic) {
    const int64_t before = end_;
    end_ = std::max<int64_t>(end_, std::llround(end));
    return {
        .start = std::llround(start), .end = std::llround(end), .cycles = end_ - before, .traffic = traffic};
  }

  const Accelerator& accelerator_;
  const SystemConfig& system_;
  double now_ = 0;  // When the stream reaches its next command.
  Queue kernels_;
  Queue dmas_;
  double drain_ = 0;  // Of the last kernel operation.
  std::array<double, 2> port_free_{};
  int64_t end_ = 0;
};

}  // namespace

CycleEstimate estimate_cycles(std::span<const Step> steps, const Accelerator& accelerator,
                              const SystemConfig& system) {
  Timeline timeline(accelerator, system);
  CycleEstimate estimate;
  estimate.steps.reserve(steps.size());
  for (const Step& step : steps)
    estimate.steps.push_back(std::visit([&](const auto& op) { return timeline.add(op); }, step.operation));
  estimate.cycles = timeline.end();
  return estimate;
}

}  // namespace tosakit::npu
