#include "npu/isa/weight_order.h"

#include <algorithm>
#include <span>

#include "core/shape.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kNoTap = -1;

}  // namespace

// Output channels, input channels and taps that are ordered among themselves.
struct WeightOrder::Tile {
  int64_t first_output;
  int64_t end_output;
  int64_t first_input;
  int64_t end_input;
  std::span<const int64_t> taps;
};

WeightOrder::WeightOrder(const KernelOp& op, const Accelerator& accelerator, int core)
    : op_(op),
      core_(core),
      part_kernel_(op.part_kernel && op.sums_depth()),
      outputs_(op.core_depth(core)),
      output_block_(divide_up<int64_t>(op.block.depth, op.cores)),
      output_group_(accelerator.micro_block.depth),
      inputs_(op.sums_depth() ? op.ifm_depth : 1),
      input_block_(!op.sums_depth()                        ? 1
                   : part_kernel_ || op.ifm.type.size != 1 ? 16
                                                           : 32),
      input_group_(op.sums_depth() ? 8 : 1) {}

// The taps of each sub-kernel, padded to what the MACs take at once.
std::vector<std::vector<int64_t>> WeightOrder::sub_kernels() const {
  const int64_t height = sub_kernel_span(op_) / op_.y.dilation;
  const int64_t width = sub_kernel_span(op_) / op_.x.dilation;
  const size_t multiple = !op_.sums_depth() ? 4 : !part_kernel_ ? 1 : op_.ifm.type.size == 1 ? 4 : 2;
  std::vector<std::vector<int64_t>> all;
  for (int64_t top = 0; top < op_.y.taps(); top += height) {
    for (int64_t left = 0; left < op_.x.taps(); left += width) {
      std::vector<int64_t>& taps = all.emplace_back();
      for (int64_t y = top; y < std::min(top + height, op_.y.taps()); ++y) {
        for (int64_t x = left; x < std::min(left + width, op_.x.taps()); ++x)
          taps.push_back(y * op_.x.taps() + x);
      }
      taps.resize(round_up(taps.size(), multiple), kNoTap);
    }
  }
  return all;
}

int64_t WeightOrder::size() const {
  int64_t taps = 0;
  for (const std::vector<int64_t>& sub_kernel : sub_kernels()) taps += std::ssize(sub_kernel);
  const int64_t outputs = outputs_ / output_block_ * round_up(output_block_, output_group_) +
                          round_up(outputs_ % output_block_, output_group_);
  return outputs * taps * round_up(inputs_, part_kernel_ ? input_group_ : input_block_);
}

void WeightOrder::visit_tile(const Tile& tile, int64_t& position, FunctionRef<void(const Run&)> visit) const {
  for (int64_t group = tile.first_output; group < tile.end_output; group += output_group_) {
    const int64_t outputs = std::min(output_group_, tile.end_output - group);
    for (const int64_t tap : tile.taps) {
      for (int64_t input = tile.first_input; input < tile.end_input; input += input_group_) {
        const int64_t count = tap == kNoTap ? 0 : std::min(input_group_, inputs_ - input);
        for (int64_t i = 0; count > 0 && i < outputs; ++i)
          visit({position + i * input_group_, (group + i) * op_.cores + core_, tap, input, count});
        position += output_group_ * input_group_;
      }
    }
  }
}

void WeightOrder::for_each(FunctionRef<void(const Run&)> visit) const {
  const std::vector<std::vector<int64_t>> all_taps = sub_kernels();
  // Part-kernel order finishes a group of inputs before the next; depth-first takes a whole block at each
  // tap.
  const int64_t inputs_at_once = part_kernel_ ? input_group_ : input_block_;
  int64_t position = 0;
  for (int64_t output = 0; output < outputs_; output += output_block_) {
    const int64_t end_output = std::min(output + output_block_, outputs_);
    for (int64_t block = 0; block < inputs_; block += input_block_) {
      for (const std::vector<int64_t>& taps : all_taps) {
        for (int64_t input = block; input < std::min(block + input_block_, inputs_); input += inputs_at_once)
          visit_tile({output, end_output, input, input + inputs_at_once, taps}, position, visit);
      }
    }
  }
}

}  // namespace tosakit::npu
