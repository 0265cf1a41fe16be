// Each test damages a stream that is first shown to be sound.
#include <algorithm>

#include "npu/isa/shram.h"
#include "rig.h"

namespace tosakit::npu::test {
namespace {

constexpr Extent kSize{8, 8, 16};

// A convolution whose weights a DMA brings, a table, and then a DMA that reuses the weights' buffer.
struct Network : Rig {
  enum Index : uint8_t { kFetch, kFetchWait, kConv, kLoad, kLoadWait, kLookUp, kConvWait, kRefetch };

  explicit Network(std::string_view name = "ethos-u55-128") : Rig(name) {
    KernelOp first = kernel(Function::conv, input(kSize, {1, -2, 3}), kSize);
    first.ifm_depth = kSize.depth;
    first.y = first.x = {.span = 3, .pad_before = 1, .pad_after = 1};
    set_output(first, kInt8, Layout::nhcwb16);
    set_weights(first, {1, 0, -1, 2, 0});
    const ByteRange weights = first.weights.cores[0];
    const int64_t buffer = allocate({1, 1, weights.size}).base[0];
    const DmaOp fetch{.source = {kConstantRegion, weights.begin},
                      .target = {kScratchRegion, buffer},
                      .length = weights.size};
    first.weights = {kScratchRegion, {ByteRange{buffer, weights.size}}};

    KernelOp second = kernel(Function::average_pool, first.ofm, kSize);
    second.activation = Activation::table;
    fit_shram(second);
    plan.outputs.push_back({"the output", kScratchRegion, {second.ofm.base[0], kSize.volume()}});
    operations = {fetch, Wait{.for_dma = true}, first};
    operations.insert(operations.end(), {load_table(std::vector<std::byte>(256)), Wait{.for_dma = true},
                                         second, Wait{.remaining = 1}, fetch});
    // The smallest parts have no room for a table while the convolution runs.
    if (accelerator.banks == 16) operations.insert(operations.begin() + kLoad, Wait());
    REQUIRE(run() == "valid");
    REQUIRE(notes.size() == 0);
  }

  KernelOp& conv() { return at<KernelOp>(kConv); }
  KernelOp& look_up() { return std::get<KernelOp>(operations.end()[-3]); }
  void remove(Index index) { operations.erase(operations.begin() + index); }
};

TEST_CASE_FIXTURE(Network, "a hazard is unpredictable, and names its command") {
  conv().ifm.base[0] += 1 << 20;
  const Payload damaged = payload();
  const Verdict verdict = Simulator::load(damaged, plan).verdict();
  CHECK(verdict.status == Status::unpredictable);
  const auto word = std::ranges::find(damaged.words, 2U) - damaged.words.begin();
  CHECK_SAYS(verdict.message(), text("command {:#06x} (CONV): hazard outside_region: the IFM", 4 * word));
}

TEST_CASE_FIXTURE(Network, "an access outside a region") {
  SUBCASE("one byte past the end") { look_up().ofm.base[0] += 1; }
  SUBCASE("before the start") { conv().ifm.stride_y = -conv().ifm.stride_y; }
  SUBCASE("in a region that is not there") { conv().ofm.region = 5; }
  SUBCASE("for scales") { conv().scales.cores[0].begin = std::ssize(constants); }
  SUBCASE("by a DMA") { at<DmaOp>(kFetch).source.address = std::ssize(constants) - 16; }
  SUBCASE("past the end of SHRAM") { at<DmaOp>(kLoad).target.address += 2048 - 240; }
  SUBCASE("by a vast OFM with no strides") {
    look_up().size = {65536, 65536, 65536};
    look_up().ofm.stride_x = look_up().ofm.stride_y = 0;
  }
  CHECK_SAYS(run(), "hazard outside_region");
}

TEST_CASE_FIXTURE(Network, "a read of bytes that nothing wrote") {
  SUBCASE("the input's last byte") { plan.inputs[0].bytes.size -= 1; }
  SUBCASE("a row that the producer left out") { conv().size.height -= 1; }
  SUBCASE("weights that were not all fetched") { at<DmaOp>(kFetch).length -= 16; }
  SUBCASE("another table") { look_up().table = 1; }
  SUBCASE("by a DMA") {
    at<DmaOp>(kFetch).source = {kScratchRegion, conv().ofm.base[0]}, at<DmaOp>(kFetch).length = 16;
  }
  CHECK_SAYS(run(), "hazard unwritten_read");
}

TEST_CASE("a DMA may carry unwritten bytes along, but nothing may use them") {
  Rig rig;
  const FeatureMap source = rig.input({1, 1, 20}, {7});
  const FeatureMap copy = rig.allocate({1, 1, 32});
  rig.operations = {DmaOp{.source = {1, source.base[0]}, .target = {1, copy.base[0]}, .length = 32},
                    Wait{.for_dma = true}};
  CHECK(rig.result_of(rig.kernel(Function::abs, copy, {1, 1, 20})) == std::vector<int64_t>(20, 7));
  rig.at<KernelOp>(2).size.depth = 21;
  CHECK_SAYS(rig.run(), "hazard unwritten_read");
}

TEST_CASE_FIXTURE(Network, "a DMA of no bytes, whose addresses nothing would check") {
  at<DmaOp>(kRefetch) = {.source = {kConstantRegion, 0}, .target = {kConstantRegion, 288}};
  CHECK_SAYS(run(), "a DMA must copy at least one byte");
}

TEST_CASE_FIXTURE(Network, "a write to the constants") {
  SUBCASE("by a kernel") { look_up().ofm.region = kConstantRegion, look_up().ofm.base[0] = 0; }
  SUBCASE("by a DMA") { at<DmaOp>(kRefetch).target = {kConstantRegion, 0}; }
  CHECK_SAYS(run(), "hazard constant_write");
}

TEST_CASE_FIXTURE(Network, "a missing DMA wait") {
  SUBCASE("for weights") { remove(kFetchWait); }
  SUBCASE("for a table") { remove(kLoadWait); }
  SUBCASE("that waits for too few") { at<Wait>(kFetchWait).remaining = 1; }
  CHECK_SAYS(run(), "hazard missing_dma_wait");
}

TEST_CASE("a U55 has one DMA in flight, and a U65 two") {
  for (const bool is_u55 : {true, false}) {
    Network network(is_u55 ? "ethos-u55-256" : "ethos-u65-256");
    network.operations[Network::kFetchWait] = network.operations[Network::kLoad];
    CHECK_SAYS(network.run(), is_u55 ? "valid" : "hazard missing_dma_wait");
  }
}

TEST_CASE_FIXTURE(Network, "a missing kernel wait") {
  SUBCASE("before weights are replaced") { remove(kConvWait); }
  SUBCASE("that waits for too few") { at<Wait>(kConvWait).remaining = 2; }
  SUBCASE("before a table is replaced") { operations[kRefetch] = operations[kLoad]; }
  SUBCASE("before a result is copied") {
    at<DmaOp>(kRefetch).source = {kScratchRegion, look_up().ofm.base[0]};
    at<DmaOp>(kRefetch).length = 16;
  }
  CHECK_SAYS(run(), "hazard missing_kernel_wait");
}

TEST_CASE_FIXTURE(Network, "a BLOCKDEP that lets a block read ahead of its producer") {
  // The producer has 16 blocks, in four rows of four.
  look_up().blockdep = 3;
  REQUIRE(run() == "valid");
  // The first job now reads the producer's 14th block, which is the third from its end.
  look_up().block = {8, 4, 16};
  fit_shram(look_up());
  CHECK_SAYS(run(), "hazard blockdep: BLOCKDEP 3 lets job 1");
  // The second job reads the last block.
  look_up().blockdep = 2;
  CHECK_SAYS(run(), "hazard blockdep: BLOCKDEP 2 lets job 2");
  look_up().blockdep = 1;
  CHECK(run() == "valid");
  look_up().blockdep = 3;
  operations.insert(operations.begin() + kLookUp, Wait());
  CHECK(run() == "valid");
}

TEST_CASE("each sub-kernel and each part of the depth is a job of its own") {
  for (const int64_t length : {8, 16, 24, 32}) {
    Rig rig;
    // The producer's last block is its last two pixels, or its last 16 channels.
    const KernelOp row = rig.kernel(Function::abs, rig.input({1, length, 1}, {1}), {1, length, 1});
    KernelOp pool = rig.kernel(Function::max_pool, row.ofm, {1, 1, 1});
    pool.x.span = length;
    const KernelOp pixel = rig.kernel(Function::abs, rig.input({1, 1, 4 * length}, {1}), {1, 1, 4 * length});
    KernelOp sum = rig.kernel(Function::reduce_sum, pixel.ofm, {1, 1, 1});
    sum.ifm_depth = 4 * length;
    pool.blockdep = sum.blockdep = 3;
    rig.operations = {row, pool};
    CHECK_SAYS(rig.run(), length <= 24 ? "hazard blockdep" : "valid");
    rig.operations = {pixel, sum};
    CHECK_SAYS(rig.run(), length <= 24 ? "hazard blockdep" : "valid");
  }
}

TEST_CASE_FIXTURE(Network, "input and output that overlap") {
  plan.outputs.clear();
  SUBCASE("element for element are safe") {
    look_up().ofm = look_up().ifm;
    CHECK(run() == "valid");
    CHECK(notes.size() == 0);
  }
  SUBCASE("behind the reads are named") {
    look_up().ofm = look_up().ifm;
    look_up().ofm.base[0] -= 2 * look_up().ofm.stride_y;
    CHECK(run() == "valid");
    CHECK(notes.has(Unsettled::partial_overlap));
  }
  SUBCASE("ahead of the reads are not") {
    look_up().ofm = look_up().ifm;
    look_up().ofm.base[0] += 32;
    CHECK_SAYS(run(), "hazard unsafe_overlap");
  }
  SUBCASE("under a kernel's window are not") {
    conv().ofm = conv().ifm;
    CHECK_SAYS(run(), "(CONV): hazard unsafe_overlap");
  }
  SUBCASE("within the OFM are not") {
    look_up().ofm.stride_y -= 16;
    CHECK_SAYS(run(), "hazard unsafe_overlap");
  }
  SUBCASE("with the weights are not") {
    conv().ofm.base[0] = conv().weights.cores[0].begin;
    CHECK_SAYS(run(), "hazard unsafe_overlap: its weight stream");
  }
  SUBCASE("in a DMA are not") {
    at<DmaOp>(kRefetch).source = {kScratchRegion, at<DmaOp>(kRefetch).target.address + 16};
    CHECK_SAYS(run(), "hazard unsafe_overlap");
  }
}

TEST_CASE_FIXTURE(Network, "a block or SHRAM layout that does not fit") {
  SUBCASE("too large a block for the layout") { conv().block = {16, 16, 16}; }
  SUBCASE("too large a block for any") { conv().block.depth = 136; }
  SUBCASE("part of a micro-block") { conv().block.width = 3; }
  SUBCASE("too few IFM banks") { conv().shram.ifm_end = 3; }
  SUBCASE("accumulators in the tables") { conv().shram.accumulator_start = 21; }
  SUBCASE("IFM in the accumulators") { conv().shram.ifm_end += 1; }
  SUBCASE("IFM2 on top of the IFM") {
    look_up().function = Function::add;
    look_up().ifm2 = look_up().ifm;
    fit_shram(look_up());
    REQUIRE(run() == "valid");
    look_up().shram.ifm2_start = kOutputBanks;
  }
  CHECK_SAYS(run(), "hazard block_layout");
}

TEST_CASE("a table that is used after it was overwritten") {
  Network network("ethos-u55-64");
  const KernelOp look_up = network.look_up();
  KernelOp plain = network.kernel(Function::abs, network.conv().ifm, kSize);
  network.operations.resize(network.operations.size() - 2);
  SUBCASE("by another operation's buffers") {
    network.operations.emplace_back(plain);
    REQUIRE(network.run() == "valid");
    network.operations.emplace_back(look_up);
  }
  SUBCASE("by an operation that starts too early") {
    plain.blockdep = 1;
    network.operations.emplace_back(plain);
  }
  SUBCASE("in part, by another table") {
    network.operations.insert(
        network.operations.end(),
        {Wait(), network.load_table(std::vector<std::byte>(64)), Wait{.for_dma = true}, look_up});
  }
  CHECK_SAYS(network.run(), "hazard table_overwritten");
}

TEST_CASE("larger parts keep their tables, but each core needs its own") {
  Rig rig("ethos-u65-512");
  const FeatureMap ifm = rig.input(kSize, {1});
  KernelOp look_up = rig.kernel(Function::abs, ifm, kSize);
  look_up.activation = Activation::table;
  rig.operations = {rig.load_table(std::vector<std::byte>(256)), Wait{.for_dma = true},
                    rig.kernel(Function::abs, ifm, kSize), look_up};
  REQUIRE(rig.run() == "valid");
  rig.at<DmaOp>(0).core_mask = 1;
  CHECK_SAYS(rig.run(), "did not load the table into every core");
}

TEST_CASE_FIXTURE(Network, "misalignment") {
  SUBCASE("of a brick's base") { conv().ofm.base[0] += 8; }
  SUBCASE("of a brick's stride") { conv().ofm.stride_y += 8; }
  SUBCASE("of 16-bit elements") { look_up().ifm = FeatureMap::dense(1, 1, kInt16, Layout::nhwc, kSize); }
  SUBCASE("of weights") { conv().weights.cores[0].begin += 4; }
  SUBCASE("of the scales' length") { conv().scales.cores[0].size += 2; }
  SUBCASE("of a DMA's source") { at<DmaOp>(kFetch).source.address += 1; }
  SUBCASE("of a DMA's length") { at<DmaOp>(kLoad).length += 4; }
  CHECK_SAYS(run(), "hazard misaligned");
}

TEST_CASE("an accumulator that is too narrow for its sum") {
  Rig rig;
  KernelOp op;
  SUBCASE("of products") {
    // 512 * 128 * -32768 is the least that 32 bits hold.
    for (const int64_t weight : {128, 129}) {
      op = rig.kernel(Function::conv, rig.input({1, 1, 512}, {-32768}, kInt16), {1, 1, 1});
      op.ifm_depth = 512;
      rig.set_weights(op, {weight});
      rig.operations = {op};
      CHECK_SAYS(rig.run(),
                 weight == 128 ? "valid" : "(CONV): hazard accumulator_overflow: the sum -2164260864");
    }
    op.accumulator = AccumulatorType::int40;
    rig.fit_shram(op);
    rig.operations = {op};
    CHECK(rig.run() == "valid");
  }
  SUBCASE("of channels") {
    for (const int64_t last : {0, 1}) {
      op = rig.kernel(Function::reduce_sum, rig.input({1, 1, 2}, {INT32_MAX, last}, kInt32), {1, 1, 1});
      op.ifm_depth = 2;
      rig.operations = {op};
      CHECK_SAYS(rig.run(), last == 0 ? "valid" : "hazard accumulator_overflow");
    }
  }
}

TEST_CASE_FIXTURE(Network, "an operation beyond the hardware's limits") {
  SUBCASE("a stride of 4") { conv().x.stride = 4; }
  SUBCASE("a tall kernel") { conv().y.span = 65; }
  SUBCASE("a 32-bit convolution") { conv().ifm.type = kInt32; }
  SUBCASE("an 8-bit shift") { look_up().function = Function::shl; }
  SUBCASE("a large padded average") { look_up().x = {.span = 9, .pad_before = 8}; }
  SUBCASE("a 2D DMA on a U55") { at<DmaOp>(kFetch).target.axes = 2; }
  CHECK_SAYS(run(), "hazard beyond_limits");
}

TEST_CASE_FIXTURE(Network, "a write over a tensor that is still live") {
  plan.preserved = {{"tensor 9", kScratchRegion, {0, kSize.volume()}}};
  REQUIRE(run() == "valid");
  plan.preserved[0].bytes = {conv().ofm.base[0] + kSize.volume() - 1, 1};
  CHECK_SAYS(run(), "(CONV): hazard arena_overlap");
  CHECK_SAYS(run(), "tensor 9 is still live");
}

TEST_CASE_FIXTURE(Network, "an output that is never written") {
  SUBCASE("at all") { operations.resize(kLookUp); }
  SUBCASE("to its end") { look_up().size.height -= 1; }
  SUBCASE("but shares the input's bytes") { plan.outputs[0].bytes = plan.inputs[0].bytes; }
  SUBCASE("by a stream that only stops") { operations.clear(); }
  CHECK_SAYS(run(), "the command stream never writes");
}

TEST_CASE_FIXTURE(Network, "weights that do not suit their operation") {
  SUBCASE("too few") { conv().x = {.span = 5, .pad_before = 2, .pad_after = 2}; }
  SUBCASE("too many") { conv().x = {}; }
  SUBCASE("as many, for fewer channels") { conv().ifm_depth = 15; }
  CHECK_SAYS(run(), "(CONV): the weight stream");
}

TEST_CASE("a stream may read what an earlier one left, unless the CPU has written there") {
  Rig rig;
  const KernelOp first = rig.kernel(Function::abs, rig.input(kSize, {-5}), kSize);
  const KernelOp second = rig.kernel(Function::abs, first.ofm, kSize);
  rig.plan.sizes[kScratchRegion] = std::ssize(rig.scratch);
  const auto load = [&](const KernelOp& op, Regions* shared) {
    rig.operations = {op};
    return Simulator::load(rig.payload(), rig.plan, best_target(), shared).verdict().message();
  };
  Regions regions(rig.plan.sizes);
  CHECK(load(first, &regions).empty());
  CHECK(load(second, &regions).empty());
  CHECK_SAYS(load(second, nullptr), "hazard unwritten_read");
  regions.forget(kScratchRegion, {first.ofm.base[0] + 100, 1});
  CHECK_SAYS(load(second, &regions), "hazard unwritten_read");
}

TEST_CASE_FIXTURE(Network, "behaviour that public sources do not settle is named") {
  Unsettled kind{};
  SUBCASE("truncation") { kind = Unsettled::truncation, conv().rounding = Rounding::truncate; }
  SUBCASE("a scaled maximum") {
    kind = Unsettled::scaled_max_pool;
    look_up().function = Function::max_pool;
    look_up().ofm_scale = {3, 1};
  }
  SUBCASE("tiles in NHWC") { kind = Unsettled::nhwc_tiles, conv().ifm.height0 = 4; }
  SUBCASE("STRIDE_X in bricks") { kind = Unsettled::brick_stride, conv().ofm.stride_x = 32; }
  SUBCASE("part of a granule") { kind = Unsettled::granule, conv().shram.accumulator_start += 1; }
  SUBCASE("a global scale on a convolution") { kind = Unsettled::unused_scale, conv().global_scale = true; }
  SUBCASE("lanes past the last channel") {
    kind = Unsettled::brick_padding;
    KernelOp narrow = kernel(Function::abs, conv().ifm, {8, 8, 5});
    narrow.ofm = conv().ofm;
    operations.insert(operations.begin() + kLookUp, narrow);
  }
  REQUIRE(run() == "valid");
  CHECK(notes.has(kind));
  REQUIRE(notes.size() == 1);
  CHECK(notes.lines()[0].starts_with("command 0x"));
}

TEST_CASE_FIXTURE(Network, "a register that nothing set is named") {
  Payload stream = payload();
  std::erase(stream.words, static_cast<uint32_t>(Code::ifm_upscale));
  CHECK_SAYS(join(Simulator::load(stream, plan).value().notes().lines()), "taken to be 0: IFM_UPSCALE");
}

}  // namespace
}  // namespace tosakit::npu::test
