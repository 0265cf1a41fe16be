#pragma once

#include <doctest/doctest.h>

#include <vector>

#include "npu/isa/scale_record.h"
#include "npu/simulator/simulator.h"

namespace tosakit::npu::test {

inline constexpr ElementType kInt8{1, true};
inline constexpr ElementType kUint8{1, false};
inline constexpr ElementType kInt16{2, true};
inline constexpr ElementType kInt32{4, true};

// From the low end of each byte.
class BitWriter {
 public:
  BitWriter& put(uint32_t value, int bits);
  // Padded with filler to a multiple of 16 bytes.
  std::vector<std::byte> finish();

 private:
  std::vector<bool> bits_;
};

// Builds a stream and its memory by hand. Operations come out sound, for a test to run or to damage.
class Rig {
 public:
  explicit Rig(std::string_view name = "ethos-u55-128") : accelerator(find_accelerator(name)) {}

  // Dense maps in fresh bytes of the scratch region. An input's values are repeated to fill it.
  FeatureMap allocate(const Extent& size, ElementType type = kInt8, Layout layout = Layout::nhwc);
  FeatureMap input(const Extent& size, const std::vector<int64_t>& values, ElementType type = kInt8,
                   Layout layout = Layout::nhwc);
  ByteRange constant(std::span<const std::byte> bytes);

  // With a unit scale, no clamp, a small block, and a fresh OFM of the IFM's type.
  KernelOp kernel(Function function, const FeatureMap& ifm, const Extent& size);
  // `weights` are [channel][tap][input]. The operation's shapes and block must be final.
  void set_weights(KernelOp& op, const std::vector<int64_t>& weights);
  void set_scales(KernelOp& op, const std::vector<ScaleRecord>& records);
  void set_output(KernelOp& op, ElementType type, Layout layout = Layout::nhwc);
  void fit_shram(KernelOp& op) const;
  DmaOp load_table(std::span<const std::byte> table, int slot = 0);

  template <class Op>
  Op& at(size_t index) {
    return std::get<Op>(operations[index]);
  }

  [[nodiscard]] Payload payload() const;
  // "valid", or the verdict's message.
  std::string run(Target target = best_target(), size_t threads = 1);
  // Adds the operation, runs, and gives its OFM.
  std::vector<int64_t> result_of(const KernelOp& op);
  [[nodiscard]] std::vector<int64_t> read(const FeatureMap& map, const Extent& size) const;

  const Accelerator& accelerator;
  std::vector<Operation> operations;
  MemoryPlan plan;
  std::vector<std::byte> constants;
  std::vector<std::byte> scratch;  // Before a run.
  std::vector<std::byte> after;
  Notes notes;
};

// Written from the description of the registers, apart from the simulator's own addressing.
int64_t address_of(const FeatureMap& map, int64_t y, int64_t x, int64_t c);

}  // namespace tosakit::npu::test

#define CHECK_SAYS(message, part)                \
  do {                                           \
    const std::string said = (message);          \
    INFO(said);                                  \
    CHECK(said.find(part) != std::string::npos); \
  } while (false)
