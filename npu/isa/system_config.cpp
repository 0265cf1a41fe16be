#include "npu/isa/system_config.h"

#include <ini.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "core/verdict.h"
#include "npu/isa/operation.h"

namespace tosakit::npu {
namespace {

// Keys are in lower case.
using Section = std::map<std::string, std::string>;
using Sections = std::map<std::string, Section>;

constexpr std::string_view kStandardFile = "Arm/vela.ini";
constexpr std::string_view kSystemPrefix = "System_Config.";
constexpr std::string_view kModePrefix = "Memory_Mode.";

// Each has full-speed SRAM on its first port.
struct StandardSystem {
  std::string_view name;
  double core_clock;
  bool has_dram;  // On its second port, where the others have flash.
  double clock_scale;
};

constexpr StandardSystem kStandardSystems[] = {
    {"Ethos_U55_Deep_Embedded", 200e6, false, 0.0625}, {"Ethos_U55_High_End_Embedded", 500e6, false, 0.125},
    {"Ethos_U65_Embedded", 500e6, false, 0.0625},      {"Ethos_U65_Mid_End", 500e6, true, 0.46875},
    {"Ethos_U65_High_End", 1e9, true, 0.234375},       {"Ethos_U65_Client_Server", 1e9, true, 0.75},
};

Sections standard_sections() {
  Sections sections;
  for (const StandardSystem& system : kStandardSystems) {
    Section& section = sections[text("{}{}", kSystemPrefix, system.name)];
    const auto attach = [&](int port, std::string_view name, double scale, int burst, int read, int write) {
      const std::string memory = lower_case(name);
      section[text("axi{}_port", port)] = name;
      section[memory + "_clock_scale"] = text("{}", scale);
      section[memory + "_burst_length"] = text("{}", burst);
      section[memory + "_read_latency"] = text("{}", read);
      section[memory + "_write_latency"] = text("{}", write);
    };
    section["core_clock"] = text("{}", system.core_clock);
    attach(0, "Sram", 1, 32, 32, 32);
    system.has_dram ? attach(1, "Dram", system.clock_scale, 128, 500, 250)
                    : attach(1, "OffChipFlash", system.clock_scale, 128, 64, 0);
  }
  const auto mode = [&](std::string_view name, const char* constants, const char* arena) -> Section& {
    return sections[text("{}{}", kModePrefix, name)] = {
               {"const_mem_area", constants}, {"arena_mem_area", arena}, {"cache_mem_area", "Axi0"}};
  };
  mode("Sram_Only", "Axi0", "Axi0");
  mode("Shared_Sram", "Axi1", "Axi0");
  mode("Dedicated_Sram", "Axi1", "Axi1");
  for (const int kib : {256, 384, 512})
    mode(text("Dedicated_Sram_{}KB", kib), "Axi1", "Axi1")["arena_cache_size"] = text("{}", kib * 1024);
  return sections;
}

// Gives inih one line, without its indentation and cut to the buffer, which only a comment can outgrow.
char* next_line(char* buffer, int size, void* stream) {
  std::string_view& rest = *static_cast<std::string_view*>(stream);
  if (rest.empty()) return nullptr;
  std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(
      std::min(rest.size(), line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  buffer[line.copy(buffer, size - 2)] = '\0';
  return buffer;
}

Sections read_sections(const Path& path) {
  if (path == kStandardFile && !std::filesystem::exists(path)) return standard_sections();
  const Buffer bytes = read_file(path);
  std::string_view rest = bytes.chars();
  if (rest.find('\0') != std::string_view::npos) fail("{}: this is not a UTF-8 text file", path.string());
  Sections sections;
  const auto add = [](void* all, const char* section, const char* key, const char* value) -> int {
    return (*static_cast<Sections*>(all))[section].emplace(lower_case(key), value).second;
  };
  if (const int line = ini_parse_stream(next_line, &rest, add, &sections); line != 0)
    fail("{}: line {} is neither a [section] nor a new key=value", path.string(), line);
  return sections;
}

// One section, with what it inherits.
class Settings {
 public:
  Settings(const Sections& sections, std::string_view prefix, const std::string& name)
      : name_(text("{}{}", prefix, name)) {
    std::vector<std::string> seen;
    for (std::string next = name_; !next.empty();) {
      if (std::ranges::count(seen, next) != 0) fail("[{}] inherits from itself", next);
      const auto found = sections.find(next);
      if (found == sections.end())
        fail("there is no section [{}]; there is {}", next, choices(sections, prefix));
      seen.push_back(next);
      values_.insert(found->second.begin(), found->second.end());
      next = found->second.contains("inherit") ? found->second.at("inherit") : "";
    }
    if (sections.contains("DEFAULT"))
      values_.insert(sections.at("DEFAULT").begin(), sections.at("DEFAULT").end());
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }

  [[nodiscard]] double number(const std::string& key, double absent, double least) const {
    const auto found = values_.find(lower_case(key));
    if (found == values_.end()) return absent;
    const std::string& written = found->second;
    double value = 0;
    const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
    if (error != std::errc() || end != written.data() + written.size() || !(value >= least && value <= 1e15))
      fail("[{}] {}={} is not a number from {} to 1e15", name_, key, written, least);
    return value;
  }

  // The first is the default.
  [[nodiscard]] size_t choice(const std::string& key, std::span<const std::string_view> names) const {
    if (!has(key)) return 0;
    const auto found = std::ranges::find(names, values_.at(key));
    if (found == names.end()) fail("[{}] {}={} is not one of {}", name_, key, values_.at(key), join(names));
    return found - names.begin();
  }

 private:
  static std::string choices(const Sections& sections, std::string_view prefix) {
    std::vector<std::string> names;
    for (const auto& [name, section] : sections) {
      if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
    }
    return names.empty() ? "none of its kind" : join(names);
  }

  std::string name_;
  Section values_;
};

Memory read_memory(const Settings& system, const std::string& port, const Accelerator& accelerator) {
  constexpr std::string_view kMemories[] = {"Sram", "Dram", "OnChipFlash", "OffChipFlash"};
  const std::string name(kMemories[system.choice(port, kMemories)]);
  return {name, accelerator.bus_bytes() * system.number(name + "_clock_scale", 1, 1e-4),
          std::llround(system.number(name + "_burst_length", 1, 1)),
          std::llround(system.number(name + "_read_latency", 0, 0)),
          std::llround(system.number(name + "_write_latency", 0, 0))};
}

SystemConfig interpret(const Sections& sections, SystemConfig config, const Accelerator& accelerator) {
  const Settings system(sections, kSystemPrefix, config.name);
  config.core_clock = system.number("core_clock", 1, 1);
  config.ports = {read_memory(system, "axi0_port", accelerator),
                  read_memory(system, "axi1_port", accelerator)};

  constexpr std::string_view kPorts[] = {"Axi0", "Axi1"};
  const Settings mode(sections, kModePrefix, config.memory_mode);
  config.constant_port = mode.choice("const_mem_area", kPorts);
  config.arena_port = mode.choice("arena_mem_area", kPorts);
  config.cache_port = mode.choice("cache_mem_area", kPorts);
  if (mode.has("arena_cache_size"))
    config.arena_cache_size = std::llround(mode.number("arena_cache_size", 0, 0));
  // With everything in SRAM, the constants are read through the other port, from a memory just as fast.
  if (config.constant_port == config.arena_port && config.arena_port == config.cache_port &&
      config.ports[config.arena_port].name == "Sram") {
    config.constant_port = 1 - config.arena_port;
    config.ports[config.constant_port] = config.ports[config.arena_port];
    config.ports[config.constant_port].name = "OnChipFlash";
  }
  return config;
}

}  // namespace

size_t SystemConfig::port_of(int region) const {
  return region == kConstantRegion ? constant_port : region == kFastRegion ? cache_port : arena_port;
}

SystemConfig load_system_config(const SystemChoice& choice, const Accelerator& accelerator) {
  Sections sections = choice.files.empty() ? standard_sections() : Sections();
  for (const Path& path : choice.files) {
    for (auto& [name, section] : read_sections(path)) {
      section.merge(sections[name]);
      sections[name] = std::move(section);
    }
  }
  const bool is_u55 = accelerator.product == Product::u55;
  SystemConfig config{.name = choice.system_config, .memory_mode = choice.memory_mode};
  if (config.name.empty()) config.name = is_u55 ? "Ethos_U55_High_End_Embedded" : "Ethos_U65_Client_Server";
  if (config.memory_mode.empty()) config.memory_mode = is_u55 ? "Shared_Sram" : "Dedicated_Sram_384KB";
  const std::string source = join(choice.files, ", ", [](const Path& path) { return path.string(); });
  return about(source.empty() ? "the standard systems" : source,
               [&] { return interpret(sections, config, accelerator); });
}

}  // namespace tosakit::npu
