// Seeded convolutions and pools, against loops that read like the rules.
#include <algorithm>
#include <random>

#include "rig.h"

namespace tosakit::npu::test {
namespace {

class RandomKernel : public Rig {
 public:
  explicit RandomKernel(unsigned seed) : Rig(all_accelerators()[seed % 6].name), random_(seed) {
    const auto function = static_cast<Function>(pick(0, 4));
    const ElementType type = std::array{kInt8, kUint8, kInt16}[pick(0, 2)];
    op_ = kernel(function, {.type = type},
                 {pick(1, 6), pick(1, 6), function == Function::reduce_sum ? 1 : pick(1, 40)});
    op_.ifm_depth = op_.sums_depth() ? pick(1, 40) : 1;
    op_.upscale = static_cast<Upscale>(std::max<int64_t>(pick(-2, 2), 0));
    op_.y = random_axis(op_.size.height);
    op_.x = random_axis(op_.size.width);
    op_.rounding = static_cast<Rounding>(pick(0, 2));
    op_.accumulator = type.size == 2 ? AccumulatorType::int40 : AccumulatorType::int32;
    op_.part_kernel = pick(0, 1) != 0;
    op_.small_sub_kernels = pick(0, 3) == 0;
    op_.block.depth = 16 * pick(1, 2);
    op_.ifm = random_input(type);
    set_output(op_, std::array{kInt8, kUint8, kInt16, kInt32}[pick(0, 3)], static_cast<Layout>(pick(0, 1)));
    op_.ofm.zero_point = static_cast<int32_t>(pick(0, 100));
    op_.activation_max -= static_cast<int32_t>(pick(0, 20));
    add_parameters();
    fit_shram(op_);
    operations = {op_};
  }

  [[nodiscard]] std::vector<int64_t> result() const { return read(op_.ofm, op_.size); }

  [[nodiscard]] std::vector<int64_t> expected() const {
    std::vector<int64_t> all(op_.size.volume());
    for (int64_t i = 0; i < op_.size.volume(); ++i) {
      const int64_t c = i % op_.size.depth;
      const int64_t scaled = scale(
          reduce(i / op_.size.depth / op_.size.width, i / op_.size.depth % op_.size.width, c), records_[c]);
      all[i] = op_.ofm.type.size == 4
                   ? std::clamp<int64_t>(scaled, INT32_MIN, INT32_MAX)
                   : std::clamp<int64_t>(scaled + op_.ofm.zero_point, op_.activation_min, op_.activation_max);
    }
    return all;
  }

 private:
  int64_t pick(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  std::vector<int64_t> picks(int64_t count, int64_t least, int64_t most) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = pick(least, most);
    return values;
  }

  KernelAxis random_axis(int64_t outputs) {
    if (op_.function == Function::reduce_sum) return {};
    KernelAxis axis{.stride = pick(1, 3), .dilation = op_.has_weights() ? pick(1, 2) : 1};
    axis.span = pick(0, op_.has_weights() && pick(0, 5) == 0 ? 9 : 2) * axis.dilation + 1;
    axis.pad_before = pick(0, 1) * pick(0, axis.span - 1);
    axis.pad_after = pick(0, 1) * pick(0, axis.span - 1);
    if (axis.inputs(outputs) < 1) axis.pad_after = 0;
    return axis;
  }

  // Stored once, and then read through tiles that roll it round, or upside down.
  FeatureMap random_input(ElementType type) {
    const Extent size = op_.ifm_size();
    FeatureMap map = input(size, picks(size.volume(), type.range().min, type.range().max), type,
                           static_cast<Layout>(pick(0, 1)));
    map.zero_point = static_cast<int32_t>(pick(type.range().min, type.range().max));
    if (pick(0, 3) == 0) {
      map.base[0] += (size.height - 1) * map.stride_y;
      map.stride_y = -map.stride_y;
      return map;
    }
    const FeatureMap whole = map;
    const int64_t y = pick(0, size.height - 1);
    const int64_t x = pick(0, size.width - 1);
    map.base = {address_of(whole, y, x, 0), address_of(whole, y, 0, 0), address_of(whole, 0, x, 0),
                whole.base[0]};
    map.height0 = map.height1 = size.height - y;
    map.width0 = size.width - x;
    return map;
  }

  void add_parameters() {
    const int most_shift = op_.has_weights() ? 44 + 4 * static_cast<int>(op_.ifm.type.size) : 36;
    const auto random_scale = [&] {
      return Scale{static_cast<uint32_t>(pick(0, UINT32_MAX)),
                   static_cast<int>(pick(most_shift - 12, most_shift))};
    };
    op_.global_scale = !op_.has_weights() && pick(0, 1) == 0;
    if (op_.global_scale && !op_.divides()) op_.ofm_scale = random_scale();
    records_.assign(op_.size.depth, {0, op_.ofm_scale});
    if (op_.has_scale_records()) {
      const int64_t reach = int64_t{1} << pick(4, 36);
      for (ScaleRecord& record : records_) record = {pick(-reach, reach), random_scale()};
      set_scales(op_, records_);
    }
    if (!op_.has_weights()) return;
    // Within int8, within 256 values, or wider.
    const int64_t least = std::array<int64_t, 3>{-128, -pick(0, 255), -255}[pick(0, 2)];
    weights_ = picks(op_.macs() / op_.size.area(), least, least == -255 ? 255 : least + 255);
    set_weights(op_, weights_);
  }

  // None in the padding.
  [[nodiscard]] std::optional<int64_t> value_at(int64_t y, int64_t x, int64_t c) const {
    if (y < 0 || x < 0 || y >= op_.y.inputs(op_.size.height) || x >= op_.x.inputs(op_.size.width)) return {};
    if (op_.upscale == Upscale::zeros && (y % 2 != 0 || x % 2 != 0)) return 0;
    const int64_t factor = op_.upscale == Upscale::none ? 1 : 2;
    const std::byte* bytes = &scratch[address_of(op_.ifm, y / factor, x / factor, c)];
    const int64_t value = op_.ifm.type == kUint8  ? static_cast<uint8_t>(*bytes)
                          : op_.ifm.type == kInt8 ? static_cast<int8_t>(*bytes)
                                                  : *reinterpret_cast<const int16_t*>(bytes);
    return value - op_.ifm.zero_point;
  }

  [[nodiscard]] int64_t reduce(int64_t y, int64_t x, int64_t c) const {
    const int64_t terms = op_.macs() / op_.size.volume();
    int64_t sum = 0;
    int64_t greatest = INT64_MIN;
    int64_t count = 0;
    for (int64_t term = 0; term < terms; ++term) {
      const int64_t tap = term / op_.ifm_depth;
      const auto value = value_at(y * op_.y.stride + tap / op_.x.taps() * op_.y.dilation - op_.y.pad_before,
                                  x * op_.x.stride + tap % op_.x.taps() * op_.x.dilation - op_.x.pad_before,
                                  op_.sums_depth() ? term % op_.ifm_depth : c);
      if (!value) continue;
      sum += *value * (op_.has_weights() ? weights_[c * terms + term] : 1);
      greatest = std::max(greatest, *value);
      ++count;
    }
    if (op_.divides()) return std::llround(static_cast<double>(sum) / static_cast<double>(count));
    return op_.function == Function::max_pool ? greatest : sum;
  }

  [[nodiscard]] int64_t scale(int64_t value, const ScaleRecord& record) const {
    __int128 product = static_cast<__int128>(value + record.bias) * record.scale.multiplier;
    const __int128 unit = __int128{1} << record.scale.shift;
    if (op_.rounding == Rounding::truncate) return static_cast<int64_t>(product / unit);
    if (op_.rounding == Rounding::twice && record.scale.shift > 31)
      product += product < 0 ? -(1 << 30) : 1 << 30;
    return static_cast<int64_t>((product + unit / 2) >> record.scale.shift);
  }

  std::mt19937_64 random_;
  KernelOp op_;
  std::vector<int64_t> weights_;
  std::vector<ScaleRecord> records_;
};

TEST_CASE("random convolutions and pools follow the rules on every target") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    RandomKernel kernel(seed);
    const std::vector<int64_t> expected = kernel.expected();
    for (const Target target : supported_targets()) {
      REQUIRE(kernel.run(target) == "valid");
      REQUIRE(kernel.result() == expected);
    }
  }
}

TEST_CASE("threads divide the work and change no byte") {
  Rig rig;
  const Extent size{64, 64, 40};
  std::vector<int64_t> values(1009);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(i * i % 255) - 128;
  FeatureMap map = rig.input(size, values);
  for (const Function function : {Function::conv, Function::depthwise, Function::max_pool, Function::add}) {
    KernelOp op = rig.kernel(function, map, size);
    if (!op.is_elementwise()) op.y = op.x = {.span = 3, .pad_before = 1, .pad_after = 1};
    op.ifm_depth = size.depth;
    op.ifm2 = map;
    if (op.has_weights()) rig.set_scales(op, {{3, {5, 12}}}), rig.set_weights(op, values);
    rig.operations.emplace_back(op);
    map = op.ofm;
  }
  REQUIRE(rig.run() == "valid");
  const std::vector<std::byte> alone = rig.after;
  REQUIRE(rig.run(best_target(), 3) == "valid");
  CHECK(rig.after == alone);
}

TEST_CASE("a stream with random bits flipped gives a verdict, and touches nothing outside its memory") {
  std::mt19937 random(1);
  int refused = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    RandomKernel kernel(seed);
    REQUIRE(kernel.run() == "valid");
    for (int attempt = 0; attempt < 30; ++attempt) {
      Payload payload = kernel.payload();
      MemoryPlan plan = kernel.plan;
      plan.constants = Buffer::copy_of(kernel.constants);
      if (attempt % 3 == 0 && plan.constants.size() > 0) {
        plan.constants.data<uint8_t>()[random() % std::min<size_t>(plan.constants.size(), 500)] ^= random();
      } else {
        payload.words[random() % payload.words.size()] ^= 1U << random() % 32;
      }
      ThreadPool pool;
      refused += verdict_of([&] { Simulator::load(payload, plan).value().run(pool).throw_unless_ok(); }).ok()
                     ? 0
                     : 1;
    }
  }
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace tosakit::npu::test
