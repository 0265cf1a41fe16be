// Values worked out from the rules, at the edges that Vela's streams seldom reach.
#include <algorithm>
#include <cmath>

#include "rig.h"

namespace tosakit::npu::test {
namespace {

using Values = std::vector<int64_t>;

struct Row : Rig {
  KernelOp unary(Function function, const Values& values, ElementType type) {
    const Extent size{1, 1, std::ssize(values)};
    return kernel(function, input(size, values, type), size);
  }

  KernelOp binary(Function function, const Values& a, const Values& b, ElementType type) {
    KernelOp op = unary(function, a, type);
    op.ifm2 = input(op.size, b, type);
    return op;
  }

  template <class T>
  void use_table(KernelOp& op, const std::vector<T>& table, int slot = 0) {
    op.activation = Activation::table;
    op.table = slot;
    operations.insert(operations.end(),
                      {load_table(std::as_bytes(std::span(table)), slot), Wait{.for_dma = true}});
  }
};

TEST_CASE_FIXTURE(Row, "the rounding modes differ at ties") {
  // These are -1.5, -0.5, -0.25, 0.25, 0.5 and 1.5.
  KernelOp op = unary(Function::average_pool, {-6, -2, -1, 1, 2, 6}, kInt8);
  op.ofm_scale = {1U << 30, 32};
  CHECK(result_of(op) == Values{-2, -1, 0, 1, 1, 2});
  op.rounding = Rounding::natural;
  CHECK(result_of(op) == Values{-1, 0, 0, 0, 1, 2});
  op.rounding = Rounding::truncate;
  CHECK(result_of(op) == Values{-1, 0, 0, 0, 0, 1});
  op.rounding = Rounding::twice;
  op.ofm_scale = {1U << 29, 31};
  CHECK(result_of(op) == Values{-1, 0, 0, 0, 1, 2});
}

TEST_CASE_FIXTURE(Row, "a 40-bit bias times a 32-bit multiplier is kept exact") {
  KernelOp op = unary(Function::depthwise, {0, 0}, kInt16);
  set_output(op, kInt32);
  op.rounding = Rounding::natural;
  // (2^39 - 1) * (2^32 - 1) / 2^41 is 2^30 - 0.252.
  set_scales(op, {{(int64_t{1} << 39) - 1, {UINT32_MAX, 41}}, {-(int64_t{1} << 39), {UINT32_MAX, 63}}});
  set_weights(op, {1});
  CHECK(result_of(op) == Values{1 << 30, -256});
}

TEST_CASE_FIXTURE(Row, "a 32-bit OFM takes neither zero point nor clamp") {
  KernelOp op = binary(Function::mul, {300, -300}, {300, 300}, kInt16);
  set_output(op, kInt32);
  op.ofm.zero_point = 5;
  CHECK(result_of(op) == Values{90000, -90000});
}

TEST_CASE_FIXTURE(Row, "32-bit operations shift, and ignore the multiplier") {
  KernelOp op = binary(Function::mul, {INT32_MIN, 1 << 30, 3}, {INT32_MIN, -6, 1 << 30}, kInt32);
  op.ofm_scale = {12345, 33};
  op.rounding = Rounding::natural;
  CHECK(result_of(op) == Values{1 << 29, -1, 0});
  op.function = Function::add;
  op.ofm_scale.shift = 1;
  CHECK(result_of(op) == Values{INT32_MIN, (1 << 29) - 3, (1 << 29) + 2});
  CHECK(notes.size() == 0);
  op.ofm_scale.shift = 0;
  CHECK(result_of(op)[0] == INT32_MIN);
  CHECK(notes.has(Unsettled::int32_overflow));
}

TEST_CASE_FIXTURE(Row, "shifts and leading zeros") {
  CHECK(result_of(unary(Function::clz, {0, 1, -1, 1 << 30}, kInt32)) == Values{32, 31, 0, 1});
  CHECK(result_of(binary(Function::shl, {3, -1, 5}, {31, 4, 0}, kInt32)) == Values{INT32_MIN, -16, 5});
  KernelOp op = binary(Function::shr, {-3, 3, INT32_MAX}, {1, 1, 31}, kInt32);
  op.rounding = Rounding::natural;
  CHECK(result_of(op) == Values{-1, 2, 1});
  CHECK(notes.size() == 0);
  result_of(binary(Function::shr, {1}, {32}, kInt32));
  CHECK(notes.has(Unsettled::shift_amount));
}

TEST_CASE_FIXTURE(Row, "operands are swapped before they are scaled") {
  KernelOp op = unary(Function::sub, {10, 20}, kUint8);
  op.ifm.zero_point = 4;
  op.uses_scalar = op.swap_operands = true;
  op.ifm2 = {.type = kUint8, .zero_point = 100};
  op.scalar = 200;
  op.opa_scale = {2, 0};
  op.opb_multiplier = 3;
  CHECK(result_of(op) == Values{200 - 18, 200 - 48});
  // A is 100 * 2^19 * 3 / 4, and B is shifted left by 19.
  op.scaled_operand = ScaledOperand::a;
  op.opa_scale = {3U << 29, 12};
  op.ofm_scale = {1, 19};
  CHECK(result_of(op) == Values{75 - 6, 75 - 16});
}

TEST_CASE_FIXTURE(Row, "leaky ReLU scales only what is negative") {
  KernelOp op = unary(Function::lrelu, {-100, 0, 100}, kInt16);
  op.ofm_scale = {1U << 30, 32};
  CHECK(result_of(op) == Values{-25, 0, 100});
}

TEST_CASE_FIXTURE(Row, "a padded average divides by the taps that it read") {
  KernelOp op = kernel(Function::average_pool, input({1, 3, 1}, {-1, -2, 9}), {1, 3, 1});
  op.x = {.span = 3, .pad_before = 1, .pad_after = 1};
  CHECK(result_of(op) == Values{-2, 2, 4});
  op.function = Function::max_pool;
  CHECK(result_of(op) == Values{-1, 9, 9});
}

TEST_CASE_FIXTURE(Row, "an 8-bit table counts from the type's least value") {
  std::vector<uint8_t> table(256);
  for (size_t i = 0; i < table.size(); ++i) table[i] = i / 2;
  KernelOp op = unary(Function::average_pool, {-128, 0, 127}, kInt8);
  use_table(op, table, 3);
  op.activation_max = 100;
  CHECK(result_of(op) == Values{0, 64, 114});
}

TEST_CASE_FIXTURE(Row, "a table of 32-bit entries is indexed after the zero point and clamp") {
  std::vector<int32_t> table(256);
  for (int i = 0; i < 256; ++i) table[i] = i << 20;
  KernelOp op = binary(Function::sub, {-128, 5, 9}, {127, 9, 9}, kInt8);
  set_output(op, kInt32);
  use_table(op, table, 4);
  op.clip_range = ClipRange::int8;
  op.ofm.zero_point = 127;
  CHECK(result_of(op) == Values{0, 251 << 20, 255 << 20});
}

TEST_CASE_FIXTURE(Row, "a 16-bit table interpolates") {
  std::vector<int16_t> table(1024);
  table[0] = 1000, table[1] = -256;
  table[1022] = 7, table[1023] = 3;
  KernelOp op = unary(Function::average_pool, {-32768, -32768 + 65, 32767}, kInt16);
  use_table(op, table);
  CHECK(result_of(op) == Values{1000, 870, 10});
}

TEST_CASE_FIXTURE(Row, "tanh and sigmoid are near the true curves, beyond 16 bits of input too") {
  const Values inputs{-32768, -4096, -1, 0, 777, 4096, 20000, 32767};
  KernelOp op = unary(Function::average_pool, inputs, kInt16);
  op.ofm_scale = {3, 0};
  for (const Activation curve : {Activation::tanh, Activation::sigmoid}) {
    op.activation = curve;
    const Values results = result_of(op);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double x = static_cast<double>(inputs[i]) / 4096;
      const double exact = curve == Activation::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x));
      CHECK(std::abs(static_cast<double>(results[i]) - 32768 * exact) < 2.5);
    }
  }
}

TEST_CASE("a 3D DMA leaves gaps after rows and planes") {
  Rig rig("ethos-u65-256");
  const FeatureMap source = rig.input({1, 1, 4}, {1, 2, 3, 4});
  const FeatureMap target = rig.input({1, 1, 10}, {0});
  rig.operations = {DmaOp{.source = {1, source.base[0]},
                          .target = {1, target.base[0], 3},
                          .length = 1,
                          .rows = 2,
                          .planes = 2,
                          .row_gap = 1,
                          .plane_gap = 2}};
  REQUIRE(rig.run() == "valid");
  CHECK(rig.read(target, {1, 1, 10}) == Values{1, 0, 2, 0, 0, 0, 3, 0, 4, 0});
  CHECK(rig.notes.has(Unsettled::strided_dma));
}

TEST_CASE_FIXTURE(Row, "weights that change between runs are decoded again") {
  KernelOp op = unary(Function::depthwise, {3}, kInt8);
  std::vector<ByteRange> streams;
  for (const int64_t weight : {2, -5}) {
    set_weights(op, {weight});
    streams.push_back(op.weights.cores[0]);
  }
  const Placement buffer{
      "weights", kScratchRegion, {input({1, 1, streams[0].size}, {0}).base[0], streams[0].size}};
  op.weights = {kScratchRegion, {buffer.bytes}};
  operations = {op};
  plan.constants = Buffer::copy_of(constants);
  plan.sizes[kScratchRegion] = std::ssize(scratch);
  Simulator simulator = Simulator::load(payload(), plan).value();
  ThreadPool pool;
  Values results;
  for (const ByteRange& stream : streams) {
    simulator.bytes(plan.inputs[0])[0] = std::byte{3};
    std::copy_n(&constants[stream.begin], stream.size, simulator.bytes(buffer).begin());
    REQUIRE(simulator.run(pool).ok());
    results.push_back(static_cast<int8_t>(simulator.bytes({.bytes = {op.ofm.base[0], 1}})[0]));
  }
  CHECK(results == Values{6, -15});
}

}  // namespace
}  // namespace tosakit::npu::test
