#include "npu/isa/instruction.h"

#include <algorithm>

#include "core/verdict.h"

namespace tosakit::npu {
namespace {

constexpr Field kFields[] = {
#define COMMAND(name, code)
#define FIELD(command, name, first, bits, values) field::command##_##name,
#define NUMBER(name, code, bits) field::name,
#include "npu/isa/registers.def"
};

std::string_view spelling(Code code) {
  switch (code) {
#define COMMAND(name, code) \
  case Code::name: return #name;
#define FIELD(command, name, first, bits, values)
#define NUMBER(name, code, bits) COMMAND(name, code)
#include "npu/isa/registers.def"
  }
  return {};
}

std::string describe(const Field& field, uint64_t value) {
  const std::string_view name = field.value_name(value);
  const std::string shown = !name.empty()     ? std::string(name)
                            : field.bits > 32 ? text("{:#x}", value)
                                              : text("{}", value);
  return field.name.empty() ? shown : text("{}={}", field.name, shown);
}

}  // namespace

std::string name_of(Code code) {
  std::string name(spelling(code));
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter -= 'a' - 'A';
  }
  return name;
}

std::string_view Field::value_name(uint64_t value) const {
  std::string_view rest = values;
  for (; value > 0 && !rest.empty(); --value)
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
  const std::string_view word = rest.substr(0, rest.find(' '));
  return word == "-" ? std::string_view() : word;
}

std::vector<Instruction> read_instructions(std::span<const uint32_t> words) {
  if (words.empty()) fail("the command stream is empty");
  std::vector<Instruction> instructions;
  instructions.reserve(words.size());
  for (size_t at = 0; at < words.size(); ++at) {
    Instruction instruction{static_cast<Code>(words[at] & 0xffff), words[at] >> 16, at * sizeof(uint32_t)};
    if (spelling(instruction.code).empty())
      fail("command {:#06x}: {:#010x} is no Ethos-U55 or U65 command", instruction.offset, words[at]);
    if (has_payload(instruction.code)) {
      if (++at == words.size()) break;
      instruction.value = instruction.value << 32 | words[at];
    }
    instructions.push_back(instruction);
    if (instruction.code == Code::stop) return instructions;
  }
  fail("the command stream is cut short: its {} bytes end without a STOP", words.size_bytes());
}

void append_instruction(std::vector<uint32_t>& words, Code code, uint64_t value) {
  const auto parameter = static_cast<uint32_t>(has_payload(code) ? value >> 32 : value);
  words.push_back(parameter << 16 | static_cast<uint16_t>(code));
  if (has_payload(code)) words.push_back(static_cast<uint32_t>(value));
}

std::string disassemble(const Instruction& instruction) {
  std::string fields;
  for (const Field& field : kFields) {
    if (field.code == instruction.code) fields += " " + describe(field, field.read(instruction.value));
  }
  return text("{:#06x}  {:<{}}{}", instruction.offset, name_of(instruction.code), fields.empty() ? 0 : 17,
              fields);
}

}  // namespace tosakit::npu
