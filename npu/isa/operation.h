#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>

#include "core/dtype.h"
#include "npu/isa/accelerator.h"

// What a command stream asks for, as plain data. The enumerations have the registers' values.
namespace tosakit::npu {

// The regions as Vela numbers them.
inline constexpr int kConstantRegion = 0;
inline constexpr int kScratchRegion = 1;
inline constexpr int kFastRegion = 2;
inline constexpr int kInputRegion = 3;
inline constexpr int kOutputRegion = 4;
inline constexpr int kRegions = 8;
inline constexpr int kShram = kRegions;  // Stands where a region's number would.

inline constexpr int64_t kBrickDepth = 16;

enum class Layout : uint8_t { nhwc, nhcwb16 };
enum class Rounding : uint8_t { twice, truncate, natural };
enum class Upscale : uint8_t { none, nearest, zeros };
enum class AccumulatorType : uint8_t { int32, int40, fp16 };
enum class ScaledOperand : uint8_t { both, a, b };
enum class Activation : uint8_t { clamp, tanh = 3, sigmoid = 4, table = 16 };
enum class ClipRange : uint8_t { ofm, uint8 = 2, int8 = 3, int16 = 5 };

enum class Function : uint8_t {
  conv,
  depthwise,
  // The modes of POOL.
  max_pool,
  average_pool,
  reduce_sum,
  // The modes of ELEMENTWISE.
  mul,
  add,
  sub,
  min,
  max,
  lrelu,
  abs,
  clz,
  shr,
  shl,
};

struct ElementType {
  int64_t size = 1;  // In bytes.
  bool is_signed = true;

  [[nodiscard]] IntegerRange range() const;
  friend auto operator<=>(const ElementType&, const ElementType&) = default;
};

struct Box {
  Extent first{0, 0, 0};
  Extent size;
};

// Up to four tiles. Columns from `width0` on are tiles 1 and 3, and rows from `height0` (on the left) or
// `height1` on are tiles 2 and 3.
struct FeatureMap {
  int region = 0;
  ElementType type;
  Layout layout = Layout::nhwc;
  int32_t zero_point = 0;
  std::array<int64_t, 4> base{};
  int64_t width0 = 1;
  int64_t height0 = 1;
  int64_t height1 = 1;
  int64_t stride_x = 0;
  int64_t stride_y = 0;
  int64_t stride_c = 0;

  // One tile with no gaps.
  static FeatureMap dense(int region, int64_t base, ElementType type, Layout layout, const Extent& size);
  friend bool operator==(const FeatureMap&, const FeatureMap&) = default;
};

// One spatial axis of a kernel. Positions count in the upscaled IFM.
struct KernelAxis {
  int64_t span = 1;  // Includes the gaps of a dilation.
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  [[nodiscard]] int64_t taps() const { return (span - 1) / dilation + 1; }
  // The positions that so many outputs read, without the padding.
  [[nodiscard]] int64_t inputs(int64_t outputs) const {
    return (outputs - 1) * stride + span - pad_before - pad_after;
  }
  friend auto operator<=>(const KernelAxis&, const KernelAxis&) = default;
};

struct Scale {
  uint32_t multiplier = 1;
  int shift = 0;

  [[nodiscard]] bool is_unit() const { return multiplier == uint64_t{1} << shift; }
  friend bool operator==(const Scale&, const Scale&) = default;
};

struct ByteRange {
  int64_t begin = 0;
  int64_t size = 0;

  [[nodiscard]] int64_t end() const { return begin + size; }
  [[nodiscard]] bool overlaps(const ByteRange& other) const {
    return size > 0 && other.size > 0 && begin < other.end() && other.begin < end();
  }
  friend bool operator==(const ByteRange&, const ByteRange&) = default;
};

// Weights or scale records. With two cores, each has its own: even channels go to the first.
struct CoreStreams {
  int region = 0;
  std::array<ByteRange, 2> cores{};

  [[nodiscard]] int64_t size() const { return cores[0].size + cores[1].size; }
  friend bool operator==(const CoreStreams&, const CoreStreams&) = default;
};

// In banks.
struct ShramLayout {
  int ifm2_start = 0;
  int ifm_end = 0;
  int accumulator_start = 0;

  friend bool operator==(const ShramLayout&, const ShramLayout&) = default;
};

// A convolution, pooling or elementwise operation. What its function does not use keeps the default.
struct KernelOp {
  Function function = Function::conv;
  Extent size;  // Of the OFM.
  FeatureMap ofm;
  FeatureMap ifm;
  int64_t ifm_depth = 1;  // Only where sums_depth().
  Upscale upscale = Upscale::none;

  KernelAxis y;
  KernelAxis x;
  bool part_kernel = false;  // The order of the weights.
  bool small_sub_kernels = false;
  AccumulatorType accumulator = AccumulatorType::int32;
  CoreStreams weights;

  FeatureMap ifm2;
  std::array<bool, 3> broadcast{};  // IFM2 repeats along the height, width and depth.
  bool swap_operands = false;
  bool uses_scalar = false;
  int32_t scalar = 0;
  ScaledOperand scaled_operand = ScaledOperand::both;
  Rounding operand_rounding = Rounding::twice;
  Scale opa_scale;
  uint32_t opb_multiplier = 1;

  bool global_scale = false;
  Scale ofm_scale;
  CoreStreams scales;
  Rounding rounding = Rounding::twice;
  Activation activation = Activation::clamp;
  int table = 0;
  ClipRange clip_range = ClipRange::ofm;
  int32_t activation_min = 0;
  int32_t activation_max = 0;

  Extent block;
  ShramLayout shram;
  int blockdep = 0;
  int cores = 1;

  [[nodiscard]] bool has_weights() const { return function <= Function::depthwise; }
  [[nodiscard]] bool is_elementwise() const { return function >= Function::mul; }
  [[nodiscard]] bool is_binary() const {
    return is_elementwise() && (function < Function::lrelu || function > Function::clz);
  }
  [[nodiscard]] bool is_add_or_sub() const { return function == Function::add || function == Function::sub; }
  [[nodiscard]] bool reads_ifm2() const { return is_binary() && !uses_scalar; }
  [[nodiscard]] bool sums_depth() const {
    return function == Function::conv || function == Function::reduce_sum;
  }
  [[nodiscard]] bool is_padded() const { return y.pad_before + y.pad_after + x.pad_before + x.pad_after > 0; }
  // A padded average divides by the taps that it read, and takes no scale.
  [[nodiscard]] bool divides() const { return function == Function::average_pool && is_padded(); }
  [[nodiscard]] bool has_scale_records() const {
    return has_weights() ||
           (!global_scale && !is_elementwise() && function != Function::max_pool && !divides());
  }
  // The channels of the OFM that a core computes.
  [[nodiscard]] int64_t core_depth(int core) const { return (size.depth + cores - 1 - core) / cores; }
  // The type that the result is clipped to, and that indexes a table.
  [[nodiscard]] ElementType clip_type() const;
  [[nodiscard]] int64_t macs() const;

  // What is read of the IFM and of IFM2, in all or for a part of the OFM.
  [[nodiscard]] Extent ifm_size() const { return ifm_box({.size = size}).size; }
  [[nodiscard]] Box ifm_box(const Box& output) const;
  [[nodiscard]] Extent ifm2_size() const { return ifm2_box({.size = size}).size; }
  [[nodiscard]] Box ifm2_box(Box output) const;

  // Blocks advance by depth, then width, then height.
  [[nodiscard]] Extent block_counts() const;
  [[nodiscard]] Box block_box(int64_t index) const;

  friend bool operator==(const KernelOp&, const KernelOp&) = default;
};

// Copies `planes` times `rows` runs of `length` bytes. A side with more than one axis leaves gaps.
struct DmaOp {
  struct Side {
    int region = 0;
    int64_t address = 0;
    int axes = 1;

    friend bool operator==(const Side&, const Side&) = default;
  };

  Side source;
  Side target;
  int core_mask = 3;  // If the target is SHRAM.
  int64_t length = 0;
  int64_t rows = 1;
  int64_t planes = 1;
  int64_t row_gap = 0;
  int64_t plane_gap = 0;

  [[nodiscard]] int64_t runs() const { return rows * planes; }
  [[nodiscard]] ByteRange run(const Side& side, int64_t index) const;
  friend bool operator==(const DmaOp&, const DmaOp&) = default;
};

// Holds the stream until at most `remaining` DMAs, or kernel operations, are unfinished.
struct Wait {
  bool for_dma = false;
  size_t remaining = 0;

  friend bool operator==(const Wait&, const Wait&) = default;
};

using Operation = std::variant<KernelOp, DmaOp, Wait>;

}  // namespace tosakit::npu
