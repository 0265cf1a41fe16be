#include "npu/simulator/findings.h"

namespace tosakit::npu {
namespace {

std::string_view name_of(Hazard kind) {
  switch (kind) {
    case Hazard::outside_region: return "outside_region";
    case Hazard::unwritten_read: return "unwritten_read";
    case Hazard::constant_write: return "constant_write";
    case Hazard::missing_dma_wait: return "missing_dma_wait";
    case Hazard::missing_kernel_wait: return "missing_kernel_wait";
    case Hazard::blockdep: return "blockdep";
    case Hazard::unsafe_overlap: return "unsafe_overlap";
    case Hazard::block_layout: return "block_layout";
    case Hazard::table_overwritten: return "table_overwritten";
    case Hazard::misaligned: return "misaligned";
    case Hazard::accumulator_overflow: return "accumulator_overflow";
    case Hazard::beyond_limits: return "beyond_limits";
    case Hazard::arena_overlap: return "arena_overlap";
  }
  return {};
}

std::string_view explanation(Unsettled kind) {
  switch (kind) {
    case Unsettled::unset_register: return "a register that nothing set was taken to be 0";
    case Unsettled::int32_overflow: return "a result beyond 32 bits was saturated";
    case Unsettled::shift_amount: return "a shift amount outside 0..31 was cut to its low 5 bits";
    case Unsettled::scaled_max_pool: return "the global scale was applied to a maximum";
    case Unsettled::scaled_int32_sum: return "the multiplier was applied to a sum of 32-bit inputs";
    case Unsettled::two_core_sum: return "two cores summed an NHCWB16 input, where they may need NHWC";
    case Unsettled::int32_operation:
      return "a 32-bit form that the manual may not allow was computed plainly";
    case Unsettled::multiplier_to_int32: return "the multiplier was applied on the way to a 32-bit OFM";
    case Unsettled::unused_scale:
      return "a choice of scale that is not known for this operation was followed";
    case Unsettled::truncation: return "truncation was taken to round toward zero";
    case Unsettled::strided_dma: return "SKIP0 was taken to follow every row, and SKIP1 every plane as well";
    case Unsettled::nhwc_tiles: return "several tiles were used in NHWC as they are in NHCWB16";
    case Unsettled::int32_scalar: return "the 16-bit scalar was extended to 32 bits";
    case Unsettled::wide_table: return "a 16-bit table gave its 16-bit result to a 32-bit OFM";
    case Unsettled::brick_stride: return "an unusual STRIDE_X was ignored in NHCWB16";
    case Unsettled::brick_padding: return "the unused lanes of a last brick were taken to keep their bytes";
    case Unsettled::partial_overlap: return "each block was taken to read its input before it overwrote it";
    case Unsettled::unequal_zero_points:
      return "values were compared after their zero points were subtracted";
    case Unsettled::granule: return "buffers that fit SHRAM, but not in whole granules, were taken to work";
  }
  return {};
}

}  // namespace

void throw_hazard(Hazard kind, std::string_view detail) {
  throw VerdictError(
      {.status = Status::unpredictable, .detail = text("hazard {}: {}", name_of(kind), detail)});
}

void at_step(const Step& step, FunctionRef<void()> work) {
  const Verdict verdict = verdict_of(work);
  if (!verdict.ok()) about(describe(step), [&] { verdict.throw_unless_ok(); });
}

void Notes::add(Unsettled kind, const Step& step, std::string_view detail) {
  if (has(kind)) return;
  lines_[kind] = text("{}: not settled by public sources: {}{}{}", describe(step), explanation(kind),
                      detail.empty() ? "" : ": ", detail);
}

std::vector<std::string> Notes::lines() const {
  std::vector<std::string> all;
  all.reserve(lines_.size());
  for (const auto& [kind, line] : lines_) all.push_back(line);
  return all;
}

}  // namespace tosakit::npu
