#include "npu/simulator/checks/pipeline.h"

#include <algorithm>

#include "core/shape.h"
#include "npu/isa/shram.h"
#include "npu/simulator/regions.h"

namespace tosakit::npu {
namespace {

struct Clash {
  std::string_view first_role;
  std::string_view second_role;
  std::string address;
};

std::optional<Clash> find_clash(std::span<const Footprint> first, std::span<const Footprint> second) {
  for (const Footprint& a : first) {
    for (const Footprint& b : second) {
      if (const auto address = a.shared_with(b))
        return Clash{a.role(), b.role(), describe_address(a.region(), *address)};
    }
  }
  return std::nullopt;
}

std::optional<Clash> find_race(const Accesses& first, const Accesses& second) {
  if (auto clash = find_clash(first.reads, second.writes)) return clash;
  if (auto clash = find_clash(first.writes, second.reads)) return clash;
  return find_clash(first.writes, second.writes);
}

// A job takes one IFM block into the accumulators of one OFM block. That needs a job for each part of the
// IFM's depth, and within it for each sub-kernel, row by row.
Extent jobs_per_block(const KernelOp& op, const Accelerator& accelerator) {
  return {divide_up(op.y.span, sub_kernel_span(op)), divide_up(op.x.span, sub_kernel_span(op)),
          op.sums_depth() ? divide_up(op.ifm_depth, ifm_block(op, accelerator).depth) : 1};
}

// Leaves one sub-kernel of the axis. What it does not reach becomes negative padding.
void narrow(KernelAxis& axis, int64_t index, int64_t most) {
  const int64_t skipped = index * most;
  const int64_t span = std::min(most, axis.span - skipped);
  axis.pad_before -= skipped;
  axis.pad_after -= axis.span - skipped - span;
  axis.span = span;
}

std::vector<Footprint> job_reads(KernelOp op, const Accelerator& accelerator, int64_t job) {
  const Extent jobs = jobs_per_block(op, accelerator);
  const Box output = op.block_box(job / jobs.volume());
  const int64_t depth = ifm_block(op, accelerator).depth;
  narrow(op.y, job / jobs.width % jobs.height, sub_kernel_span(op));
  narrow(op.x, job % jobs.width, sub_kernel_span(op));
  if (!op.sums_depth()) return input_reads(op, output);
  Box input = op.ifm_box(output);
  input.first.depth = job / jobs.area() % jobs.depth * depth;
  input.size.depth = std::min(depth, op.ifm_depth - input.first.depth);
  return {Footprint("IFM", op.ifm, input)};
}

// Whether each element of the OFM takes the place of the one input element that it is made from.
bool is_in_place(const KernelOp& op, FeatureMap input, const Extent& input_size) {
  input.type.is_signed = op.ofm.type.is_signed;
  input.zero_point = op.ofm.zero_point;
  return input == op.ofm && input_size == op.size && !op.sums_depth() && op.upscale == Upscale::none &&
         op.y == KernelAxis() && op.x == KernelAxis();
}

// Walks the blocks in the hardware's order. `written` is the whole OFM.
void check_block_order(const KernelOp& op, const Footprint& written) {
  const ByteRange span{written.runs().front().begin,
                       written.runs().back().end() - written.runs().front().begin};
  const Buffer marks = allocate_region(span.size);
  bool* const is_written = marks.data<bool>();
  for (int64_t block = 0; block < op.block_counts().volume(); ++block) {
    for (const Footprint& read : input_reads(op, op.block_box(block))) {
      if (read.region() != written.region()) continue;
      for (const ByteRange& run : read.runs()) {
        for (int64_t at = std::max(run.begin, span.begin); at < std::min(run.end(), span.end()); ++at) {
          if (!is_written[at - span.begin]) continue;
          hazard(Hazard::unsafe_overlap,
                 "block {} reads {} for its {} after an earlier block has overwritten it", block,
                 describe_address(read.region(), at), read.role());
        }
      }
    }
    const Footprint output("OFM", op.ofm, op.block_box(block));
    for (const ByteRange& run : output.runs())
      std::fill_n(is_written + run.begin - span.begin, run.size, true);
  }
}

}  // namespace

void Pipeline::wait(const Wait& wait) {
  std::deque<Running>& running = wait.for_dma ? dmas_ : kernels_;
  while (running.size() > wait.remaining) running.pop_front();
}

void Pipeline::check_own_overlap(const Step& step, const Accesses& accesses) {
  const Footprint& output = accesses.writes[0];
  const auto report = [](const Clash& clash) {
    hazard(Hazard::unsafe_overlap, "its {} and its {} share {}", clash.first_role, clash.second_role,
           clash.address);
  };
  if (const auto* dma = std::get_if<DmaOp>(&step.operation)) {
    const auto clash = find_clash(accesses.reads, accesses.writes);
    if (clash && dma->source != dma->target) report(*clash);
    return;
  }
  const auto& op = std::get<KernelOp>(step.operation);
  if (output.size() != op.size.volume() * op.ofm.type.size)
    hazard(Hazard::unsafe_overlap, "the OFM's strides and tiles put several elements in the same bytes");
  if (const auto clash = find_clash(parameter_reads(op), {&output, 1})) report(*clash);

  const bool ifm_is_safe = !output.shared_with(accesses.reads[0]) || is_in_place(op, op.ifm, op.ifm_size());
  const bool ifm2_is_safe =
      !op.reads_ifm2() || !output.shared_with(accesses.reads[1]) || is_in_place(op, op.ifm2, op.ifm2_size());
  if (ifm_is_safe && ifm2_is_safe) return;
  check_block_order(op, output);
  notes_.add(Unsettled::partial_overlap, step);
}

// The first job may start while the producer's last BLOCKDEP blocks are unwritten, the second while one
// fewer are, and so on.
void Pipeline::check_blockdep(const KernelOp& op, const Accesses& accesses, const Running& producer) const {
  if (op.blockdep == 0) return;
  if (find_clash(accesses.writes, {&producer.accesses.reads.back(), 1})) {
    hazard(Hazard::table_overwritten,
           "BLOCKDEP {} lets its buffers overwrite the table while {} still uses it", op.blockdep,
           describe(*producer.step));
  }
  if (!find_clash(accesses.reads, {&producer.accesses.writes.front(), 1})) return;

  const auto& before = std::get<KernelOp>(producer.step->operation);
  const int64_t blocks = before.block_counts().volume();
  const int64_t jobs = op.block_counts().volume() * jobs_per_block(op, accelerator_).volume();
  for (int64_t job = 0; job < std::min<int64_t>(op.blockdep, jobs); ++job) {
    std::vector<Footprint> reads = job_reads(op, accelerator_, job);
    for (Footprint& read : parameter_reads(op)) reads.push_back(std::move(read));
    for (int64_t block = std::max<int64_t>(blocks - (op.blockdep - job), 0); block < blocks; ++block) {
      const Footprint pending("OFM", before.ofm, before.block_box(block));
      if (const auto clash = find_clash(reads, {&pending, 1})) {
        hazard(Hazard::blockdep,
               "BLOCKDEP {} lets job {} read {} for its {} before block {} of {} of {} writes it",
               op.blockdep, job + 1, clash->address, clash->first_role, block + 1, blocks,
               describe(*producer.step));
      }
    }
  }
}

void Pipeline::start(const Step& step, Accesses accesses) {
  check_own_overlap(step, accesses);
  const auto* op = std::get_if<KernelOp>(&step.operation);
  for (const Running& other : op != nullptr ? dmas_ : kernels_) {
    if (const auto clash = find_race(accesses, other.accesses)) {
      hazard(op != nullptr ? Hazard::missing_dma_wait : Hazard::missing_kernel_wait,
             "its {} shares {} with the {} of {}, which may still be running", clash->first_role,
             clash->address, clash->second_role, describe(*other.step));
    }
  }
  if (op != nullptr && !kernels_.empty()) check_blockdep(*op, accesses, kernels_.back());
  (op != nullptr ? kernels_ : dmas_).push_back({&step, std::move(accesses)});
  wait({.for_dma = op == nullptr,
        .remaining = op != nullptr ? kKernelsInFlight : accelerator_.dmas_in_flight()});
}

}  // namespace tosakit::npu
