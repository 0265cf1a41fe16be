#include "npu/isa/stream.h"

#include <algorithm>
#include <bit>

#include "core/verdict.h"

namespace tosakit::npu {
namespace {

// Moves values between an operation's members and register fields, in the direction that a subclass gives.
// Later bindings may depend on the members that earlier ones have filled in.
class Binder {
 public:
  explicit Binder(const Accelerator& accelerator) : accelerator_(accelerator) {}
  virtual ~Binder() = default;

  void bind(KernelOp& op);
  void bind(DmaOp& op);
  void bind(Wait& wait) {
    number(wait.for_dma ? field::dma_wait_remaining : field::kernel_wait_remaining, wait.remaining);
  }

 protected:
  // Returns the field's value: `value` itself when writing.
  virtual int64_t exchange(const Field& field, int64_t value, bool is_signed) = 0;

 private:
  struct MapFields;

  template <class T>
  void number(const Field& field, T& member, int64_t least = 0) {
    member = static_cast<T>(exchange(field, static_cast<int64_t>(member) - least, false) + least);
  }
  void element(const Field& field, int32_t& member, bool is_signed) {
    member = static_cast<int32_t>(exchange(field, member, is_signed));
  }
  void address(Field field, int64_t& member, bool is_signed = false) {
    field.bits = accelerator_.address_bits();
    member = exchange(field, member, is_signed);
  }

  void bind_values(const MapFields& fields, FeatureMap& map);
  void bind_storage(const MapFields& fields, FeatureMap& map);
  void bind_function(KernelOp& op);
  void bind_kernel(KernelOp& op);
  void bind_operands(KernelOp& op);
  void bind_output(KernelOp& op);
  void bind_streams(const KernelOp& op, const std::array<Field, 5>& fields, CoreStreams& streams);

  const Accelerator& accelerator_;
};

struct Binder::MapFields {
  Field sign, size, layout, zero_point, region, width0, height0, height1, stride_x, stride_y, stride_c;
  std::array<Field, 4> base;
};

#define TOSAKIT_MAP_FIELDS(map)                                                                        \
  MapFields {                                                                                          \
    field::map##_precision_sign, field::map##_precision_size, field::map##_precision_layout,           \
        field::map##_zero_point, field::map##_region, field::map##_width0_m1, field::map##_height0_m1, \
        field::map##_height1_m1, field::map##_stride_x, field::map##_stride_y, field::map##_stride_c,  \
        {field::map##_base0, field::map##_base1, field::map##_base2, field::map##_base3},              \
  }

void Binder::bind_values(const MapFields& fields, FeatureMap& map) {
  number(fields.sign, map.type.is_signed);
  map.type.size = int64_t{1} << exchange(fields.size, std::countr_zero<uint64_t>(map.type.size), false);
  element(fields.zero_point, map.zero_point, map.type.is_signed);
}

void Binder::bind_storage(const MapFields& fields, FeatureMap& map) {
  number(fields.layout, map.layout);
  number(fields.region, map.region);
  for (size_t tile = 0; tile < map.base.size(); ++tile) address(fields.base[tile], map.base[tile]);
  number(fields.width0, map.width0, 1);
  number(fields.height0, map.height0, 1);
  number(fields.height1, map.height1, 1);
  address(fields.stride_x, map.stride_x, true);
  address(fields.stride_y, map.stride_y, true);
  address(fields.stride_c, map.stride_c, true);
}

void Binder::bind_function(KernelOp& op) {
  if (op.is_elementwise()) {
    number(field::elementwise_mode, op.function, static_cast<int64_t>(Function::mul));
  } else if (!op.has_weights()) {
    number(field::pool_mode, op.function, static_cast<int64_t>(Function::max_pool));
  }
}

void Binder::bind_kernel(KernelOp& op) {
  const auto stride = [&](const Field& low, const Field& high, int64_t& member) {
    const int64_t value = member - 1;
    member = 1 + exchange(low, value & 1, false) + 2 * exchange(high, value >> 1, false);
  };
  number(field::kernel_height_m1, op.y.span, 1);
  number(field::kernel_width_m1, op.x.span, 1);
  stride(field::kernel_stride_y_low, field::kernel_stride_y_high, op.y.stride);
  stride(field::kernel_stride_x_low, field::kernel_stride_x_high, op.x.stride);
  number(field::kernel_stride_dilation_y, op.y.dilation, 1);
  number(field::kernel_stride_dilation_x, op.x.dilation, 1);
  number(field::kernel_stride_order, op.part_kernel);
  number(field::kernel_stride_sub_kernel, op.small_sub_kernels);
  number(field::ifm_pad_top, op.y.pad_before);
  number(field::ifm_pad_bottom, op.y.pad_after);
  number(field::ifm_pad_left, op.x.pad_before);
  number(field::ifm_pad_right, op.x.pad_after);
  number(field::acc_format_type, op.accumulator);
}

void Binder::bind_operands(KernelOp& op) {
  static constexpr MapFields kIfm2 = TOSAKIT_MAP_FIELDS(ifm2);
  number(field::ifm2_broadcast_swap, op.swap_operands);
  number(field::ifm2_broadcast_scalar, op.uses_scalar);
  bind_values(kIfm2, op.ifm2);
  if (op.uses_scalar) {
    element(field::ifm2_scalar, op.scalar, op.ifm2.type.is_signed);
  } else {
    number(field::ifm2_broadcast_height, op.broadcast[0]);
    number(field::ifm2_broadcast_width, op.broadcast[1]);
    number(field::ifm2_broadcast_depth, op.broadcast[2]);
    bind_storage(kIfm2, op.ifm2);
    number(field::ifm2_ib_start, op.shram.ifm2_start);
  }
  if (!op.is_add_or_sub()) return;
  number(field::ifm_precision_scaled, op.scaled_operand);
  number(field::ifm_precision_rounding, op.operand_rounding);
  number(field::opa_scale_multiplier, op.opa_scale.multiplier);
  number(field::opa_scale_shift, op.opa_scale.shift);
  if (op.scaled_operand == ScaledOperand::both) number(field::opb_scale, op.opb_multiplier);
}

void Binder::bind_output(KernelOp& op) {
  number(field::ofm_precision_scale, op.global_scale);
  number(field::ofm_precision_rounding, op.rounding);
  if (op.global_scale && !op.divides()) {
    number(field::ofm_scale_multiplier, op.ofm_scale.multiplier);
    number(field::ofm_scale_shift, op.ofm_scale.shift);
  }
  constexpr auto kFirstTable = static_cast<int64_t>(Activation::table);
  const int64_t function =
      exchange(field::activation_function, static_cast<int64_t>(op.activation) + op.table, false);
  op.activation = static_cast<Activation>(std::min(function, kFirstTable));
  op.table = static_cast<int>(std::max<int64_t>(function - kFirstTable, 0));
  number(field::activation_range, op.clip_range);
  element(field::activation_min, op.activation_min, op.clip_type().is_signed);
  element(field::activation_max, op.activation_max, op.clip_type().is_signed);
}

// `fields` are the region, and then each core's base and length.
void Binder::bind_streams(const KernelOp& op, const std::array<Field, 5>& fields, CoreStreams& streams) {
  number(fields[0], streams.region);
  for (int core = 0; core < op.cores; ++core) {
    number(fields[2 + 2 * core], streams.cores[core].size);
    if (streams.cores[core].size > 0) address(fields[1 + 2 * core], streams.cores[core].begin);
  }
}

void Binder::bind(KernelOp& op) {
  static constexpr MapFields kIfm = TOSAKIT_MAP_FIELDS(ifm);
  static constexpr MapFields kOfm = TOSAKIT_MAP_FIELDS(ofm);
  bind_function(op);
  if (accelerator_.product == Product::u65) number(field::parallel_mode_cores, op.cores, 1);
  bind_values(kIfm, op.ifm);
  bind_storage(kIfm, op.ifm);
  if (op.sums_depth()) number(field::ifm_depth_m1, op.ifm_depth, 1);
  number(field::ifm_upscale_mode, op.upscale);
  bind_values(kOfm, op.ofm);
  bind_storage(kOfm, op.ofm);
  number(field::ofm_height_m1, op.size.height, 1);
  number(field::ofm_width_m1, op.size.width, 1);
  number(field::ofm_depth_m1, op.size.depth, 1);
  if (!op.is_elementwise()) bind_kernel(op);
  if (op.is_binary()) bind_operands(op);
  bind_output(op);
  using namespace field;
  if (op.has_weights())
    bind_streams(op, {weight_region, weight_base, weight_length, weight1_base, weight1_length}, op.weights);
  if (op.has_scale_records())
    bind_streams(op, {scale_region, scale_base, scale_length, scale1_base, scale1_length}, op.scales);
  number(ofm_blk_height_m1, op.block.height, 1);
  number(ofm_blk_width_m1, op.block.width, 1);
  number(ofm_blk_depth_m1, op.block.depth, 1);
  number(ifm_ib_end, op.shram.ifm_end);
  number(ab_start, op.shram.accumulator_start);
  number(blockdep, op.blockdep);
}

void Binder::bind(DmaOp& op) {
  const auto side = [&](DmaOp::Side& place, const Field& memory, const Field& region, const Field& mode) {
    if (exchange(memory, place.region == kShram, false) != 0) place.region = kShram;
    number(region, place.region == kShram ? op.core_mask : place.region);
    number(mode, place.axes, 1);
  };
  using namespace field;
  side(op.source, dma0_src_region_memory, dma0_src_region_region, dma0_src_region_mode);
  side(op.target, dma0_dst_region_memory, dma0_dst_region_region, dma0_dst_region_mode);
  address(dma0_src, op.source.address);
  address(dma0_dst, op.target.address);
  address(dma0_len, op.length);
  const int axes = std::max(op.source.axes, op.target.axes);
  if (axes > 1) {
    number(dma0_size0, op.rows);
    address(dma0_skip0, op.row_gap, true);
  }
  if (axes > 2) {
    number(dma0_size1, op.planes);
    address(dma0_skip1, op.plane_gap, true);
  }
}

std::string name_of(const Field& field) {
  return field.name.empty() ? npu::name_of(field.code) : text("{}.{}", npu::name_of(field.code), field.name);
}

class RegisterReader : public Binder {
 public:
  using Binder::Binder;

  void set(const Instruction& instruction) { slot(instruction.code) = instruction.value; }

  Step read(Operation operation, size_t offset) {
    unset_.reset();
    std::visit([&](auto& op) { bind(op); }, operation);
    return {operation, offset, unset_};
  }

 private:
  static constexpr size_t kCodes = 0x200;

  std::optional<uint64_t>& slot(Code code) {
    return registers_[has_payload(code) ? 1 : 0][static_cast<size_t>(code) % kCodes];
  }

  int64_t exchange(const Field& field, int64_t /*value*/, bool is_signed) override {
    const std::optional<uint64_t>& stored = slot(field.code);
    if (!stored && !unset_) unset_ = field.code;
    const uint64_t value = field.read(stored.value_or(0));
    if (!field.values.empty() && field.value_name(value).empty())
      fail("{} has the reserved value {}", name_of(field), value);
    const uint64_t sign = is_signed ? uint64_t{1} << (field.bits - 1) : 0;
    return static_cast<int64_t>((value ^ sign) - sign);
  }

  std::array<std::array<std::optional<uint64_t>, kCodes>, 2> registers_;
  std::optional<Code> unset_;
};

class RegisterWriter : public Binder {
 public:
  using Binder::Binder;

  std::map<Code, uint64_t> values;

 private:
  int64_t exchange(const Field& field, int64_t value, bool is_signed) override {
    const int64_t least = is_signed ? -(int64_t{1} << (field.bits - 1)) : 0;
    if (static_cast<uint64_t>(value - least) > field.mask()) fail("{} cannot hold {}", name_of(field), value);
    values[field.code] |= (value & field.mask()) << field.first;
    return value;
  }
};

Code starting_code(const Operation& operation) {
  if (const auto* wait = std::get_if<Wait>(&operation))
    return wait->for_dma ? Code::dma_wait : Code::kernel_wait;
  const auto* op = std::get_if<KernelOp>(&operation);
  if (op == nullptr) return Code::dma_start;
  if (op->has_weights()) return op->function == Function::conv ? Code::conv : Code::depthwise;
  return op->is_elementwise() ? Code::elementwise : Code::pool;
}

std::optional<Operation> started_by(Code code) {
  switch (code) {
    case Code::conv: return KernelOp{.function = Function::conv};
    case Code::depthwise: return KernelOp{.function = Function::depthwise};
    case Code::pool: return KernelOp{.function = Function::max_pool};
    case Code::elementwise: return KernelOp{.function = Function::mul};
    case Code::dma_start: return DmaOp{};
    case Code::dma_wait: return Wait{.for_dma = true};
    case Code::kernel_wait: return Wait{.for_dma = false};
    default: return std::nullopt;
  }
}

}  // namespace

std::string name_of(const Operation& operation) {
  const Code code = starting_code(operation);
  if (code != Code::pool && code != Code::elementwise) return name_of(code);
  const Field& mode = code == Code::pool ? field::pool_mode : field::elementwise_mode;
  const auto first = static_cast<uint64_t>(code == Code::pool ? Function::max_pool : Function::mul);
  return text("{} {}", name_of(code),
              mode.value_name(static_cast<uint64_t>(std::get<KernelOp>(operation).function) - first));
}

std::string describe(const Step& step) {
  return text("command {:#06x} ({})", step.offset, name_of(step.operation));
}

std::vector<Step> decode_stream(std::span<const uint32_t> words, const Accelerator& accelerator) {
  const std::vector<Instruction> instructions = read_instructions(words);
  RegisterReader reader(accelerator);
  std::vector<Step> steps;
  steps.reserve(
      std::ranges::count(instructions, false, [](const Instruction& i) { return is_register(i.code); }));
  for (const Instruction& instruction : instructions) {
    reader.set(instruction);
    if (is_register(instruction.code)) continue;
    const std::optional<Operation> operation = started_by(instruction.code);
    if (!operation) continue;
    steps.push_back(about(text("command {:#06x} ({})", instruction.offset, name_of(instruction.code)),
                          [&] { return reader.read(*operation, instruction.offset); }));
  }
  return steps;
}

void StreamWriter::add(Operation operation) {
  RegisterWriter writer(accelerator_);
  std::visit([&](auto& op) { writer.bind(op); }, operation);
  for (const auto& [code, value] : writer.values) {
    if (!is_register(code)) continue;
    const auto [known, is_new] = registers_.try_emplace(code, value);
    if (!is_new && known->second == value) continue;
    known->second = value;
    append_instruction(words_, code, value);
  }
  const Code code = starting_code(operation);
  append_instruction(words_, code, writer.values[code]);
}

std::vector<uint32_t> StreamWriter::finish() && {
  append_instruction(words_, Code::stop, field::stop_mask.mask());
  return std::move(words_);
}

}  // namespace tosakit::npu
