#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/verdict.h"
#include "npu/isa/stream.h"

namespace tosakit::npu {

// What arithmetic alone would pass, and hardware would not.
enum class Hazard : uint8_t {
  outside_region,
  unwritten_read,
  constant_write,
  missing_dma_wait,
  missing_kernel_wait,
  blockdep,
  unsafe_overlap,
  block_layout,
  table_overwritten,
  misaligned,
  accumulator_overflow,
  beyond_limits,
  arena_overlap,
};

// Throws an unpredictable verdict, such as "hazard misaligned: ...".
[[noreturn]] void throw_hazard(Hazard kind, std::string_view detail);

template <class... Args>
[[noreturn]] void hazard(Hazard kind, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_hazard(kind, vtext(pattern_text(pattern), fmt::make_format_args(arguments...)));
}

// Runs `work`, and names the step in any verdict that it throws.
void at_step(const Step& step, FunctionRef<void()> work);

// Behaviour that no public source settles.
enum class Unsettled : uint8_t {
  unset_register,
  int32_overflow,
  shift_amount,
  scaled_max_pool,
  scaled_int32_sum,
  two_core_sum,
  int32_operation,
  multiplier_to_int32,
  unused_scale,
  truncation,
  strided_dma,
  nhwc_tiles,
  int32_scalar,
  wide_table,
  brick_stride,
  brick_padding,
  partial_overlap,
  unequal_zero_points,
  granule,
};

// The first use of each unsettled behaviour.
class Notes {
 public:
  void add(Unsettled kind, const Step& step, std::string_view detail = {});

  [[nodiscard]] bool has(Unsettled kind) const { return lines_.contains(kind); }
  [[nodiscard]] size_t size() const { return lines_.size(); }
  // Each names the command, the behaviour and what the simulator did.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  std::map<Unsettled, std::string> lines_;
};

}  // namespace tosakit::npu
