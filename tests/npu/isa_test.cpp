#include <algorithm>
#include <cstring>

#include "npu/isa/weight_decoder.h"
#include "npu/isa/weight_order.h"
#include "rig.h"

namespace tosakit::npu::test {
namespace {

using Words = std::vector<uint32_t>;

std::string failure_of(FunctionRef<void()> work) { return verdict_of(work).message(); }

std::string decoding(const Words& words) {
  return failure_of([&] { decode_stream(words, find_accelerator("ethos-u55-128")); });
}

TEST_CASE("each accelerator has its configuration word") {
  Words found;
  for (const Accelerator& accelerator : all_accelerators()) found.push_back(accelerator.config_word());
  CHECK(found == Words{0x1005, 0x1006, 0x1807, 0x3008, 0x10003008, 0x10006009});
  CHECK_SAYS(failure_of([] { accelerator_for_config(0x20000018); }), "Ethos-U85 (ethos-u85-256)");
  CHECK_SAYS(failure_of([] { find_accelerator("u55"); }), "ethos-u65-512");
}

TEST_CASE("commands are disassembled field by field") {
  const Words words{0x80450105, 0x001f4024, 0x40000000, 0x00014000, 0x10, 0x00020005, 0xffff0000};
  CHECK(join(read_instructions(words), "\n", disassemble) ==
        "0x0000  IFM_PRECISION     sign=signed size=16 layout=nhcwb16 scaled=both rounding=natural\n"
        "0x0004  OFM_SCALE         multiplier=1073741824 shift=31\n"
        "0x000c  IFM_BASE0         0x100000010\n"
        "0x0014  POOL              mode=reduce_sum\n"
        "0x0018  STOP              mask=65535");
}

TEST_CASE("a damaged stream is refused with its cause") {
  CHECK_SAYS(decoding({}), "is empty");
  CHECK_SAYS(decoding({0x00000100}), "without a STOP");
  CHECK_SAYS(decoding({0x00004000}), "without a STOP");
  CHECK_SAYS(decoding({0x00000100, 0x00000777, 0}),
             "command 0x0004: 0x00000777 is no Ethos-U55 or U65 command");
  CHECK_SAYS(decoding({0x000c0105, 0x00000002, 0}),
             "command 0x0004 (CONV): IFM_PRECISION.size has the reserved value 3");
  CHECK_SAYS(decoding({0x000a0006, 0}), "ELEMENTWISE.mode has the reserved value 10");
}

TEST_CASE("what is written reads back, and no register is written twice with one value") {
  for (const Accelerator& accelerator : all_accelerators()) {
    Rig rig(accelerator.name);
    KernelOp conv = rig.kernel(Function::conv, rig.allocate({9, 9, 3}, kUint8), {3, 4, 5});
    conv.ifm.zero_point = 255;
    conv.ifm.stride_y = -27;
    conv.ifm_depth = 3;
    conv.y = {.span = 5, .stride = 3, .dilation = 2, .pad_before = 2};
    conv.x = {.span = 2, .stride = 2, .pad_after = 1};
    rig.set_weights(conv, {1});
    KernelOp add = rig.kernel(Function::add, rig.allocate({1, 1, 1}, kInt16), {1, 1, 1});
    add.uses_scalar = true;
    add.ifm2.type = kInt16;
    add.scalar = -32768;
    add.activation = Activation::table;
    add.table = 7;
    add.shram.ifm2_start = 0;
    rig.operations = {conv, Wait{.remaining = 1}, rig.load_table(std::vector<std::byte>(16)), add};
    const Words words = rig.payload().words;
    const std::vector<Step> steps = decode_stream(words, accelerator);
    CHECK(std::ranges::equal(steps, rig.operations, {}, &Step::operation));
    rig.operations.emplace_back(add);
    CHECK(rig.payload().words.size() == words.size() + 1);
  }
}

TEST_CASE("a value that its field cannot hold is not written") {
  StreamWriter writer(find_accelerator("ethos-u55-32"));
  CHECK_SAYS(failure_of([&] {
               writer.add(KernelOp{.size = {65537, 1, 1}});
             }),
             "OFM_HEIGHT_M1 cannot hold 65536");
  CHECK_SAYS(failure_of([&] { writer.add(KernelOp{.x = {.stride = 5}}); }), "KERNEL_STRIDE.x_high");
  CHECK_SAYS(failure_of([&] { writer.add(DmaOp{.source = {0, int64_t{1} << 32}}); }), "DMA0_SRC");
}

TEST_CASE("both payload formats read back, and no part of one passes for the whole") {
  for (const PayloadFormat format : {PayloadFormat::cop1, PayloadFormat::cop2}) {
    const bool is_cop2 = format == PayloadFormat::cop2;
    const Payload payload{&find_accelerator("ethos-u65-512"), Words(70000, 0x100), format, is_cop2,
                          is_cop2 ? 4096U : 0};
    const std::vector<std::byte> bytes = write_payload(payload);
    CHECK(std::memcmp(bytes.data(), is_cop2 ? "COP2" : "COP1", 4) == 0);
    CHECK(bytes.size() == 4 * 70000 + (is_cop2 ? 64 : 32));
    const Payload read = parse_payload(bytes);
    CHECK(read.accelerator == payload.accelerator);
    CHECK(read.words == payload.words);
    CHECK(read.separate_io == is_cop2);
    CHECK(read.fast_memory_size == payload.fast_memory_size);
    for (size_t size = 1; size < 100; ++size)
      CHECK_SAYS(failure_of([&] { parse_payload(std::span(bytes).first(size)); }), "cut short");
  }
}

TEST_CASE("a slice with a palette, quotients and zero runs is decoded") {
  BitWriter bits;
  bits.put(1, 3).put(2, 15).put(1, 3).put(0, 1).put(1, 1);  // Three weights; both divisors are 2.
  bits.put(4, 5).put(1, 5).put(2, 3).put(3, 4).put(14, 4);  // The palette is -1 and 7, and the offset 4.
  // The indices are 1, 7 and 0, so the quotients 0, 3 and 0. The runs are 1, 0, 5 and 2.
  bits.put(0b0110, 12).put(0b0101100, 12).put(0b01, 2);
  bits.put(0b011, 3).put(0b0101, 4);
  const std::vector<std::byte> bytes = bits.finish();
  // Index 7 stands for 7 - 2 + 4, which is -4.
  CHECK(decode_weights(bytes, 11) == std::vector<int16_t>{0, 7, -4, 0, 0, 0, 0, 0, -1, 0, 0});
  CHECK_SAYS(failure_of([&] { decode_weights(bytes, 10); }), "more than the 10");
  CHECK_SAYS(failure_of([&] { decode_weights(bytes, 12); }), "holds 11 weights");
  CHECK_SAYS(failure_of([&] { decode_weights(std::span(bytes).first(7), 11); }), "ends inside a slice");
  CHECK_SAYS(failure_of([&] { decode_weights(BitWriter().put(6, 3).put(0, 20).finish(), 1); }), "no palette");
}

TEST_CASE("weights lie where each order puts them") {
  KernelOp op{.size = {1, 1, 20}, .ifm_depth = 40, .x = {.span = 9}, .block = {1, 2, 16}};
  const auto position = [&](int64_t channel, int64_t tap, int64_t input) {
    int64_t found = -1;
    WeightOrder(op, find_accelerator("ethos-u65-512"), static_cast<int>(channel % op.cores))
        .for_each([&](const WeightOrder::Run& run) {
          if (run.channel == channel && run.tap == tap && run.input == input) found = run.position;
        });
    return found;
  };
  // 64 weights for each group of outputs and inputs; four input groups to a tap; eight taps to a sub-kernel.
  CHECK(position(1, 0, 8) == 64 + 8);
  CHECK(position(8, 1, 0) == 8 * 256 + 256);
  CHECK(position(0, 8, 0) == 2 * 8 * 256);
  CHECK(position(0, 0, 32) == 2 * 9 * 256);
  CHECK(position(16, 0, 0) == 2 * 2 * 9 * 256);
  op.part_kernel = true;
  CHECK(position(8, 1, 0) == 8 * 64 + 64);
  CHECK(position(0, 0, 8) == 2 * 8 * 64);
  CHECK(position(0, 0, 16) == 2 * 2 * (8 + 4) * 64);
  op.function = Function::depthwise;
  CHECK(position(9, 2, 0) == 8 * 8 + 2 * 8 + 1);
  op.cores = 2;
  CHECK(position(9, 2, 0) == 2 * 8 + 4);
}

}  // namespace
}  // namespace tosakit::npu::test
