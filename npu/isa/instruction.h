#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Single commands and their fields, as registers.def describes them.
namespace tosakit::npu {

enum class Code : uint16_t {
#define COMMAND(name, code) name = (code),
#define FIELD(command, name, first, bits, values)
#define NUMBER(name, code, bits) name = (code),
#include "npu/isa/registers.def"
};

constexpr bool has_payload(Code code) { return (static_cast<uint16_t>(code) & 0x4000) != 0; }
// Any other command starts something, or waits for it.
constexpr bool is_register(Code code) { return static_cast<uint16_t>(code) >= 0x100; }

// Such as "IFM_BASE0". Empty if no command has the code.
std::string name_of(Code code);

struct Field {
  Code code;
  int first;
  int bits;
  std::string_view name;    // Empty if the field is the whole register.
  std::string_view values;  // The names of 0, 1 and so on, with "-" for a reserved value. Empty for a number.

  [[nodiscard]] constexpr uint64_t mask() const { return (uint64_t{1} << bits) - 1; }
  [[nodiscard]] constexpr uint64_t read(uint64_t from) const { return from >> first & mask(); }
  // Empty if the value is reserved, or the field is a number.
  [[nodiscard]] std::string_view value_name(uint64_t value) const;
};

namespace field {
#define COMMAND(name, code)
#define FIELD(command, name, first, bits, values) \
  inline constexpr Field command##_##name{Code::command, first, bits, #name, values};
#define NUMBER(name, code, bits) inline constexpr Field name{Code::name, 0, bits, "", ""};
#include "npu/isa/registers.def"
}  // namespace field

struct Instruction {
  Code code;
  uint64_t value = 0;
  size_t offset = 0;  // In bytes, from the first command.
};

// Up to and including STOP. Throws VerdictError for an unknown command, or if the words end first.
std::vector<Instruction> read_instructions(std::span<const uint32_t> words);
void append_instruction(std::vector<uint32_t>& words, Code code, uint64_t value);

// Such as "0x0010  IFM_PRECISION  sign=signed size=8".
std::string disassemble(const Instruction& instruction);

}  // namespace tosakit::npu
