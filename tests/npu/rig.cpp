#include "rig.h"

#include <algorithm>
#include <cstring>

#include "core/shape.h"
#include "npu/isa/shram.h"
#include "npu/isa/weight_order.h"

namespace tosakit::npu::test {
namespace {

// Slices of 9-bit values with no palette and no zero runs.
std::vector<std::byte> encode_plainly(std::span<const int64_t> weights) {
  BitWriter bits;
  for (size_t first = 0; first < weights.size(); first += 32768) {
    const auto slice = weights.subspan(first, std::min<size_t>(32768, weights.size() - first));
    bits.put(6, 3).put(slice.size() - 1, 15).put(7, 3).put(0, 1).put(1, 1).put(0, 5).put(0, 5).put(7, 3);
    for (const int64_t weight : slice) bits.put(2 * std::abs(weight) + (weight < 0 ? 1 : 0), 9);
  }
  return bits.finish();
}

template <class Visit>
void for_each_element(const FeatureMap& map, const Extent& size, Visit visit) {
  for (int64_t i = 0; i < size.volume(); ++i)
    visit(i, address_of(map, i / size.depth / size.width, i / size.depth % size.width, i % size.depth));
}

}  // namespace

BitWriter& BitWriter::put(uint32_t value, int bits) {
  for (int bit = 0; bit < bits; ++bit) bits_.push_back((value >> bit & 1) != 0);
  return *this;
}

std::vector<std::byte> BitWriter::finish() {
  if (!bits_.empty()) bits_.resize(round_up<size_t>(bits_.size() + 3, 128), true);
  std::vector<std::byte> bytes(bits_.size() / 8);
  for (size_t i = 0; i < bits_.size(); ++i) bytes[i / 8] |= static_cast<std::byte>(bits_[i] ? 1 << i % 8 : 0);
  return bytes;
}

int64_t address_of(const FeatureMap& map, int64_t y, int64_t x, int64_t c) {
  size_t tile = 0;
  if (x >= map.width0) tile = 1, x -= map.width0;
  if (const int64_t height = tile == 0 ? map.height0 : map.height1; y >= height) tile += 2, y -= height;
  const int64_t e = map.type.size;
  return map.base[tile] + y * map.stride_y +
         (map.layout == Layout::nhwc ? x * map.stride_x + c * e
                                     : c / 16 * map.stride_c + x * 16 * e + c % 16 * e);
}

FeatureMap Rig::allocate(const Extent& size, ElementType type, Layout layout) {
  const FeatureMap map = FeatureMap::dense(kScratchRegion, std::ssize(scratch), type, layout, size);
  scratch.resize(round_up<size_t>(scratch.size() + size.height * map.stride_y, 16));
  return map;
}

FeatureMap Rig::input(const Extent& size, const std::vector<int64_t>& values, ElementType type,
                      Layout layout) {
  const FeatureMap map = allocate(size, type, layout);
  for_each_element(map, size, [&](int64_t i, int64_t address) {
    std::memcpy(&scratch[address], &values[i % values.size()], type.size);
  });
  plan.inputs.push_back({"the input", kScratchRegion, {map.base[0], size.height * map.stride_y}});
  return map;
}

ByteRange Rig::constant(std::span<const std::byte> bytes) {
  const ByteRange range{std::ssize(constants), round_up<int64_t>(std::ssize(bytes), 16)};
  constants.insert(constants.end(), bytes.begin(), bytes.end());
  constants.resize(range.end());
  return range;
}

KernelOp Rig::kernel(Function function, const FeatureMap& ifm, const Extent& size) {
  KernelOp op{
      .function = function, .size = size, .ifm = ifm, .block = {2, 2, 16}, .cores = accelerator.cores};
  const bool takes_no_scale =
      function == Function::min || function == Function::max || function >= Function::clz;
  op.global_scale = !op.has_weights() && !takes_no_scale;
  set_output(op, ifm.type);
  fit_shram(op);
  return op;
}

void Rig::set_output(KernelOp& op, ElementType type, Layout layout) {
  op.ofm = allocate(op.size, type, layout);
  const IntegerRange range = (type.size == 4 ? kInt16 : type).range();
  op.activation_min = static_cast<int32_t>(range.min);
  op.activation_max = static_cast<int32_t>(range.max);
}

void Rig::fit_shram(KernelOp& op) const {
  const BankNeeds needs = bank_needs(op, accelerator, accelerator.granules);
  const int accumulators = buffer_limit(op, accelerator) - needs.accumulators;
  op.shram = {op.reads_ifm2() ? kOutputBanks + needs.ifm : 0, accumulators, accumulators};
}

void Rig::set_weights(KernelOp& op, const std::vector<int64_t>& weights) {
  const int64_t inputs = op.sums_depth() ? op.ifm_depth : 1;
  for (int core = 0; core < op.cores; ++core) {
    const WeightOrder order(op, accelerator, core);
    std::vector<int64_t> stream(order.size());
    order.for_each([&](const WeightOrder::Run& run) {
      const int64_t first = (run.channel * op.y.taps() * op.x.taps() + run.tap) * inputs + run.input;
      for (int64_t i = 0; i < run.count; ++i)
        stream[run.position + i] = weights[(first + i) % weights.size()];
    });
    op.weights.cores[core] = stream.empty() ? ByteRange() : constant(encode_plainly(stream));
  }
  if (op.scales.size() == 0) set_scales(op, {ScaleRecord()});
  fit_shram(op);
}

void Rig::set_scales(KernelOp& op, const std::vector<ScaleRecord>& records) {
  for (int core = 0; core < op.cores; ++core) {
    std::vector<std::byte> bytes(op.core_depth(core) * ScaleRecord::kSize);
    for (int64_t i = 0; i < op.core_depth(core); ++i)
      records[(i * op.cores + core) % records.size()].write(&bytes[i * ScaleRecord::kSize]);
    op.scales.cores[core] = bytes.empty() ? ByteRange() : constant(bytes);
  }
}

DmaOp Rig::load_table(std::span<const std::byte> table, int slot) {
  const ByteRange source = constant(table);
  return {.source = {kConstantRegion, source.begin},
          .target = {kShram, table_page(accelerator).begin + slot * kTableSlotSize},
          .length = source.size};
}

Payload Rig::payload() const {
  StreamWriter writer(accelerator);
  for (const Operation& operation : operations) writer.add(operation);
  return {&accelerator, std::move(writer).finish()};
}

std::string Rig::run(Target target, size_t threads) {
  const Verdict verdict = verdict_of([&] {
    plan.constants = Buffer::copy_of(constants);
    plan.sizes[kScratchRegion] = std::ssize(scratch);
    Simulator simulator = Simulator::load(payload(), plan, target).value();
    const std::span<std::byte> region = simulator.bytes({.bytes = {0, std::ssize(scratch)}});
    std::ranges::copy(scratch, region.begin());
    ThreadPool pool(threads);
    simulator.run(pool).throw_unless_ok();
    after.assign(region.begin(), region.end());
    notes = simulator.notes();
  });
  return verdict.ok() ? "valid" : verdict.message();
}

std::vector<int64_t> Rig::result_of(const KernelOp& op) {
  operations.emplace_back(op);
  REQUIRE(run() == "valid");
  return read(op.ofm, op.size);
}

std::vector<int64_t> Rig::read(const FeatureMap& map, const Extent& size) const {
  std::vector<int64_t> values(size.volume());
  const int64_t unused = 64 - 8 * map.type.size;
  for_each_element(map, size, [&](int64_t i, int64_t address) {
    std::memcpy(&values[i], &after[address], map.type.size);
    if (map.type.is_signed) values[i] = values[i] << unused >> unused;
  });
  return values;
}

}  // namespace tosakit::npu::test
