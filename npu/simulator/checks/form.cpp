#include "npu/simulator/checks/form.h"

#include "npu/isa/scale_record.h"
#include "npu/isa/shram.h"

namespace tosakit::npu {
namespace {

constexpr int64_t kAlignment = 16;

void expect_aligned(std::string_view role, std::string_view what, int64_t value, int64_t multiple) {
  if (value % multiple != 0)
    hazard(Hazard::misaligned, "the {} {} {:#x} is not a multiple of {}", role, what, value, multiple);
}

void expect_limit(bool holds, std::string_view limit) {
  if (!holds) throw_hazard(Hazard::beyond_limits, limit);
}

class KernelChecker {
 public:
  KernelChecker(const Step& step, const Accelerator& accelerator, Notes& notes)
      : step_(step), op_(std::get<KernelOp>(step.operation)), accelerator_(accelerator), notes_(notes) {}

  void check() {
    check_types();
    if (!op_.is_elementwise()) check_kernel();
    check_map("IFM", op_.ifm, op_.ifm_size());
    if (op_.reads_ifm2()) check_map("IFM2", op_.ifm2, op_.ifm2_size());
    check_map("OFM", op_.ofm, op_.size);
    check_streams();
    check_block();
    check_shram();
    note_unsettled_arithmetic();
  }

 private:
  void note_if(bool applies, Unsettled kind) {
    if (applies) notes_.add(kind, step_);
  }

  void check_types() const {
    if (op_.accumulator == AccumulatorType::fp16) fail("16-bit float accumulators are not supported");
    if (op_.activation == Activation::table && op_.ofm.type.size != 4 &&
        op_.clip_type().size != op_.ofm.type.size)
      fail("a table between 8 and 16 bits is not supported");
    const bool is_curve = op_.activation == Activation::tanh || op_.activation == Activation::sigmoid;
    if (is_curve && op_.ofm.type.size != 2) fail("tanh and sigmoid are supported only with a 16-bit OFM");

    const bool wide = op_.ifm.type.size == 4;
    expect_limit(op_.cores <= accelerator_.cores, "PARALLEL_MODE asks for a second core, and there is one");
    expect_limit(!wide || op_.function >= Function::reduce_sum,
                 "only sums and elementwise operations take 32 bits");
    expect_limit(wide || op_.function < Function::clz, "CLZ, SHR and SHL take only 32 bits");
    expect_limit(!wide || (op_.ifm.zero_point == 0 && op_.ifm2.zero_point == 0),
                 "a 32-bit input must have zero point 0");
    expect_limit(!op_.is_binary() || op_.ifm2.type.size == op_.ifm.type.size, "IFM and IFM2 differ in size");
    expect_limit(!op_.is_elementwise() || op_.upscale == Upscale::none,
                 "elementwise operations cannot upscale");
    if (op_.function != Function::reduce_sum) return;
    expect_limit(op_.size.depth == 1, "REDUCE_SUM gives one channel");
    expect_limit(!wide || op_.ifm.layout == Layout::nhwc, "REDUCE_SUM needs a 32-bit input to be NHWC");
    expect_limit(!wide || op_.accumulator == AccumulatorType::int32,
                 "a 32-bit IFM needs 32-bit accumulators");
  }

  void check_kernel() const {
    const int64_t area = op_.y.span * op_.x.span;
    expect_limit(op_.y.stride <= 3 && op_.x.stride <= 3, "a stride is at most 3");
    expect_limit(op_.y.inputs(op_.size.height) > 0 && op_.x.inputs(op_.size.width) > 0,
                 "the padding leaves no input to read");
    if (op_.has_weights()) {
      expect_limit(op_.y.span <= 64 && area <= 4096,
                   "a convolution's kernel is at most 64 high and 4096 in area");
      return;
    }
    expect_limit(op_.y.dilation == 1 && op_.x.dilation == 1, "pooling has no dilation");
    expect_limit(op_.y.span <= 256 && area <= 65536,
                 "a pooling window is at most 256 high and 65536 in area");
    expect_limit(!op_.divides() || (op_.y.span <= 8 && op_.x.span <= 8), "a padded average is at most 8x8");
    for (const KernelAxis& axis : {op_.y, op_.x})
      expect_limit(std::max(axis.pad_before, axis.pad_after) < axis.span,
                   "a window lies wholly in the padding");
  }

  void check_map(std::string_view role, const FeatureMap& map, const Extent& size) {
    const bool bricks = map.layout == Layout::nhcwb16;
    const int64_t multiple = bricks ? kAlignment : map.type.size;
    const bool right = size.width > map.width0;
    const bool used[] = {true, right, size.height > map.height0, right && size.height > map.height1};
    for (size_t tile = 0; tile < map.base.size(); ++tile) {
      if (used[tile]) expect_aligned(role, "base", map.base[tile], multiple);
    }
    if (size.height > 1) expect_aligned(role, "STRIDE_Y", map.stride_y, multiple);
    if (!bricks && size.width > 1) expect_aligned(role, "STRIDE_X", map.stride_x, multiple);
    if (bricks && size.depth > kBrickDepth) expect_aligned(role, "STRIDE_C", map.stride_c, multiple);
    note_if(!bricks && (used[1] || used[2]), Unsettled::nhwc_tiles);
    note_if(bricks && size.width > 1 && map.stride_x != kBrickDepth * map.type.size, Unsettled::brick_stride);
  }

  void check_streams() const {
    for (int core = 0; core < op_.cores; ++core) {
      expect_aligned("weight", "base", op_.weights.cores[core].begin, kAlignment);
      expect_aligned("weight", "length", op_.weights.cores[core].size, kAlignment);
      expect_aligned("scale", "length", op_.scales.cores[core].size, kAlignment);
      if (op_.has_scale_records() &&
          op_.scales.cores[core].size < op_.core_depth(core) * ScaleRecord::kSize) {
        fail("a scale stream of {} bytes is too short for {} channels", op_.scales.cores[core].size,
             op_.core_depth(core));
      }
    }
  }

  void check_block() const {
    const Extent& block = op_.block;
    const Extent& micro = accelerator_.micro_block;
    const auto report = [&](std::string_view problem, const Extent& other) {
      hazard(Hazard::block_layout, "the block {}x{}x{} {} {}x{}x{}", block.height, block.width, block.depth,
             problem, other.height, other.width, other.depth);
    };
    if (block.height > kLargestBlock.height || block.width > kLargestBlock.width ||
        block.depth > kLargestBlock.depth)
      report("exceeds", kLargestBlock);
    // One row has no use for a second.
    const bool whole_rows = block.height % micro.height == 0 || (block.height == 1 && op_.size.height == 1);
    if (!whole_rows || block.width % micro.width != 0 || block.depth % micro.depth != 0)
      report("is not a multiple of the micro-block", micro);
  }

  // Empty if the buffers fit.
  [[nodiscard]] std::string shram_problem(const Granules& granules) const {
    const BankNeeds needs = bank_needs(op_, accelerator_, granules);
    const ShramLayout& shram = op_.shram;
    const int limit = buffer_limit(op_, accelerator_);
    struct Part {
      std::string_view name;
      int first, end, needed;
    };
    const Part parts[] = {
        {"IFM", kOutputBanks, op_.reads_ifm2() ? shram.ifm2_start : shram.ifm_end, needs.ifm},
        op_.reads_ifm2() ? Part{"IFM2", shram.ifm2_start, shram.ifm_end, needs.ifm} : Part{},
        op_.is_elementwise() ? Part{}
                             : Part{"accumulator", shram.accumulator_start, limit, needs.accumulators},
    };
    for (const Part& part : parts) {
      if (part.end - part.first < part.needed) {
        return text("the {} blocks need {} SHRAM banks, but start at bank {} and must end at {}", part.name,
                    part.needed, part.first, part.end);
      }
    }
    const int ceiling = op_.is_elementwise() ? limit : shram.accumulator_start;
    if (shram.ifm_end <= ceiling) return {};
    return text("the IFM buffers end at SHRAM bank {}, but the banks from {} on are taken", shram.ifm_end,
                ceiling);
  }

  void check_shram() {
    if (shram_problem(accelerator_.granules).empty()) return;
    const std::string problem = shram_problem({1, 1, 1, 1});
    if (!problem.empty()) throw_hazard(Hazard::block_layout, problem);
    notes_.add(Unsettled::granule, step_);
  }

  void note_unsettled_arithmetic() {
    using enum Function;
    const Function function = op_.function;
    const bool wide = op_.ifm.type.size == 4;
    const bool scaled = op_.global_scale && !op_.ofm_scale.is_unit();
    const bool multiplied = op_.global_scale && op_.ofm_scale.multiplier != 1;
    const bool compares = function == min || function == max;
    const bool takes_scale = op_.is_elementwise() && !compares && function < clz;
    note_if(function == max_pool && scaled, Unsettled::scaled_max_pool);
    note_if(function == reduce_sum && wide && multiplied, Unsettled::scaled_int32_sum);
    note_if(function == reduce_sum && op_.cores > 1 && op_.ifm.layout != Layout::nhwc,
            Unsettled::two_core_sum);
    note_if(wide && (compares || function == abs || function == lrelu), Unsettled::int32_operation);
    note_if(function == shr && op_.ofm.type.size == 2, Unsettled::int32_operation);
    note_if(op_.is_elementwise() && !wide && op_.ofm.type.size == 4 && multiplied &&
                op_.activation != Activation::table,
            Unsettled::multiplier_to_int32);
    note_if(op_.has_weights() ? op_.global_scale
                              : op_.is_elementwise() && (takes_scale ? !op_.global_scale : scaled),
            Unsettled::unused_scale);
    note_if(op_.rounding == Rounding::truncate || op_.operand_rounding == Rounding::truncate,
            Unsettled::truncation);
    note_if(wide && op_.uses_scalar, Unsettled::int32_scalar);
    note_if(op_.activation == Activation::table && op_.ofm.type.size == 4 && op_.clip_type().size == 2,
            Unsettled::wide_table);
    note_if(compares && op_.ifm.zero_point != op_.ifm2.zero_point, Unsettled::unequal_zero_points);
  }

  const Step& step_;
  const KernelOp& op_;
  const Accelerator& accelerator_;
  Notes& notes_;
};

void check_dma(const DmaOp& op, const Accelerator& accelerator) {
  const bool to_shram = op.target.region == kShram;
  const bool is_u55 = accelerator.product == Product::u55;
  expect_limit(op.length > 0, "a DMA must copy at least one byte");
  expect_limit(op.source.region != kShram, "a DMA cannot read SHRAM");
  expect_limit(!is_u55 || (op.source.axes == 1 && op.target.axes == 1), "the Ethos-U55 has no 2D or 3D DMA");
  if (is_u55) expect_aligned("DMA", "source", op.source.address, kAlignment);
  if (is_u55 || to_shram) {
    expect_aligned("DMA", "destination", op.target.address, kAlignment);
    expect_aligned("DMA", "length", op.length, kAlignment);
  }
}

}  // namespace

void check_form(const Step& step, const Accelerator& accelerator, Notes& notes) {
  if (step.unset) notes.add(Unsettled::unset_register, step, name_of(*step.unset));
  if (const auto* dma = std::get_if<DmaOp>(&step.operation)) {
    check_dma(*dma, accelerator);
    if (dma->source.axes > 1 || dma->target.axes > 1) notes.add(Unsettled::strided_dma, step);
  } else if (std::holds_alternative<KernelOp>(step.operation)) {
    KernelChecker(step, accelerator, notes).check();
  }
}

}  // namespace tosakit::npu
