#pragma once

#include <atomic>
#include <vector>

#include "npu/simulator/machine.h"

namespace tosakit::npu {

// Takes an operation's raw results through bias, scale, activation and table, into its OFM.
class OutputStage {
 public:
  // No value's magnitude exceeds `bound`. `scale` applies unless the operation has a scale for each channel.
  OutputStage(const Machine& machine, const Step& step, Scale scale, int64_t bound);
  ~OutputStage();
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;

  // Whole pixels, counted row by row. Threads may write different pixels at once.
  template <class Value>
  void write(const Value* values, int64_t first_pixel, int64_t pixels) const;

 private:
  // Each is an array with an entry for each element of a period.
  enum Column : uint8_t { bias, multiplier, nudge, negative_nudge, shift, kColumns };

  [[nodiscard]] bool lay_out_words(Scale scale, int64_t bound);
  void lay_out_columns(Scale scale, int64_t bound);
  template <class Value>
  void convert_words(const Value* values, int64_t first, int64_t count, std::byte* elements) const;

  [[nodiscard]] const int64_t* column(Column which) const { return columns_.data() + which * period_; }
  [[nodiscard]] int64_t activate(int64_t scaled) const;
  template <class Value>
  void convert(const Value* values, int64_t first, int64_t count, std::byte* elements) const;

  const Machine& machine_;
  const Step& step_;
  const KernelOp& op_;
  int64_t channels_;  // With a scale of their own.
  int64_t period_;    // A number of elements after which the channels' scales repeat.
  Buffer words_;      // The arrays of a WordScaleRun, if one serves. The next two are then empty.
  std::vector<int64_t> columns_;
  std::vector<Scaler> scalers_;
  IntegerRange clip_;
  bool only_clips_ = true;
  bool fits_64_bits_ = true;
  mutable std::atomic<bool> saturated_ = false;
};

}  // namespace tosakit::npu
