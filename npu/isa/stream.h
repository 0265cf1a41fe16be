#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npu/isa/instruction.h"
#include "npu/isa/operation.h"

// Operations to command words, and back. One binding of members to register fields serves both ways.
namespace tosakit::npu {

struct Step {
  Operation operation;
  size_t offset = 0;          // Of the command that starts it, in bytes.
  std::optional<Code> unset;  // A register that it uses and nothing has set. It reads as 0.
};

// Such as "CONV", "POOL max" or "DMA_START".
std::string name_of(const Operation& operation);
// Such as "command 0x01a4 (CONV)".
std::string describe(const Step& step);

// Throws VerdictError for a stream that is cut short, or has an unknown command or a reserved value.
std::vector<Step> decode_stream(std::span<const uint32_t> words, const Accelerator& accelerator);

// Writes only the registers whose values change.
class StreamWriter {
 public:
  explicit StreamWriter(const Accelerator& accelerator) : accelerator_(accelerator) {}

  // Throws VerdictError if a value does not fit its field.
  void add(Operation operation);
  // Ends the stream with STOP.
  std::vector<uint32_t> finish() &&;

 private:
  const Accelerator& accelerator_;
  std::map<Code, uint64_t> registers_;
  std::vector<uint32_t> words_;
};

}  // namespace tosakit::npu
