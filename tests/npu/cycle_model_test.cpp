#include "npu/isa/cycle_model.h"

#include <unistd.h>

#include "rig.h"

namespace tosakit::npu::test {
namespace {

// A 3x3 convolution of 32 channels to 32, with 8 KiB of weights in SRAM.
struct Layer : Rig {
  Layer() : op(kernel(Function::conv, allocate({18, 18, 32}, kInt8, Layout::nhcwb16), {16, 16, 32})) {
    op.ifm_depth = 32;
    op.y.span = op.x.span = 3;
    op.block = {8, 8, 16};
    op.ofm.layout = Layout::nhcwb16;
    op.weights = {kScratchRegion, {ByteRange{0, 8192}}};
    op.scales = {kScratchRegion, {ByteRange{0, 320}}};
  }

  int64_t cycles(std::vector<Operation> stream, const SystemChoice& choice = {}) {
    operations = std::move(stream);
    const CycleEstimate estimate = estimate_cycles(decode_stream(payload().words, accelerator), accelerator,
                                                   load_system_config(choice, accelerator));
    int64_t sum = 0;
    for (const StepTiming& step : estimate.steps) sum += step.cycles;
    CHECK(sum == estimate.cycles);
    return estimate.cycles;
  }

  KernelOp op;
  const DmaOp dma{.source = {kConstantRegion, 0}, .target = {kScratchRegion, 1 << 20}, .length = 8192};
};

TEST_CASE_FIXTURE(Layer, "a well-fed convolution keeps the MACs nearly busy") {
  const int64_t ideal = 16 * 16 * 32 * 32 * 9 / 128;
  CHECK(cycles({op}) > ideal);
  CHECK(cycles({op}) < ideal * 11 / 10);
}

TEST_CASE_FIXTURE(Layer, "small blocks wait for the weight decoder") {
  const int64_t large = cycles({op});
  op.block = {2, 2, 16};
  CHECK(cycles({op}) > 3 * large);
}

TEST_CASE_FIXTURE(Layer, "weights in flash are read again for each block, at the flash's speed") {
  op.weights.region = kConstantRegion;
  CHECK(cycles({op}) == 4 * 8192);
  CHECK(cycles({op}, {.system_config = "Ethos_U55_Deep_Embedded"}) == 8 * 8192);
  CHECK(cycles({op}, {.memory_mode = "Sram_Only"}) < 4 * 8192);
}

TEST_CASE_FIXTURE(Layer, "a DMA hides behind a kernel unless a wait is between them") {
  CHECK(cycles({dma}) == 64 + 8192);
  CHECK(cycles({dma, op}) == cycles({op}));
  CHECK(cycles({op, dma}) == cycles({op}));
  CHECK(cycles({dma, Wait{.for_dma = true}, op}) == cycles({op}) + cycles({dma}));
  CHECK(cycles({op, Wait(), dma}) == cycles({op}) + cycles({dma}));
}

TEST_CASE_FIXTURE(Layer, "each step of BLOCKDEP saves a little") {
  int64_t last = cycles({op, op});
  CHECK(last == 2 * cycles({op}));
  for (op.blockdep = 1; op.blockdep <= 3; ++op.blockdep) {
    CHECK(cycles({op, op}) < last);
    last = cycles({op, op});
  }
}

Result<SystemConfig> config_from(const std::vector<std::string>& contents) {
  SystemChoice choice{.system_config = "Board", .memory_mode = "Mode"};
  for (const std::string& content : contents) {
    choice.files.push_back(std::filesystem::temp_directory_path() /
                           text("tosakit-{}-{}.ini", getpid(), choice.files.size()));
    write_file(choice.files.back(), content);
  }
  auto config = capture([&] { return load_system_config(choice, find_accelerator("ethos-u65-256")); });
  for (const Path& path : choice.files) std::filesystem::remove(path);
  return config;
}

constexpr std::string_view kMode = "[Memory_Mode.Mode]\nconst_mem_area=Axi1\narena_mem_area=Axi1\n";

TEST_CASE("an INI file is read with inheritance, and a later file overrides it") {
  const std::string first =
      "\xef\xbb\xbf; " + std::string(500, 'x') +
      "\r\n[System_Config.Base]\r\n  core_clock = 2e8\r\n  AXI1_port: Dram\r\nDram_clock_scale=0.5\r\n"
      "[System_Config.Board]\ninherit=System_Config.Base\nDram_read_latency=7\ncore_clock=3e8";
  const SystemConfig config =
      config_from({first, text("{}[System_Config.Board]\nDram_read_latency=9", kMode)}).value();
  CHECK(config.core_clock == 3e8);
  CHECK(config.ports[1].name == "Dram");
  CHECK(config.ports[1].bytes_per_cycle == 8);
  CHECK(config.ports[1].read_latency == 9);
  CHECK(config.port_of(kScratchRegion) == 1);
  CHECK(config.port_of(kFastRegion) == 0);
}

TEST_CASE("a bad INI file is refused with the place") {
  const auto problem = [](std::string_view lines) {
    return config_from({text("[System_Config.Board]\n{}\n{}", lines, kMode)}).verdict().message();
  };
  CHECK_SAYS(problem("core_clock"), ".ini: line 2");
  CHECK_SAYS(problem("core_clock=1\ncore_clock=2"), ".ini: line 3");
  CHECK_SAYS(problem("Sram_clock_scale=0,5"), "[System_Config.Board] Sram_clock_scale=0,5 is not a number");
  CHECK_SAYS(problem("Sram_clock_scale=0"), "is not a number from");
  CHECK_SAYS(problem("axi0_port=Tape"), "is not one of Sram, Dram");
  CHECK_SAYS(problem("inherit=System_Config.Board"), "inherits from itself");
  CHECK_SAYS(problem("inherit=System_Config.Other"), "no section [System_Config.Other]; there is Board");
}

}  // namespace
}  // namespace tosakit::npu::test
