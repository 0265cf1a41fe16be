// A DMA holds up the stream until the one before it is done, and takes the port from layers that read flash.
// So a rough clock says which copies can start before each job at no cost to it.
#include <algorithm>

#include "npu/compiler/buffering.h"

namespace tosakit::npu {
namespace {

class TransferPlanner {
 public:
  TransferPlanner(Schedule& schedule, const CostModel& costs)
      : schedule_(schedule), costs_(costs), flash_(costs.hardware().memory_of(kConstantRegion)) {
    schedule.jobs.clear();
    schedule.buffers.clear();
    for (size_t step = 0; const Cascade& cascade : schedule.cascades) {
      const size_t first_load = loads_.size();
      const size_t first_step = step;
      for (; step < schedule.steps.size() && schedule.steps[step].layer <= cascade.last(); ++step)
        add_jobs(step, cascade, first_load);
      make_buffers(first_load, step - first_step > 1);
    }
    first_jobs_.push_back(std::ssize(schedule.jobs));
  }

  void run(std::vector<Tenancy> taken, int64_t capacity) {
    if (loads_.empty()) return;
    for (Tenancy& part : taken) {
      part.first = first_jobs_[part.first];
      part.last = first_jobs_[part.last + 1] - 1;
    }
    FreeSpace space(std::move(taken), capacity);
    for (int64_t job = 0; job < std::ssize(work_); ++job) {
      const Work& work = work_[job];
      while (next_ < loads_.size() && loads_[next_].job <= job) start_needed(space, job);
      const Load* load = work.load ? &loads_[*work.load] : nullptr;
      const double start = std::max({ended(job - 1), load != nullptr ? load->ready : 0, stream_});
      while (next_ < loads_.size() && start_early(space, job, start)) {
      }
      if (load != nullptr) schedule_.jobs[job].buffer = address_of(*load);
      if (work.flash_cycles > 0) port_free_ = std::max(port_free_, start) + work.flash_cycles;
      ends_.push_back(std::max(start + work.cycles, work.flash_cycles > 0 ? port_free_ : 0));
    }
  }

 private:
  struct Buffer {
    int64_t bytes = 0;
    int64_t last_job = 0;
    std::optional<int64_t> address;
  };

  struct Load {
    size_t layer;
    size_t slice;
    int64_t job;  // The first that needs it.
    int64_t bytes;
    size_t buffer = 0;
    int64_t offset = 0;
    int64_t copied = 0;
    double ready = 0;
  };

  struct Work {
    double cycles;
    double flash_cycles;
    bool has_table;
    std::optional<size_t> load;
  };

  void add_jobs(size_t step, const Cascade& cascade, size_t first_load) {
    const auto& [index, rows] = schedule_.steps[step];
    const Layer& layer = schedule_.program->layers[index];
    const LayerPlan& plan = schedule_.layers[index];
    first_jobs_.push_back(std::ssize(schedule_.jobs));
    for (size_t slice = 0; slice < plan.slices.size(); ++slice) {
      const double channels =
          static_cast<double>(plan.slices[slice].channels.count) / static_cast<double>(layer.op.size.depth);
      const double share =
          static_cast<double>(rows.count) / static_cast<double>(cascade.stripes[index - cascade.first]);
      Work& work =
          work_.emplace_back(Work{plan.choice.cycles * channels * share, plan.choice.flash_cycles * channels,
                                  layer.op.activation == Activation::table});
      if (plan.is_buffered) {
        size_t load = first_load;
        while (load < loads_.size() && (loads_[load].layer != index || loads_[load].slice != slice)) ++load;
        if (load == loads_.size())
          loads_.push_back({index, slice, std::ssize(schedule_.jobs), plan.slices[slice].size});
        work.load = load;
      }
      schedule_.jobs.push_back({step, slice});
    }
  }

  // The layers of a cascade share one buffer. The slices of a layer get buffers of one size, so that each
  // fits where an earlier one was.
  void make_buffers(size_t first_load, bool is_striped) {
    const std::span<Load> loads = std::span(loads_).subspan(first_load);
    if (loads.empty()) return;
    const int64_t largest = std::ranges::max(loads, {}, &Load::bytes).bytes;
    if (is_striped) buffers_.push_back({0, std::ssize(schedule_.jobs) - 1});
    for (Load& load : loads) {
      if (is_striped) {
        load.offset = std::exchange(buffers_.back().bytes, buffers_.back().bytes + load.bytes);
      } else {
        buffers_.push_back({largest, load.job});
      }
      load.buffer = buffers_.size() - 1;
    }
  }

  [[nodiscard]] double ended(int64_t job) const { return job < 0 ? 0 : ends_[job]; }

  [[nodiscard]] std::optional<int64_t> address_of(const Load& load) const {
    const std::optional<int64_t>& address = buffers_[load.buffer].address;
    return address && load.copied == load.bytes ? std::optional(*address + load.offset) : std::nullopt;
  }

  // When a DMA would start, if it came before this job.
  [[nodiscard]] double next_start(int64_t job) const {
    const size_t in_flight = costs_.hardware().accelerator->dmas_in_flight();
    return std::max({stream_, ended(job - 2),
                     dma_ends_.size() >= in_flight ? dma_ends_[dma_ends_.size() - in_flight] : 0});
  }

  bool place(FreeSpace& space, int64_t from) {
    Buffer& buffer = buffers_[loads_[next_].buffer];
    if (buffer.address) return true;
    buffer.address = space.take(buffer.bytes, from, buffer.last_job);
    if (buffer.address)
      schedule_.buffers.push_back(
          {{*buffer.address, buffer.bytes}, std::max<int64_t>(from, 0), buffer.last_job});
    return buffer.address.has_value();
  }

  void copy(int64_t job, int64_t bytes) {
    Load& load = loads_[next_];
    schedule_.jobs[job].transfers.push_back(
        {load.layer, load.slice, {load.copied, bytes}, *buffers_[load.buffer].address + load.offset});
    stream_ = next_start(job);
    load.ready = port_free_ =
        std::max(port_free_, stream_ + static_cast<double>(flash_.read_latency)) + costs_.copy_cycles(bytes);
    dma_ends_.push_back(load.ready);
    load.copied += bytes;
    if (load.copied == load.bytes) ++next_;
  }

  // Its place may be one that the job before still uses. With no place at all, it is read from flash.
  void start_needed(FreeSpace& space, int64_t job) {
    if (!place(space, job - 1)) {
      if (!place(space, job)) {
        ++next_;
        return;
      }
      stream_ = std::max(stream_, ended(job - 1));
    }
    copy(job, loads_[next_].bytes - loads_[next_].copied);
  }

  // Copies as much of the next load as delays no job.
  bool start_early(FreeSpace& space, int64_t job, double start) {
    constexpr int64_t kSmallestPart = 2048;
    if (next_start(job) > start) return false;
    const Load& load = loads_[next_];
    const double begin = std::max(port_free_, next_start(job) + static_cast<double>(flash_.read_latency));
    int64_t bytes = load.bytes - load.copied;
    // Putting it off gains nothing if no job can use the port sooner for that.
    for (int64_t later = job; later < load.job && start < begin + costs_.copy_cycles(bytes); ++later) {
      const Work& work = work_[later];
      const double deadline = work.has_table ? start : start + work.cycles - work.flash_cycles;
      start += work.cycles;
      if (work.flash_cycles == 0 && !work.has_table) continue;
      const auto allowed = static_cast<int64_t>((deadline - begin) * flash_.bytes_per_cycle);
      if (allowed >= bytes) continue;
      if (allowed < std::max(kSmallestPart, bytes / 32)) return false;
      bytes = allowed / kAreaAlignment * kAreaAlignment;
    }
    if (!place(space, job - 1)) return false;
    copy(job, bytes);
    return true;
  }

  Schedule& schedule_;
  const CostModel& costs_;
  const Memory& flash_;
  Shape first_jobs_;  // Of each step.
  std::vector<Work> work_;
  std::vector<Load> loads_;  // In the order in which they are needed.
  std::vector<Buffer> buffers_;
  size_t next_ = 0;

  std::vector<double> ends_;  // Of the jobs so far.
  std::vector<double> dma_ends_;
  double stream_ = 0;  // When the stream reaches its next command.
  double port_free_ = 0;
};

}  // namespace

void plan_transfers(Schedule& schedule, const CostModel& costs, const std::vector<Tenancy>& taken,
                    int64_t capacity) {
  TransferPlanner(schedule, costs).run(taken, capacity);
}

}  // namespace tosakit::npu
