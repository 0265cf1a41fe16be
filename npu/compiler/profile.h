#pragma once

#include <string>
#include <vector>

#include "npu/isa/operation.h"

// What the schedules that share an arena do with time and with the fastest memory, for reports. Times are the
// NPU's cycles, with each partition run once.
namespace tosakit::npu {

struct Tradeoff {
  int64_t bytes = 0;
  int64_t cycles = 0;
};

// The layers that come from one operator.
struct OperatorProfile {
  std::string origin;
  std::string function;  // Of the slowest layer,
  Extent size;           // and the size of its output.
  int64_t cycles = 0;
  int64_t macs = 0;
  int64_t jobs = 0;
  int64_t stripes = 0;       // The most that any of its layers has.
  int64_t weight_bytes = 0;  // With the scale records.
  bool is_buffered = false;
};

struct Occupant {
  enum class Kind : uint8_t { map, rolling_buffer, weights };

  struct Stay {
    ByteRange bytes;
    int64_t start = 0;
    int64_t end = 0;
  };

  std::string name;
  Kind kind = Kind::map;
  std::vector<Stay> stays;
};

struct Profile {
  Tradeoff chosen;
  std::vector<Tradeoff> curve;  // Estimates for other limits, smallest first. Each is faster than the last.
  std::vector<OperatorProfile> operators;
  std::vector<Occupant> occupants;
};

}  // namespace tosakit::npu
