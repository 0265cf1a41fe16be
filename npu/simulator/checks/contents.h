#pragma once

#include "npu/simulator/findings.h"
#include "npu/simulator/footprint.h"
#include "npu/simulator/regions.h"

namespace tosakit::npu {

// Follows which bytes of each region and of SHRAM hold a value, as the steps go by in order.
class Contents {
 public:
  Contents(const MemoryPlan& plan, Regions& regions, const Accelerator& accelerator, Notes& notes);

  // Comes first: it refuses an operation whose accesses could not be listed in proportion to its regions.
  void check_size(const Operation& operation) const;
  void apply(const Step& step, const Accesses& accesses);
  void check_outputs() const;

 private:
  using State = Regions::State;
  using enum Regions::State;

  // A byte of the table page.
  struct TableByte {
    const Step* loader = nullptr;
    const Step* spoiler = nullptr;  // What has used the bank as a buffer since.
  };

  [[nodiscard]] int64_t size_of(int region) const;
  [[nodiscard]] State* states(int region) const { return states_[region].data<State>(); }
  [[nodiscard]] std::optional<int64_t> find(int region, const ByteRange& range, State state) const;

  void check_bounds(const Footprint& footprint) const;
  void check_writable(const Footprint& footprint) const;
  void check_read(const Step& step, const Footprint& read);
  void check_table(const ByteRange& table) const;
  void doubt_brick_padding(const KernelOp& op);
  void apply_kernel(const Step& step, const Accesses& accesses);
  void apply_dma(const Step& step, const Accesses& accesses);

  const MemoryPlan& plan_;
  const Accelerator& accelerator_;
  Notes& notes_;
  std::array<Buffer, kRegions + 1> states_;  // The constants need none.
  std::vector<Footprint> preserved_;
  std::vector<TableByte> table_page_;
  std::vector<Footprint> untouched_outputs_;
  bool has_doubts_ = false;
};

}  // namespace tosakit::npu
