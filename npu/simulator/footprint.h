#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npu/isa/operation.h"

namespace tosakit::npu {

// The exact bytes of one region, or of SHRAM, that something reads or writes.
class Footprint {
 public:
  Footprint(std::string_view role, int region, std::vector<ByteRange> runs);
  Footprint(std::string_view role, const FeatureMap& map, const Box& box);

  // Such as "IFM".
  [[nodiscard]] std::string_view role() const { return role_; }
  [[nodiscard]] int region() const { return region_; }
  // In order, and with gaps between them.
  [[nodiscard]] const std::vector<ByteRange>& runs() const { return runs_; }
  [[nodiscard]] int64_t size() const;

  // The lowest address that both have.
  [[nodiscard]] std::optional<int64_t> shared_with(const Footprint& other) const;

 private:
  void normalise();

  std::string_view role_;
  int region_;
  std::vector<ByteRange> runs_;
};

// Such as "byte 0x40 of region 1".
std::string describe_address(int region, int64_t address);

// All that a kernel operation or a DMA touches.
struct Accesses {
  std::vector<Footprint> reads;   // A kernel operation's start with its IFM and IFM2, and end with its table.
  std::vector<Footprint> writes;  // The OFM, or the destination, is first.
};

Accesses accesses_of(const KernelOp& op, const Accelerator& accelerator);
Accesses accesses_of(const DmaOp& op);

// The weights and scale records.
std::vector<Footprint> parameter_reads(const KernelOp& op);
// What a part of the OFM needs of the IFM and IFM2.
std::vector<Footprint> input_reads(const KernelOp& op, const Box& output);

}  // namespace tosakit::npu
